//! Writes files atomically, because another process may be using them.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

/// A file's bytes, and whether it is executable.
#[derive(Clone, Debug, PartialEq)]
pub struct Content {
    pub bytes: Vec<u8>,
    executable: bool,
}

impl Content {
    pub fn from_text(text: impl Into<String>) -> Self {
        Self {
            bytes: text.into().into_bytes(),
            executable: false,
        }
    }

    pub fn read(file: &Path) -> Result<Self> {
        let read = || -> io::Result<_> {
            Ok(Self {
                bytes: fs::read(file)?,
                executable: is_executable(file)?,
            })
        };
        read().with_context(|| format!("cannot read {}", file.display()))
    }

    /// Writes `file` unless it already has this content. An existing file is replaced atomically,
    /// because a running program may have it mapped.
    pub fn write(&self, file: &Path) -> Result<()> {
        if Self::read(file).is_ok_and(|old| old == *self) {
            return Ok(());
        }
        let write = || -> io::Result<_> {
            let directory = file.parent().expect("a file has a parent directory");
            fs::create_dir_all(directory)?;
            let mode = Permissions::from_mode(if self.executable { 0o777 } else { 0o666 });
            let mut temporary_file = tempfile::Builder::new()
                .permissions(mode)
                .tempfile_in(directory)?;
            temporary_file.write_all(&self.bytes)?;
            Ok(temporary_file.into_temp_path().persist(file)?)
        };
        write().with_context(|| format!("cannot write {}", file.display()))
    }
}

/// Whether the owner of `file` may execute it.
pub fn is_executable(file: &Path) -> io::Result<bool> {
    Ok(fs::metadata(file)?.permissions().mode() & 0o100 != 0)
}

/// Copies `source` to `destination`, unless their contents are already equal.
pub fn copy(source: &Path, destination: &Path) -> Result<()> {
    Content::read(source)?.write(destination)
}

/// Copies the file or directory `source` to `destination`.
pub fn copy_recursively(source: &Path, destination: &Path) -> Result<()> {
    if !source.is_dir() {
        return copy(source, destination);
    }
    fs::create_dir_all(destination)?;
    for entry in fs::read_dir(source)? {
        let name = entry?.file_name();
        copy_recursively(&source.join(&name), &destination.join(&name))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copy_restores_executable_bit() {
        let directory = tempfile::tempdir().unwrap();
        let [source, destination] = ["source", "copy"].map(|name| directory.path().join(name));
        for (file, mode) in [(&source, 0o755), (&destination, 0o644)] {
            fs::write(file, "same bytes").unwrap();
            fs::set_permissions(file, Permissions::from_mode(mode)).unwrap();
        }
        copy(&source, &destination).unwrap();
        assert!(is_executable(&destination).unwrap());
    }
}
