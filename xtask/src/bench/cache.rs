//! Caches results between runs, keyed on the contents of the files that they depend on.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ompdevice::files::Content;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Returns the value stored in `record_file` if it was stored with the same `key`. Otherwise calls
/// `compute` and stores its result.
pub fn get_or_compute<T: Serialize + DeserializeOwned>(
    record_file: &Path,
    key: impl Hash,
    compute: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let key_hash = hasher.finish();
    if let Some((stored_hash, value)) = read_record(record_file)
        && stored_hash == key_hash
    {
        return Ok(value);
    }
    // `compute` overwrites the files that the old record describes, and may be interrupted.
    if record_file.exists() {
        fs::remove_file(record_file)?;
    }
    let value = compute()?;
    Content::from_text(serde_json::to_string(&(key_hash, &value))?).write(record_file)?;
    Ok(value)
}

fn read_record<T: DeserializeOwned>(record_file: &Path) -> Option<(u64, T)> {
    serde_json::from_slice(&fs::read(record_file).ok()?).ok()
}

/// Hashes the contents of `files`. Unlike a modification time, this survives a rebuild or a rebase
/// that leaves the contents unchanged.
pub fn hash_files(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    for file in files {
        Content::read(file.as_ref())?.bytes.hash(&mut hasher);
    }
    Ok(hasher.finish())
}

/// Hashes `sources` and, transitively, the files that they include by a quoted relative path.
pub fn hash_sources(sources: &[PathBuf]) -> Result<u64> {
    let (mut visited, mut pending) = (BTreeSet::new(), sources.to_vec());
    while let Some(file) = pending.pop() {
        let file =
            (file.canonicalize()).with_context(|| format!("cannot read {}", file.display()))?;
        if visited.insert(file.clone()) {
            let text = String::from_utf8_lossy(&fs::read(&file)?).into_owned();
            let included = text.lines().filter_map(parse_include);
            let included = included.map(|name| file.with_file_name("").join(name));
            pending.extend(included.filter(|path| path.is_file()));
        }
    }
    hash_files(visited)
}

/// Returns the file name in C's `#include "name"` or Fortran's `include 'name'`.
fn parse_include(line: &str) -> Option<&str> {
    let operand = line
        .trim_start_matches([' ', '\t', '#'])
        .strip_prefix("include")?;
    operand.split(['"', '\'']).nth(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recomputes_only_when_key_changes() {
        let directory = tempfile::tempdir().unwrap();
        let record_file = directory.path().join("record");
        let get = |key: u8, value: u8| get_or_compute(&record_file, key, || Ok(value)).unwrap();
        assert_eq!([get(0, 1), get(0, 2), get(1, 3)], [1, 1, 3]);

        assert!(get_or_compute::<u8>(&record_file, 2u8, || anyhow::bail!("interrupted")).is_err());
        assert_eq!(get(1, 4), 4);
    }

    #[test]
    fn source_hash_covers_transitive_includes_only() {
        let directory = tempfile::tempdir().unwrap();
        fs::create_dir(directory.path().join("support")).unwrap();
        let write = |name, text| fs::write(directory.path().join(name), text).unwrap();
        let hash = || hash_sources(&[directory.path().join("a.c")]).unwrap();
        write("a.c", "#include <stdio.h>\n#include \"support/b.h\"");
        write("support/b.h", "  include 'c.inc'\n#include \"../a.c\"");
        write("support/c.inc", "1");
        let original = hash();

        write("support/c.inc", "1");
        write("support/unused.h", "1");
        assert_eq!(hash(), original);
        write("support/c.inc", "2");
        assert_ne!(hash(), original);
    }
}
