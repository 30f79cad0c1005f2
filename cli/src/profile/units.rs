//! Formats quantities for people.

pub fn format_seconds(seconds: f64) -> String {
    format_scaled(seconds * 1e6, 1000.0, &["µs", "ms", "s"])
}

pub fn format_bytes(bytes: u64) -> String {
    match bytes {
        ..1024 => format!("{bytes} B"),
        _ => format_scaled(bytes as f64 / 1024.0, 1024.0, &["KiB", "MiB", "GiB"]),
    }
}

pub fn format_share(part: f64, whole: f64) -> String {
    format!("{:.0}%", 100.0 * part / whole.max(f64::MIN_POSITIVE))
}

/// Formats `count` and `noun`, whose plural ends in `s`.
pub fn format_count(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Gives `value`, which is in the first of `units`, at least three significant digits.
fn format_scaled(value: f64, step: f64, units: &[&str]) -> String {
    if value >= step && units.len() > 1 {
        return format_scaled(value / step, step, &units[1..]);
    }
    let precision = usize::from(value < 9.995) + usize::from(value < 99.95);
    format!("{value:.precision$} {}", units[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scales_to_three_significant_digits() {
        let times = [0.0, 2.004e-6, 99.96e-6, 0.01234, 4321.0].map(format_seconds);
        assert_eq!(times, ["0.00 µs", "2.00 µs", "100 µs", "12.3 ms", "4321 s"]);
        let sizes = [1023, 1024, 3 << 29].map(format_bytes);
        assert_eq!(sizes, ["1023 B", "1.00 KiB", "1.50 GiB"]);
    }
}
