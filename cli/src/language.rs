//! Source languages.

use std::path::Path;

/// A source language. The driver of a later variant can link the objects of an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Language {
    C,
    #[value(name = "c++", alias = "cxx")]
    Cxx,
    Fortran,
}

impl Language {
    /// Returns the language that the extension of `file` indicates.
    pub fn from_path(file: &Path) -> Option<Self> {
        match file.extension()?.to_str()? {
            "c" => Some(Self::C),
            "cpp" | "cc" | "cxx" | "c++" | "C" => Some(Self::Cxx),
            other => ["f", "for", "f77", "f90", "f95", "f03", "f08"]
                .contains(&other.to_ascii_lowercase().as_str())
                .then_some(Self::Fortran),
        }
    }

    pub fn get_driver_name(self) -> &'static str {
        match self {
            Self::C => "clang",
            Self::Cxx => "clang++",
            Self::Fortran => "flang",
        }
    }
}
