//! Turns what the compilers record about a directive or a map into names.

use std::fs;

use cpp_demangle::DemangleOptions;
use object::{Object, ObjectSymbol, SymbolKind};
use ompdevice_image::Elf;
use ompdevice_records::{Directive, Map};

use crate::image;

/// The fields of a compiler's `;file;name;line;column;;`.
#[derive(Debug, Default, PartialEq)]
pub struct SourceString<'a> {
    pub file: Option<&'a str>,
    /// A function, or a map's variable.
    pub name: Option<&'a str>,
    pub line: Option<u32>,
}

impl<'a> SourceString<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut fields = text.strip_prefix(';')?.strip_suffix(";;")?.rsplitn(4, ';');
        let (_column, line) = (fields.next()?, fields.next()?);
        // flang gives its directives the module's name as their file.
        let keep_known = |field| Some(field).filter(|it| !["unknown", "FIRModule"].contains(it));
        Some(Self {
            name: keep_known(fields.next()?),
            file: keep_known(fields.next()?),
            line: line.parse().ok().filter(|&line| line != 0),
        })
    }

    /// clang puts a map's expression first and then the file, which no Fortran name resembles.
    pub fn parse_map(map: &'a Map) -> Option<Self> {
        let mut fields = Self::parse(&map.name)?;
        if fields.name.is_some_and(|it| it.contains(['.', '/'])) {
            std::mem::swap(&mut fields.file, &mut fields.name);
        }
        Some(fields)
    }
}

pub fn get_directive_name(directive: &Directive) -> &'static str {
    match directive {
        Directive::Target { .. } => "target",
        Directive::EnterData => "enter data",
        Directive::ExitData => "exit data",
        Directive::Update => "update",
        Directive::Routine => "API routine",
    }
}

/// Returns a function's name without its parameters.
pub fn format_function(symbol: &str) -> String {
    image::demangle(symbol, &DemangleOptions::new().no_params().no_return_type())
}

/// The function symbols of an executable or a shared library. A stripped one has none.
pub struct FunctionTable(Vec<(std::ops::Range<u64>, String)>);

impl FunctionTable {
    pub fn read(path: &str) -> Self {
        let bytes = fs::read(path).unwrap_or_default();
        let elf = Elf::parse(&*bytes).ok();
        let symbols = elf.iter().flat_map(|it| it.symbols());
        let functions = symbols.filter(|it| it.kind() == SymbolKind::Text);
        Self(Vec::from_iter(functions.filter_map(|it| {
            let range = it.address()..it.address() + it.size();
            Some((range, it.name().ok()?.to_owned()))
        })))
    }

    pub fn find_caller(&self, return_address: u64) -> Option<&str> {
        let address = return_address.checked_sub(1)?;
        let (_, name) = self.0.iter().find(|(range, _)| range.contains(&address))?;
        Some(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_map_names_of_both_compilers() {
        for (text, file, name, line) in [
            (
                ";s.a[0:n / 2];é x.c;3;9;;",
                Some("é x.c"),
                Some("s.a[0:n / 2]"),
                Some(3),
            ),
            (";a;b/x.f90;u;8;43;;", Some("a;b/x.f90"), Some("u"), Some(8)),
            (";x.f90;unknown;8;3;;", Some("x.f90"), None, Some(8)),
            (";unknown;unknown;0;0;;", None, None, None),
        ] {
            let map = Map {
                index: 0,
                name: text.into(),
            };
            let expected = SourceString { file, name, line };
            assert_eq!(SourceString::parse_map(&map), Some(expected));
        }
    }
}
