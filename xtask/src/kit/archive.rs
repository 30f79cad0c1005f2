//! Writes a `.tar.xz` as a concatenation of xz streams, and recompresses only those that changed.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use ompdevice::process;

use crate::bench::cache::get_or_compute;
use crate::bench::map_in_parallel;

/// Two zero blocks end a tar archive, so only the last stream may have them.
const END_MARKER_BYTES: u64 = 2 * 512;

/// Files that change together, and so are compressed together.
pub struct Stream {
    /// The subdirectory of the staging directory that contains the files.
    pub name: &'static str,
    pub xz_preset: u8,
}

/// Writes an archive whose extraction merges the directories `staging_directory/STREAM/root_name`.
pub fn write_archive(
    staging_directory: &Path,
    root_name: &str,
    streams: &[Stream],
    cache_directory: &Path,
    archive: &Path,
) -> Result<()> {
    fs::create_dir_all(cache_directory)?;
    let compressed_streams = map_in_parallel("compressing", streams, |stream| {
        let directory = staging_directory.join(stream.name);
        fs::create_dir_all(directory.join(root_name))?;
        let tar_file = directory.with_extension("tar");
        let mut tar = Command::new("tar");
        tar.args([
            "--create",
            "--blocking-factor=1",
            "--sort=name",
            "--mtime=2000-01-01Z",
        ]);
        tar.args(["--owner=0", "--group=0", "--numeric-owner", "--file"]);
        process::run_checked(tar.arg(&tar_file).arg("-C").arg(&directory).arg(root_name))?;
        if streams.last().is_some_and(|last| last.name != stream.name) {
            let file = File::options().write(true).open(&tar_file)?;
            file.set_len(file.metadata()?.len() - END_MARKER_BYTES)?;
        }

        let digest =
            process::capture_stdout(Command::new("sha256sum").stdin(File::open(&tar_file)?))?;
        let xz_file = cache_directory.join(stream.name).with_extension("xz");
        // The large dictionary spans many executables, which share most of their bytes.
        let filter = format!("--lzma2=preset={},dict=32MiB", stream.xz_preset);
        get_or_compute(&xz_file.with_extension("json"), (digest, &filter), || {
            let mut xz = Command::new("xz");
            xz.args(["--threads=1", "--x86", &filter]);
            process::run_checked(
                xz.stdin(File::open(&tar_file)?)
                    .stdout(File::create(&xz_file)?),
            )
        })?;
        Ok(fs::read(xz_file)?)
    })?;
    Ok(fs::write(archive, compressed_streams.concat())?)
}

#[cfg(test)]
mod tests {
    use ompdevice::files::Content;

    use super::*;

    #[test]
    fn extracts_all_streams_and_recompresses_only_changed_ones() {
        let directory = tempfile::tempdir().unwrap();
        let (cache, archive) = (
            directory.path().join("cache"),
            directory.path().join("a.tar.xz"),
        );
        let streams = ["fixed", "empty", "changing"].map(|name| Stream { name, xz_preset: 0 });
        let pack_and_extract = |text| {
            let [staging, output] = [(); 2].map(|()| tempfile::tempdir().unwrap());
            for (file, text) in [("fixed/kit/lib/a", "fixed"), ("changing/kit/lib/b", text)] {
                Content::from_text(text)
                    .write(&staging.path().join(file))
                    .unwrap();
            }
            write_archive(staging.path(), "kit", &streams, &cache, &archive).unwrap();
            process::run_checked(
                Command::new("tar")
                    .arg("-xf")
                    .arg(&archive)
                    .current_dir(&output),
            )
            .unwrap();
            let read = |file| fs::read_to_string(output.path().join(file)).unwrap();
            assert_eq!([read("kit/lib/a"), read("kit/lib/b")], ["fixed", text]);
            cache
                .join("fixed.xz")
                .metadata()
                .unwrap()
                .modified()
                .unwrap()
        };
        assert_eq!(pack_and_extract("first"), pack_and_extract("second"));
    }
}
