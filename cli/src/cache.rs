//! The per-user cache directory for downloads.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

pub fn get_directory() -> Result<PathBuf> {
    let configured = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let base = (configured.filter(|path| path.is_absolute()))
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .context("there is no home directory: set XDG_CACHE_HOME")?;
    Ok(base.join("ompdevice"))
}

/// Returns the cache's subdirectory `name`, which `populate` fills if it is missing. It is created
/// atomically, so an interrupted or concurrent setup cannot leave it incomplete.
pub fn ensure_entry(name: &str, populate: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let cache = get_directory()?;
    let entry = cache.join(name);
    if entry.is_dir() {
        return Ok(entry);
    }
    let lock = fs::create_dir_all(&cache)
        .and_then(|()| fs::File::create(cache.join("lock")))
        .with_context(|| format!("cannot write to {}: set XDG_CACHE_HOME", cache.display()))?;
    lock.lock()?;
    if !entry.is_dir() {
        let partial = cache.join("partial");
        if partial.exists() {
            fs::remove_dir_all(&partial)?;
        }
        fs::create_dir(&partial)?;
        populate(&partial)?;
        fs::rename(&partial, &entry)?;
    }
    Ok(entry)
}
