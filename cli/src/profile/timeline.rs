//! The timeline of the HTML page. Neighbouring events are merged, so its size has a bound.

use ompdevice_records::Direction;

/// A track has at most twice this many spans.
const TARGET_SPAN_COUNT: usize = 500;

#[derive(Clone, Copy)]
pub enum Track {
    Kernels,
    ToDevice,
    FromDevice,
}

impl Track {
    pub const ALL: [Self; 3] = [Self::Kernels, Self::ToDevice, Self::FromDevice];

    pub fn from_direction(direction: Direction) -> Self {
        match direction {
            Direction::ToDevice => Self::ToDevice,
            Direction::FromDevice => Self::FromDevice,
        }
    }

    pub fn name(self) -> &'static str {
        ["kernels", "to device", "from device"][self as usize]
    }
}

/// A kernel's launch or a transfer. Times are in seconds.
pub struct Event<'a> {
    pub track: Track,
    pub label: &'a str,
    pub start: f64,
    pub seconds: f64,
}

/// One event, or several that start close together.
pub struct Span {
    pub start: f64,
    pub end: f64,
    pub event_count: u64,
    pub busy_seconds: f64,
    /// That of the longest event.
    pub label: String,
    longest_seconds: f64,
}

#[derive(Default)]
pub struct Timeline {
    tracks: [Vec<Span>; 3],
}

impl Timeline {
    pub fn add_event(&mut self, event: &Event) {
        let span = Span {
            start: event.start,
            end: event.start + event.seconds,
            event_count: 1,
            busy_seconds: event.seconds,
            label: event.label.to_owned(),
            longest_seconds: event.seconds,
        };
        let index = event.track as usize;
        self.tracks[index].push(span);
        if self.tracks[index].len() > 2 * TARGET_SPAN_COUNT {
            let (start, end) = self.get_bounds();
            self.merge_spans(index, (end - start) / TARGET_SPAN_COUNT as f64);
        }
    }

    fn merge_spans(&mut self, index: usize, resolution: f64) {
        self.tracks[index].sort_by(|a, b| a.start.total_cmp(&b.start));
        self.tracks[index].dedup_by(|later, span| {
            if later.start - span.start > resolution {
                return false;
            }
            span.end = span.end.max(later.end);
            span.event_count += later.event_count;
            span.busy_seconds += later.busy_seconds;
            if later.longest_seconds > span.longest_seconds {
                span.longest_seconds = later.longest_seconds;
                std::mem::swap(&mut span.label, &mut later.label);
            }
            true
        });
    }

    pub fn get_spans(&self, track: Track) -> &[Span] {
        &self.tracks[track as usize]
    }

    /// Returns the start of the first event and the end of the last.
    pub fn get_bounds(&self) -> (f64, f64) {
        let bounds = self.tracks.iter().flatten().map(|it| (it.start, it.end));
        (bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_totals_and_longest_event_in_bounded_spans() {
        let mut timeline = Timeline::default();
        for index in 0..100_000 {
            // Another process's events arrive out of order.
            let start = f64::from(index % 2 * 30_000 + index);
            let (label, seconds) = [("short", 0.5), ("long", 2.0)][usize::from(index == 777)];
            let track = Track::Kernels;
            timeline.add_event(&Event {
                track,
                label,
                start,
                seconds,
            });
        }
        let spans = timeline.get_spans(Track::Kernels);
        assert!(spans.len() <= 2 * TARGET_SPAN_COUNT);
        assert_eq!(spans.iter().map(|it| it.event_count).sum::<u64>(), 100_000);
        assert_eq!(
            spans.iter().map(|it| it.busy_seconds).sum::<f64>(),
            50_001.5
        );
        assert_eq!(spans.iter().filter(|it| it.label == "long").count(), 1);
    }
}
