//! Installs the project's files into a prefix, and uninstalls them.
//!
//! A manifest in the prefix lists our files, each with its checksum. Any other file is foreign: it
//! is never removed, and is replaced only on request, after it has been backed up.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::files::Content;
use crate::toolchain::{self, LLVM_RELEASE};
use crate::{Dist, Vendor, VendorExt, config};

const MANIFEST_FILE: &str = "share/ompdevice/installed-files";
const BACKUP_EXTENSION: &str = "before-ompdevice";
/// The configuration files that clang loads by default if the prefix is LLVM's own.
const DEFAULT_CLANG_CONFIGS: [&str; 2] = ["bin/clang.cfg", "bin/clang++.cfg"];
/// LLVM's prefix has a module of this name, which need not stop an installation.
const FIND_MODULE: &str = "lib/cmake/openmp/FindOpenMPTarget.cmake";

/// How to handle a foreign file at a destination path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ConflictPolicy {
    Reject,
    BackUp,
}

/// The paths and checksums of our files in a prefix. During an upgrade, a file has two checksums.
#[derive(Default)]
struct Manifest(BTreeSet<(PathBuf, u32)>);

impl Manifest {
    fn read(prefix: &Path) -> Result<Self> {
        let file = prefix.join(MANIFEST_FILE);
        if !file.exists() {
            return Ok(Self::default());
        }
        let parse_entry = |line: &str| {
            let (checksum, path) = line.split_once(' ')?;
            let is_inside_prefix =
                (Path::new(path).components()).all(|c| matches!(c, Component::Normal(_)));
            is_inside_prefix.then_some((path.into(), u32::from_str_radix(checksum, 16).ok()?))
        };
        let entries: Option<_> = fs::read_to_string(&file)?
            .lines()
            .map(parse_entry)
            .collect();
        (entries.map(Self)).with_context(|| {
            format!(
                "{} is malformed: expected lines of CHECKSUM RELATIVE-PATH",
                file.display()
            )
        })
    }

    fn write(&self, prefix: &Path) -> Result<()> {
        let lines = (self.0.iter()).map(|(path, sum)| format!("{sum:08x} {}\n", path.display()));
        Content::from_text(String::from_iter(lines)).write(&prefix.join(MANIFEST_FILE))
    }

    fn list_paths(&self) -> BTreeSet<PathBuf> {
        self.0.iter().map(|(path, _)| path.clone()).collect()
    }

    /// Whether `path` exists in `prefix`, but is not an unmodified file of this manifest.
    fn is_foreign(&self, prefix: &Path, path: &Path) -> bool {
        let file = prefix.join(path);
        let is_ours = |bytes: Vec<u8>| self.0.contains(&(path.into(), crc32fast::hash(&bytes)));
        file.symlink_metadata().is_ok()
            && !Dist::new(prefix)
                .list_toolkit_config_paths()
                .contains(&file)
            && !fs::read(file).is_ok_and(is_ours)
    }
}

/// Whether `dist` is an installed prefix, as opposed to a checkout's `target/dist`.
pub fn is_installed(dist: &Dist) -> bool {
    dist.root.join(MANIFEST_FILE).exists()
}

/// Returns where this build goes in `prefix`: in an inner prefix if another LLVM release is there.
pub fn select_destination(prefix: &Dist) -> Result<Dist> {
    // LLVM's own prefix has the compilers of only one release.
    if !is_installed(prefix) || is_llvm_prefix(&prefix.root) {
        return Ok(prefix.clone());
    }
    match fs::read_to_string(prefix.get_release_file_path()) {
        Ok(release) if release.trim_end() != LLVM_RELEASE => {
            return Ok(prefix.get_added_prefix(LLVM_RELEASE));
        }
        Ok(_) => {}
        Err(_) => ensure!(
            LLVM_RELEASE == "22",
            "{} has an earlier ompdevice for LLVM 22, which cannot share it with one for LLVM \
             {LLVM_RELEASE}: first upgrade that one, or run `ompdevice uninstall`",
            prefix.root.display()
        ),
    }
    Ok(prefix.clone())
}

/// Returns the files of the installed prefix `dist` that another installation needs.
pub fn list_installed_files(dist: &Dist) -> Result<Vec<PathBuf>> {
    let mut paths = Manifest::read(&dist.root)?.list_paths();
    ensure!(
        !paths.is_empty(),
        "{} was not installed: use `cargo xtask install`",
        dist.root.display()
    );
    paths.retain(|path| {
        !DEFAULT_CLANG_CONFIGS
            .iter()
            .any(|default| path == Path::new(default))
    });
    paths.remove(&Dist::new("").get_default_link_script_path());
    Ok(Vec::from_iter(paths))
}

/// Copies the files at the relative `paths` from `source` to `prefix`.
pub fn install(
    source: &Dist,
    paths: &[PathBuf],
    prefix: &Path,
    conflict_policy: ConflictPolicy,
) -> Result<()> {
    ensure!(
        prefix.canonicalize().ok() != Some(source.root.canonicalize()?),
        "{} is the source of the installation: choose another prefix",
        prefix.display()
    );
    let mut files = BTreeMap::new();
    for path in paths {
        files.insert(path.clone(), Content::read(&source.root.join(path))?);
    }
    if is_llvm_prefix(prefix) {
        toolchain::check_release(&prefix.join("bin/clang"))?;
        let per_target =
            Vendor::Nvidia.get_bitcode_path(&Path::new("lib").join(Vendor::Nvidia.triple()));
        files.insert(
            per_target,
            Content::read(&Vendor::Nvidia.get_bitcode_path(&source.get_library_directory()))?,
        );
        files.extend(
            DEFAULT_CLANG_CONFIGS.map(|path| (path.into(), config::render_default_clang_config())),
        );
        files.insert(
            Dist::new("").get_default_link_script_path(),
            config::render_default_link_script(prefix)?,
        );
    }

    let old = Manifest::read(prefix)?;
    if conflict_policy == ConflictPolicy::Reject && old.is_foreign(prefix, Path::new(FIND_MODULE)) {
        files.remove(Path::new(FIND_MODULE));
    }
    let foreign = files.keys().filter(|path| old.is_foreign(prefix, path));
    back_up_files(
        &Vec::from_iter(foreign.map(|path| prefix.join(path))),
        conflict_policy,
    )?;

    let checksums = (files.iter()).map(|(path, file)| (path.clone(), crc32fast::hash(&file.bytes)));
    let new = Manifest(checksums.collect());
    // Written first, so that an interrupted installation can be repeated or undone.
    Manifest(&old.0 | &new.0).write(prefix)?;
    for (path, content) in &files {
        content.write(&prefix.join(path))?;
    }
    for path in &old.list_paths() - &new.list_paths() {
        uninstall_file(&old, prefix, &path)?;
    }
    new.write(prefix)
}

/// Whether clang runs from this prefix, and so would look in it. `/usr/bin/clang` is often a link
/// into another.
pub fn is_llvm_prefix(prefix: &Path) -> bool {
    let resolve = |path: &str| prefix.join(path).canonicalize().ok();
    resolve("bin/clang").is_some_and(|clang| clang.parent() == resolve("bin").as_deref())
}

fn back_up_files(files: &[PathBuf], conflict_policy: ConflictPolicy) -> Result<()> {
    let list = String::from_iter(files.iter().map(|file| format!("  {}\n", file.display())));
    ensure!(
        files.is_empty() || conflict_policy == ConflictPolicy::BackUp,
        "nothing was installed, because these files are another runtime's or have been changed:\n{list}\
         Choose another prefix, or add --force to back them up until `ompdevice uninstall`."
    );
    let pairs = Vec::from_iter(
        files
            .iter()
            .map(|file| (file, file.with_added_extension(BACKUP_EXTENSION))),
    );
    for (file, backup) in &pairs {
        ensure!(
            backup.symlink_metadata().is_err(),
            "nothing was installed: remove either {} or {}, which is an earlier backup",
            file.display(),
            backup.display()
        );
    }
    for (file, backup) in &pairs {
        fs::rename(file, backup).with_context(|| format!("cannot move {}", file.display()))?;
        eprintln!(
            "ompdevice: backed up {} as {}",
            file.display(),
            backup.display()
        );
    }
    Ok(())
}

/// Removes what was installed in `prefix` for every LLVM release, and restores the backups.
pub fn uninstall(prefix: &Path) -> Result<()> {
    let manifest = Manifest::read(prefix)?;
    ensure!(
        !manifest.0.is_empty(),
        "ompdevice is not installed in {}",
        prefix.display()
    );
    let dist = Dist::new(prefix);
    for release in dist.list_added_releases() {
        let added = dist.get_added_prefix(&release);
        if is_installed(&added) {
            uninstall(&added.root)?;
        }
        // The directory stays if it has a foreign file.
        fs::remove_dir(&added.root).ok();
        for file in dist.list_release_config_paths(&release) {
            fs::remove_file(file).ok();
        }
    }
    let toolkits = dist.get_toolkits_directory();
    if toolkits.exists() {
        fs::remove_dir_all(&toolkits)
            .with_context(|| format!("cannot remove {}", toolkits.display()))?;
    }
    for path in manifest.list_paths() {
        uninstall_file(&manifest, prefix, &path)?;
    }
    remove_file_and_empty_parents(prefix, Path::new(MANIFEST_FILE))
}

fn uninstall_file(manifest: &Manifest, prefix: &Path, path: &Path) -> Result<()> {
    let file = prefix.join(path);
    let backup = file.with_added_extension(BACKUP_EXTENSION);
    if manifest.is_foreign(prefix, path) {
        eprintln!(
            "ompdevice: kept {}, which has been modified",
            file.display()
        );
    } else if backup.symlink_metadata().is_ok() {
        fs::rename(&backup, &file).with_context(|| format!("cannot restore {}", file.display()))?;
    } else if file.exists() {
        remove_file_and_empty_parents(prefix, path)?;
    }
    Ok(())
}

/// Deletes a file, and the directories within the prefix that this leaves empty.
fn remove_file_and_empty_parents(prefix: &Path, path: &Path) -> Result<()> {
    let file = prefix.join(path);
    fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))?;
    for directory in path
        .ancestors()
        .skip(1)
        .filter(|directory| *directory != Path::new(""))
    {
        if fs::remove_dir(prefix.join(directory)).is_err() {
            break;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use tempfile::{TempDir, tempdir};

    use super::*;

    const ARCHIVE: &str = "lib/gpu/runtime.a";

    fn write_file(root: &TempDir, path: &str, text: &str) {
        Content::from_text(text)
            .write(&root.path().join(path))
            .unwrap();
    }

    fn read_file(root: &TempDir, path: &str) -> Option<String> {
        fs::read_to_string(root.path().join(path)).ok()
    }

    /// Installs files at `paths` that all contain `text`.
    fn install_text(
        text: &str,
        paths: &[&str],
        prefix: &TempDir,
        conflict_policy: ConflictPolicy,
    ) -> Result<()> {
        let source = tempdir()?;
        paths
            .iter()
            .for_each(|path| write_file(&source, path, text));
        let paths = Vec::from_iter(paths.iter().map(PathBuf::from));
        install(
            &Dist::new(source.path()),
            &paths,
            prefix.path(),
            conflict_policy,
        )
    }

    #[test]
    fn upgrade_replaces_files_and_uninstall_removes_all() {
        let prefix = tempdir().unwrap();
        install_text("1", &[ARCHIVE, "bin/old"], &prefix, ConflictPolicy::Reject).unwrap();
        install_text("2", &[ARCHIVE], &prefix, ConflictPolicy::Reject).unwrap();
        assert_eq!(read_file(&prefix, ARCHIVE).unwrap(), "2");
        assert_eq!(read_file(&prefix, "bin/old"), None);
        uninstall(prefix.path()).unwrap();
        assert_eq!(fs::read_dir(&prefix).unwrap().count(), 0);
    }

    #[test]
    fn replaces_foreign_file_only_on_request_and_restores_it() {
        let prefix = tempdir().unwrap();
        write_file(&prefix, ARCHIVE, "theirs");
        let paths = ["bin/new", ARCHIVE];
        let error = install_text("ours", &paths, &prefix, ConflictPolicy::Reject).unwrap_err();
        assert!(error.to_string().contains(ARCHIVE));
        assert_eq!(read_file(&prefix, "bin/new"), None);

        for version in ["1", "2"] {
            install_text(version, &paths, &prefix, ConflictPolicy::BackUp).unwrap();
            assert_eq!(read_file(&prefix, ARCHIVE).unwrap(), version);
        }
        uninstall(prefix.path()).unwrap();
        assert_eq!(read_file(&prefix, ARCHIVE).unwrap(), "theirs");
    }

    #[test]
    fn keeps_modified_file() {
        let prefix = tempdir().unwrap();
        install_text("ours", &[ARCHIVE], &prefix, ConflictPolicy::Reject).unwrap();
        write_file(&prefix, ARCHIVE, "theirs");
        assert!(install_text("ours", &[ARCHIVE], &prefix, ConflictPolicy::Reject).is_err());
        uninstall(prefix.path()).unwrap();
        assert_eq!(read_file(&prefix, ARCHIVE).unwrap(), "theirs");
    }

    #[test]
    fn rejects_manifest_path_outside_prefix() {
        let prefix = tempdir().unwrap();
        write_file(&prefix, MANIFEST_FILE, "00000000 ../other\n");
        assert!(
            uninstall(prefix.path())
                .unwrap_err()
                .to_string()
                .contains("malformed")
        );
    }
}
