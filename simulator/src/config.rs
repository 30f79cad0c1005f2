//! The simulator's configuration, and the environment variables that set it.

use std::{
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
    str::FromStr,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};

use crate::Gpu;

#[derive(Clone, Debug)]
pub struct Config {
    pub gpu: Gpu,
    pub check: bool,
    pub seed: u64,
    pub devices: u32,
    /// The file to which each launch appends its counts.
    pub counts: Option<PathBuf>,
    /// Whether a launch only records its grid in the counts, and runs no team.
    pub skip_kernels: bool,
    /// The file to which the emulated drivers append a line for each call.
    pub calls: Option<PathBuf>,
    /// The maximum number of host threads that run a launch's teams.
    pub max_workers: usize,
    /// The number of teams of a launch that each worker runs concurrently.
    pub resident_teams: Option<usize>,
    pub device_memory_bytes: u64,
    /// Whether kernels may access pageable host memory.
    pub unified_memory: bool,
    /// Whether `cuMemAlloc` waits for the running kernels, as CUDA allows it to.
    pub allocation_waits: bool,
    /// The maximum time that a launch may run without any thread exiting.
    pub timeout: Option<Duration>,
    /// The time for which every warp must spin without progress before a deadlock is reported. The
    /// host may still launch the kernel that they wait for.
    pub deadlock_timeout: Duration,
}

impl Config {
    pub fn new(gpu: Gpu) -> Config {
        Config {
            gpu,
            check: false,
            seed: 0,
            devices: 1,
            counts: None,
            skip_kernels: false,
            calls: None,
            max_workers: 1,
            resident_teams: None,
            device_memory_bytes: 16 << 30,
            unified_memory: false,
            allocation_waits: false,
            timeout: Some(Duration::from_secs(60)),
            deadlock_timeout: Duration::from_secs(3),
        }
    }

    pub fn from_environment() -> Result<Config> {
        let arch: String = read_setting("ARCH", "a GPU architecture")?
            .context("set OMPDEVICE_SIM_ARCH to the GPU to simulate, such as sm_90 or gfx90a")?;
        let mut gpu = Gpu::from_name(&arch).context("OMPDEVICE_SIM_ARCH")?;
        let processor_count = read_setting("MULTIPROCESSORS", "a positive integer")?;
        gpu.processor_count = processor_count.map_or(gpu.processor_count, NonZeroU32::get);
        let defaults = Config::new(gpu);
        let (seed, resident_teams) = (read_number("SEED")?, read_number("RESIDENT")?);
        // Those two settings ask for one particular schedule.
        let core_count = (thread::available_parallelism().ok())
            .filter(|_| seed.is_none() && resident_teams.is_none());
        let max_workers = read_setting("THREADS", "a positive integer")?.or(core_count);
        let config = Config {
            check: read_flag("CHECK")?,
            seed: seed.unwrap_or(defaults.seed),
            max_workers: max_workers.map_or(1, NonZeroUsize::get),
            devices: read_number("DEVICES")?.unwrap_or(defaults.devices),
            skip_kernels: read_flag("SKIP_KERNELS")?,
            counts: read_path("COUNTS"),
            calls: read_path("CALLS"),
            resident_teams,
            device_memory_bytes: read_number::<u32>("MEMORY")?
                .map_or(defaults.device_memory_bytes, |mib| u64::from(mib) << 20),
            unified_memory: read_flag("UNIFIED")?,
            allocation_waits: read_flag("ALLOCATION_WAITS")?,
            timeout: match read_number("TIMEOUT")? {
                Some(0) => None,
                Some(seconds) => Some(Duration::from_secs(seconds)),
                None => defaults.timeout,
            },
            ..defaults
        };
        ensure!(
            (1..=16).contains(&config.devices),
            "OMPDEVICE_SIM_DEVICES must be from 1 to 16"
        );
        ensure!(
            config.resident_teams != Some(0),
            "OMPDEVICE_SIM_RESIDENT must be at least 1"
        );
        Ok(config)
    }

    /// Whether teams may run simultaneously. The checks and the counts need a repeatable schedule.
    pub(crate) fn is_parallel(&self) -> bool {
        self.max_workers > 1 && !self.check && self.counts.is_none()
    }

    /// Whether lanes of an NVIDIA warp may pass a reconvergence point before the others arrive.
    pub(crate) fn allows_early_release(&self) -> bool {
        self.gpu.is_nvidia() && self.seed % 2 == 1
    }
}

fn read_setting<T: FromStr>(name: &str, expected: &str) -> Result<Option<T>> {
    let name = format!("OMPDEVICE_SIM_{name}");
    let Some(text) = std::env::var_os(&name).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    let value = text.to_str().and_then(|text| text.parse().ok());
    value
        .map(Some)
        .with_context(|| format!("{name} is `{}`, but must be {expected}", text.display()))
}

fn read_path(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os(format!("OMPDEVICE_SIM_{name}"))?;
    (!path.is_empty()).then(|| path.into())
}

fn read_number<T: FromStr>(name: &str) -> Result<Option<T>> {
    read_setting(name, "a non-negative integer")
}

fn read_flag(name: &str) -> Result<bool> {
    Ok(read_setting::<u8>(name, "0 or 1")?.is_some_and(|value| value != 0))
}
