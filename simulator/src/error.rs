//! Errors that terminate a simulation.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Race,
    Deadlock,
    /// A launch exceeded `Config::timeout`. It may be deadlocked or only slow.
    Timeout,
    Bounds,
    UseAfterFree,
    Misaligned,
    Uninitialised,
    DivergentBarrier,
    AbsentLane,
    Trap,
    Unsupported,
    /// A setting, an image or a launch that the simulator cannot accept.
    Usage,
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            ErrorKind::Race => "race",
            ErrorKind::Deadlock => "deadlock",
            ErrorKind::Timeout => "timeout",
            ErrorKind::Bounds => "bounds",
            ErrorKind::UseAfterFree => "use-after-free",
            ErrorKind::Misaligned => "misaligned",
            ErrorKind::Uninitialised => "uninitialised",
            ErrorKind::DivergentBarrier => "divergent-barrier",
            ErrorKind::AbsentLane => "absent-lane",
            ErrorKind::Trap => "trap",
            ErrorKind::Unsupported => "unsupported",
            ErrorKind::Usage => "error",
        })
    }
}

#[derive(Clone, Debug)]
pub struct SimulationError {
    pub kind: ErrorKind,
    /// A summary line, followed by indented lines with the locations.
    pub report: String,
    pub(crate) has_location: bool,
}

/// Boxed, so that the interpreter's results fit a register.
pub type Result<T = ()> = std::result::Result<T, Box<SimulationError>>;

impl SimulationError {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, summary: impl Into<String>) -> Box<SimulationError> {
        Box::new(SimulationError {
            kind,
            report: summary.into(),
            has_location: false,
        })
    }

    pub(crate) fn add_note(mut self: Box<Self>, lines: impl AsRef<str>) -> Box<SimulationError> {
        self.has_location = true;
        for line in lines.as_ref().lines() {
            self.report += "\n  ";
            self.report += line;
        }
        self
    }
}

impl From<anyhow::Error> for Box<SimulationError> {
    fn from(error: anyhow::Error) -> Self {
        SimulationError::new(ErrorKind::Usage, format!("{error:#}"))
    }
}

impl fmt::Display for SimulationError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "ompdevice-sim: {}: {}", self.kind, self.report)
    }
}

impl std::error::Error for SimulationError {}
