//! The OpenMP directives of a C or C++ source file, for the bugs that leave too little in the IR.

use std::fs;

use ompdevice_ir::Module;

pub struct Directive {
    pub line: usize,
    /// What follows `#pragma omp`, without white space.
    pub text: String,
    /// Whether the preprocessor may have left it out.
    pub is_conditional: bool,
}

/// Returns none if the source has come from standard input.
pub fn read_directives(module: Module) -> Vec<Directive> {
    let source = fs::read(module.get_source_path()).unwrap_or_default();
    parse_directives(&String::from_utf8_lossy(&source))
}

fn parse_directives(source: &str) -> Vec<Directive> {
    let (mut directives, mut text, mut line) = (Vec::new(), String::new(), 1);
    let mut condition_depth = 0_usize;
    for (physical_line, number) in remove_comments(source).lines().zip(1..) {
        text.extend(physical_line.chars().filter(|it| !it.is_whitespace()));
        if text.ends_with('\\') {
            text.pop();
            continue;
        }
        if let Some(text) = text.strip_prefix("#pragmaomp") {
            directives.push(Directive {
                line,
                text: text.to_owned(),
                is_conditional: condition_depth > 0,
            });
        }
        condition_depth += usize::from(text.starts_with("#if"));
        condition_depth = condition_depth.saturating_sub(text.starts_with("#endif").into());
        (text, line) = (String::new(), number + 1);
    }
    directives
}

/// Keeps the line breaks.
fn remove_comments(mut source: &str) -> String {
    let mut code = String::new();
    while let Some(start) = source.find('/') {
        code += &source[..start];
        source = &source[start..];
        let length = match source.as_bytes().get(1) {
            Some(b'*') => source[2..].find("*/").map(|end| end + 4),
            Some(b'/') => source.find('\n'),
            _ => {
                code.push('/');
                Some(1)
            }
        };
        let (comment, rest) = source.split_at(length.unwrap_or(source.len()));
        code.extend(comment.matches('\n'));
        source = rest;
    }
    code + source
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_lines_and_conditions() {
        let source = "/*\n#pragma omp a\n*/\n# pragma omp b \\\r\n c(4/2) // d\n#if X\n#pragma omp e\n#endif\n#pragma omp f";
        let directives = parse_directives(source);
        let actual = directives
            .iter()
            .map(|it| (it.line, &it.text[..], it.is_conditional));
        let expected = [(4, "bc(4/2)", false), (7, "e", true), (9, "f", false)];
        assert_eq!(Vec::from_iter(actual), expected);
    }
}
