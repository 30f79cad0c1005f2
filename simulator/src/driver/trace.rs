//! The trace of driver calls, which shows what a construct costs on the host.

use std::{
    fs::{File, OpenOptions},
    io::Write,
    sync::LazyLock,
};

use anyhow::Context;

use super::{CONFIG, unwrap_or_abort};

static FILE: LazyLock<Option<File>> = LazyLock::new(|| {
    let path = CONFIG.calls.as_ref()?;
    let file = OpenOptions::new().create(true).append(true).open(path);
    let file = file.with_context(|| format!("OMPDEVICE_SIM_CALLS: {}", path.display()));
    Some(unwrap_or_abort(file.map_err(Into::into)))
});

/// The calls that take time on a GPU, by the same names for both vendors.
#[derive(Clone, Copy)]
pub enum DriverCall {
    Launch,
    /// A poll that finds the work complete, or an active wait.
    SpinWait,
    SleepWait,
    Copy,
    Allocate,
    Free,
    /// Recording an event, or making a queue wait for one.
    Event,
    Callback,
}

impl DriverCall {
    pub fn record(self) {
        let Some(mut file) = FILE.as_ref() else {
            return;
        };
        let line = match self {
            Self::Launch => "launch\n",
            Self::SpinWait => "spin-wait\n",
            Self::SleepWait => "sleep-wait\n",
            Self::Copy => "copy\n",
            Self::Allocate => "allocate\n",
            Self::Free => "free\n",
            Self::Event => "event\n",
            Self::Callback => "callback\n",
        };
        let result = file.write_all(line.as_bytes());
        unwrap_or_abort(result.context("OMPDEVICE_SIM_CALLS").map_err(Into::into));
    }
}
