//! Records CUDA and ROCm in an installed prefix, so that its users need no setup of their own.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result};

use crate::{Bundle, Dist, Toolchain, Vendor, config, files};

/// Makes the toolkits of `toolchain` those of `prefix`. A downloaded one is copied, because other
/// users cannot read the cache, and any other gets a symbolic link. `source` is the prefix of the
/// running command, in which `toolchain` may have found them.
pub fn record_toolkits(source: &Dist, prefix: &Dist, toolchain: &Toolchain) -> Result<()> {
    for vendor in Vendor::ALL {
        let destination = prefix.get_toolkit_directory(vendor);
        if let Some(toolkit) = toolchain.get_toolkit(vendor)
            && destination.canonicalize().ok() != Some(toolkit.canonicalize()?)
        {
            record_toolkit(source, vendor, toolkit, &destination)
                .with_context(|| format!("cannot write {}", destination.display()))?;
        }
    }
    let relocatable = config::get_relocatable_prefix();
    let get_path =
        |vendor| (toolchain.get_toolkit(vendor)).map(|_| relocatable.get_toolkit_directory(vendor));
    let recorded = Toolchain {
        cuda: get_path(Vendor::Nvidia),
        rocm: get_path(Vendor::Amd),
        ..toolchain.clone()
    };
    config::write_toolkit_configs(prefix, Some(&recorded))
}

fn record_toolkit(source: &Dist, vendor: Vendor, toolkit: &Path, destination: &Path) -> Result<()> {
    let bundle = Bundle::from_vendor(vendor);
    let link_target = if toolkit == source.get_toolkit_directory(vendor) {
        fs::read_link(toolkit).ok()
    } else {
        let is_downloaded = bundle.get_path().is_ok_and(|cached| cached == toolkit);
        (!is_downloaded).then(|| toolkit.to_owned())
    };
    // Staged, so that an interruption cannot leave a part of a toolkit.
    let parent = destination.parent().expect("the path is in a prefix");
    fs::create_dir_all(parent)?;
    let staging_directory = tempfile::tempdir_in(parent)?;
    let staged = staging_directory.path().join("toolkit");
    match link_target {
        Some(target) => symlink(target, &staged)?,
        None => {
            for path in bundle.used_paths {
                files::copy_recursively(&toolkit.join(path), &staged.join(path))?;
            }
        }
    }
    if destination.symlink_metadata().is_ok() {
        // This removes a symbolic link without following it.
        fs::remove_dir_all(destination)?;
    }
    Ok(fs::rename(staged, destination)?)
}
