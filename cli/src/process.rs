//! Runs child processes.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{iter, thread};

use anyhow::{Context, Result, ensure};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Signal, kill_process_group};

/// Output beyond this size is discarded, which bounds memory use if a child never stops printing.
const MAX_OUTPUT_BYTES: u64 = 16 << 20;

/// The exit status and output of a command that ran with a timeout.
#[derive(Debug)]
pub struct ProcessOutput {
    /// `None` if it was killed at the timeout.
    pub status: Option<ExitStatus>,
    /// Standard output and standard error, in the order written.
    pub output: String,
}

impl ProcessOutput {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// Returns the output if the command succeeded, and otherwise an error that contains it.
    pub fn into_output(self) -> Result<String> {
        let exit_reason = self.status.map_or("timed out".into(), |s| s.to_string());
        ensure!(
            self.succeeded(),
            "{}\n({exit_reason})",
            self.output.trim_end()
        );
        Ok(self.output)
    }
}

/// Runs a command with no input and captures its output. Its whole process group is killed
/// when `timeout` expires.
pub fn run_with_timeout(command: &Command, timeout: Duration) -> Result<ProcessOutput> {
    let (mut reader, writer) = io::pipe()?;
    let collector = thread::spawn(move || -> io::Result<_> {
        let output = read_output(&mut reader)?;
        io::copy(&mut reader, &mut io::sink())?;
        Ok(output)
    });
    let status = run_redirected(command, timeout, writer.into())?;
    let output = collector.join().expect("reading does not panic")?;
    Ok(ProcessOutput { status, output })
}

/// Like `run_with_timeout`, but the output goes to an in-memory file instead of a pipe. The child
/// can query its output offset, and a child that is blocked in a driver cannot delay the return.
pub fn run_with_seekable_output(command: &Command, timeout: Duration) -> Result<ProcessOutput> {
    let mut file = File::from(memfd_create("output", MemfdFlags::CLOEXEC)?);
    let status = run_redirected(command, timeout, file.try_clone()?.into())?;
    file.rewind()?;
    let output = read_output(&mut file)?;
    Ok(ProcessOutput { status, output })
}

fn read_output(reader: &mut impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    reader.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Runs `command` with both output streams redirected to `output`. Returns `None` on timeout.
fn run_redirected(
    command: &Command,
    timeout: Duration,
    output: OwnedFd,
) -> Result<Option<ExitStatus>> {
    // timeout(1) enforces the timeout, so that it still applies if this process is interrupted.
    let mut wrapper = Command::new("timeout");
    wrapper.args(["--signal=KILL", &timeout.as_secs_f64().to_string()]);
    wrapper.arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => wrapper.env(name, value),
            None => wrapper.env_remove(name),
        };
    }
    if let Some(directory) = command.get_current_dir() {
        wrapper.current_dir(directory);
    }
    wrapper.stdin(Stdio::null()).process_group(0);
    wrapper.stdout(output.try_clone()?).stderr(output);

    let start = Instant::now();
    let mut child = wrapper
        .spawn()
        .with_context(|| describe_spawn_failure(&wrapper))?;
    let status = child.wait()?;
    let timed_out = !status.success() && start.elapsed() >= timeout;
    // This fails in the usual case, where the command left nothing running.
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    Ok((!timed_out).then_some(status))
}

/// Runs `command` with inherited standard streams, and returns its exit status.
pub fn run_for_status(command: &mut Command) -> Result<ExitStatus> {
    command
        .status()
        .with_context(|| describe_spawn_failure(command))
}

/// Runs `command` with inherited standard streams, and fails unless it exits with status 0.
pub fn run_checked(command: &mut Command) -> Result<()> {
    let status = run_for_status(command)?;
    ensure!(
        status.success(),
        "`{}` failed ({status})",
        format_command(command)
    );
    Ok(())
}

/// Returns the standard output of `command`. On failure, the error contains its standard error.
pub fn capture_stdout(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .with_context(|| describe_spawn_failure(command))?;
    ensure!(
        output.status.success(),
        "`{}` failed ({})\n{}",
        format_command(command),
        output.status,
        String::from_utf8_lossy(&output.stderr).trim_end()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Converts a child's `status` to an exit code. As in a shell, signal N becomes 128 + N.
pub fn to_exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8))
}

/// Formats `command` as a shell command line.
pub fn format_command(command: &Command) -> String {
    quote_arguments(iter::once(command.get_program()).chain(command.get_args()))
}

/// Joins `arguments` with the quoting that a shell needs to split them again.
pub fn quote_arguments(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let quoted = arguments.into_iter().map(|argument| {
        let argument = argument.as_ref().to_string_lossy();
        // `$(ompdevice flags)` does not remove quotes, so an argument is quoted only if necessary,
        // and `shlex` alone would quote every `=` and `,`.
        let is_shell_safe = |c: char| c.is_alphanumeric() || "-_=+,./:@%".contains(c);
        if !argument.is_empty() && argument.chars().all(is_shell_safe) {
            return argument.into_owned();
        }
        let quoted = shlex::try_quote(&argument).expect("an argument contains no NUL");
        quoted.into_owned()
    });
    quoted.collect::<Vec<_>>().join(" ")
}

fn describe_spawn_failure(command: &Command) -> String {
    format!("cannot start {}", command.get_program().display())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run_shell(script: &str, timeout: Duration) -> ProcessOutput {
        run_with_timeout(Command::new("sh").args(["-c", script]), timeout).unwrap()
    }

    #[test]
    fn captures_status_and_both_streams() {
        let result = run_shell("echo a; echo b >&2; exit 3", Duration::from_secs(60));
        assert_eq!(result.status.unwrap().code(), Some(3));
        assert_eq!(result.output, "a\nb\n");
    }

    /// A surviving child would keep the pipe open, and then add to the output.
    #[test]
    fn timeout_kills_child_processes() {
        let result = run_shell("(sleep 20; echo alive) & wait", Duration::from_millis(200));
        assert_eq!((result.status, result.output.as_str()), (None, ""));
    }

    #[test]
    fn kills_background_processes_after_exit() {
        let result = run_shell("(sleep 20; echo alive) &", Duration::from_secs(60));
        assert_eq!(result.into_output().unwrap(), "");
    }

    #[test]
    fn quotes_arguments_only_if_necessary() {
        assert_eq!(
            quote_arguments(["--a=b,c", "/é/x", "a b", ""]),
            "--a=b,c /é/x 'a b' ''"
        );
    }
}
