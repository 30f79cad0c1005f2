//! Writes events in the Chrome trace format as they arrive, so that none is kept in memory.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use serde_json::json;

use super::timeline::Event;

pub struct TraceWriter {
    file: BufWriter<File>,
    separator: &'static str,
}

impl TraceWriter {
    pub fn new(file: File) -> io::Result<Self> {
        let mut file = BufWriter::new(file);
        write!(file, r#"{{"traceEvents":["#)?;
        let separator = "";
        Ok(Self { file, separator })
    }

    /// `bytes` is the size of a transfer.
    pub(super) fn write_event(
        &mut self,
        event: &Event,
        (process, thread): (u32, u32),
        bytes: Option<u64>,
    ) -> io::Result<()> {
        // Whole nanoseconds, so that rounding cannot make consecutive events overlap.
        let [start, end] = [event.start, event.start + event.seconds].map(|it| (it * 1e9).round());
        let entry = json!({
            "name": event.label,
            "cat": event.track.name(),
            "ph": "X",
            "ts": start / 1e3,
            "dur": (end - start) / 1e3,
            "pid": process,
            "tid": thread,
            "args": bytes.map_or(json!({}), |bytes| json!({ "bytes": bytes })),
        });
        let separator = std::mem::replace(&mut self.separator, ",");
        write!(self.file, "{separator}\n{entry}")
    }

    /// `source` says where the times come from.
    pub(super) fn finish(mut self, source: &str) -> io::Result<()> {
        let metadata = json!({ "source": source });
        writeln!(self.file, "\n],\"otherData\":{metadata}}}")?;
        self.file.flush()
    }
}
