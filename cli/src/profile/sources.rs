//! Finds and reads a program's source files.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ompdevice_abi::notes::{KernelName, NoteKind};
use walkdir::{DirEntry, DirEntryExt, WalkDir};

use super::summary::Location;
use crate::image::Kernel;

/// These bound the search of each directory for a header.
const MAX_SEARCH_DEPTH: usize = 6;
const MAX_SEARCHED_ENTRIES: usize = 50_000;

#[derive(Default)]
pub struct SourceFinder {
    /// Those of all the kernels that have been seen.
    files: BTreeSet<PathBuf>,
    directories: BTreeSet<PathBuf>,
}

impl SourceFinder {
    pub fn add_kernel(&mut self, kernel: &Kernel) {
        let list_paths = |kind| kernel.list_notes(kind).map(|it| PathBuf::from(it.text));
        self.files.extend(list_paths(NoteKind::SourceFile));
        self.directories
            .extend(list_paths(NoteKind::SourceDirectory));
    }

    /// Returns the file of the directive of `kernel`, which is in the executable or library `object`.
    pub fn find_kernel_file(&mut self, kernel: &Kernel, object: &Path) -> Option<PathBuf> {
        if let Some(note) = kernel.list_notes(NoteKind::SourceFile).next() {
            return Some(normalize_path(note.text.as_ref()));
        }
        let name = KernelName::parse(&kernel.name)?;
        // A file that is newer than the program may have reused the inode.
        let is_match = |path: &Path| {
            (path.metadata()).is_ok_and(|it| name.is_from_file(it.dev(), it.ino()))
                && !is_newer(path, object)
        };
        if let Some(known) = self.files.iter().find(|it| is_match(it)) {
            return Some(normalize_path(known));
        }
        let directories = Vec::from_iter(kernel.list_notes(NoteKind::SourceDirectory));
        // The compiler's working directory is first, and the least likely.
        let directories = directories.iter().rev().map(|it| it.text).chain(["."]);
        let entries = directories.flat_map(|directory| {
            let walk = WalkDir::new(directory).max_depth(MAX_SEARCH_DEPTH);
            walk.into_iter().take(MAX_SEARCHED_ENTRIES).flatten()
        });
        // Only a symbolic link's own inode differs from its file's.
        let may_match = |it: &DirEntry| it.ino() as u32 == name.inode || it.path_is_symlink();
        let file = entries.filter(may_match).find(|it| is_match(it.path()))?;
        let file = normalize_path(file.path());
        self.files.insert(file.clone());
        Some(file)
    }

    /// Resolves a name from debug information, which is relative to the compiler's working directory
    /// or to an ancestor of that.
    pub fn resolve_file(&self, name: &str) -> PathBuf {
        let known = self.files.iter().filter(|it| it.ends_with(name)).cloned();
        let directories = self.directories.iter().flat_map(|it| it.ancestors());
        let mut candidates = known.chain(directories.map(|it| it.join(name)));
        normalize_path(&candidates.find(|it| it.is_file()).unwrap_or(name.into()))
    }

    /// Parses `FILE:LINE`.
    pub fn resolve_line(&self, text: &str) -> Option<Location> {
        let (file, line) = text.rsplit_once(':')?;
        Some(Location {
            file: Some(self.resolve_file(file)),
            line: Some(line.parse().ok()?),
            function: None,
        })
    }
}

/// JSON has only Unicode strings.
fn normalize_path(path: &Path) -> PathBuf {
    let path = path.canonicalize().unwrap_or(path.into());
    path.to_string_lossy().into_owned().into()
}

pub fn is_newer(file: &Path, other: &Path) -> bool {
    let get_time = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
    (get_time(file).zip(get_time(other))).is_some_and(|(time, other_time)| time > other_time)
}

/// Returns the text without a byte order mark, and with invalid UTF-8 replaced.
pub fn read_source(file: &Path) -> Option<String> {
    let bytes = fs::read(Some(file).filter(|it| it.is_file())?).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(text.trim_start_matches('\u{feff}').to_owned())
}
