//! Runs the program, and reads its records and the simulator's counts from one named pipe.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::thread;

use anyhow::{Context, Result};
use ompdevice_records::OUTPUT_VARIABLE;
use rustix::fs::{CWD, Mode, mkfifoat};

use super::collector::Collector;
use super::summary::Profile;
use super::trace::TraceWriter;
use crate::{Device, process};

/// Follows the program's last line. Its children may keep the pipe open, so no end of file comes.
const END_LINE: &str = "end";

/// Runs `command`, which `device` has created, with inherited standard streams.
pub fn profile_command(
    mut command: Command,
    device: &Device,
    trace: Option<TraceWriter>,
) -> Result<(Profile, ExitStatus)> {
    let directory = tempfile::tempdir().context("cannot create a temporary directory")?;
    let path = std::path::absolute(directory.path().join("records"))?;
    mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR)
        .with_context(|| format!("cannot create the pipe {}", path.display()))?;
    let pipe = File::options().read(true).write(true).open(&path)?;
    command.env(OUTPUT_VARIABLE, &path);
    let simulated_arch = match device {
        Device::Gpu => None,
        Device::Simulator(simulator) => {
            command.env("OMPDEVICE_SIM_COUNTS", &path);
            Some(simulator.arch.clone())
        }
    };

    let mut collector = Collector::new(simulated_arch, trace);
    survive_interrupts();
    let (status, collected) = thread::scope(|scope| {
        let reader = scope.spawn(|| read_lines(&pipe, &mut collector));
        let status = process::run_for_status(&mut command);
        // The lock waits for a line in progress, and the newline ends one that a crash has cut off.
        pipe.lock()?;
        writeln!(&pipe, "\n{END_LINE}")?;
        anyhow::Ok((status?, reader.join().expect("reading does not panic")))
    })?;
    collected?;
    let mut profile = collector.finish(process::format_command(&command))?;
    if let Some(signal) = status.signal() {
        let note = format!(
            "The program was terminated by signal {signal}. The profile has the directives that had completed."
        );
        profile.notes.insert(0, note);
    }
    Ok((profile, status))
}

/// After an error, this keeps reading so that the program does not block.
fn read_lines(pipe: &File, collector: &mut Collector) -> Result<()> {
    let mut result = Ok(());
    for line in BufReader::new(pipe).split(b'\n') {
        let line = line?;
        if line == END_LINE.as_bytes() {
            break;
        }
        if !line.is_empty() {
            result = result.and_then(|()| collector.add_line(&line));
        }
    }
    result
}

/// Ctrl-C then ends only the program, which unlike `SIG_IGN` does not inherit a handler.
fn survive_interrupts() {
    extern "C" fn do_nothing(_signal: libc::c_int) {}
    // SAFETY: the handler is async-signal-safe.
    unsafe { libc::signal(libc::SIGINT, do_nothing as *const () as libc::sighandler_t) };
}
