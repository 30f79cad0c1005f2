//! The text of a directive, in free or fixed form.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::lists::split_list;
use crate::mlir::Operation;

/// In fixed form, the sentinel and the continuation mark take the first 6 columns.
const SENTINEL_LENGTH: usize = 5;
const FIXED_FORM_SUFFIXES: [&str; 4] = ["f", "for", "ftn", "fpp"];
const FIXED_LINE_LENGTH: usize = 72;

/// In lower case, without blanks, comments and continuation marks. Macros are not expanded.
pub struct Directive(String);

impl Directive {
    /// `lines` are those of the operation's source file.
    pub fn parse(operation: Operation, lines: &[String]) -> Option<Self> {
        let (path, line_number) = operation.get_source_position()?;
        let suffix = std::path::Path::new(OsStr::from_bytes(path))
            .extension()?
            .to_ascii_lowercase();
        let is_fixed_form = FIXED_FORM_SUFFIXES.iter().any(|it| suffix == *it);
        let (mut text, mut is_continued) = (String::new(), true);
        for line in lines.get(line_number.checked_sub(1)?..)? {
            let line = line.to_ascii_lowercase();
            let line = line.trim_start();
            let has_sentinel = line.get(1..SENTINEL_LENGTH) == Some("$omp");
            if !has_sentinel && !text.is_empty() && (line.is_empty() || line.starts_with('!')) {
                continue;
            }
            let mut rest = line
                .get(SENTINEL_LENGTH..)
                .filter(|_| has_sentinel)
                .unwrap_or(" ");
            if is_fixed_form {
                is_continued = text.is_empty() || !rest.starts_with([' ', '0', '\t']);
                rest = rest.get(1..).unwrap_or_default();
                // A longer line needs a compiler option, and sequence numbers follow the last clause.
                rest = rest
                    .get(..FIXED_LINE_LENGTH - SENTINEL_LENGTH - 1)
                    .filter(|it| it.trim_end().ends_with(')'))
                    .unwrap_or(rest);
            }
            if !has_sentinel || !is_continued {
                break;
            }
            let rest = rest.split('!').next()?.trim_end();
            is_continued = rest.ends_with('&');
            text.extend(rest.chars().filter(|it| !it.is_whitespace() && *it != '&'));
        }
        Some(Self(text))
    }

    pub fn read_source_lines(operation: Operation) -> Vec<String> {
        let bytes = operation
            .get_source_position()
            .and_then(|(path, _)| std::fs::read(OsStr::from_bytes(path)).ok());
        String::from_utf8_lossy(&bytes.unwrap_or_default())
            .lines()
            .map(String::from)
            .collect()
    }

    /// The items of all clauses called `name`, without their modifiers.
    pub fn list_items(&self, name: &str) -> Vec<&str> {
        let (mut items, mut depth, mut start) = (Vec::new(), 0, None);
        for (index, character) in self.0.char_indices() {
            if character == '(' && depth == 0 && self.0[..index].ends_with(name) {
                start = Some(index + 1);
            }
            depth += i32::from(character == '(') - i32::from(character == ')');
            if let Some(start) = start.take_if(|_| depth == 0) {
                let list = split_list(&self.0[start..index], ':')
                    .pop()
                    .unwrap_or_default();
                items.extend(split_list(list, ','));
            }
        }
        items
    }
}
