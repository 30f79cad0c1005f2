//! Lists in Fortran source and in printed types.

/// Splits `text` at each `separator` that is not in brackets of any kind.
pub fn split_list(text: &str, separator: char) -> Vec<&str> {
    let mut depth = 0;
    let is_boundary = |character| {
        depth += i32::from("(<{".contains(character)) - i32::from(")>}".contains(character));
        depth == 0 && character == separator
    };
    text.split(is_boundary).collect()
}
