//! Keeps facts about each kernel for the profiler, which cannot see a build's remarks.
//!
//! A note is added to each function that reaches its code, so that inlining cannot lose it. The
//! kernels' notes end up in variables of the image, which no code reads.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ompdevice_abi::notes::{ATTRIBUTE, KernelName, Note, NoteKind, TABLE_SUFFIX};
use ompdevice_ir::{Function, Instruction, Module};

use crate::Pass;
use crate::call_graph::find_using_functions;

impl Pass {
    /// Emits a remark about slow code, and keeps it as a note.
    pub(crate) fn emit_note(self, kind: NoteKind, instruction: Instruction, text: &str) {
        self.emit_remark(instruction, text);
        let location = &instruction.get_source_line().unwrap_or_default();
        let note = Note {
            kind,
            location,
            text,
        };
        add_to_callers(instruction.function(), note);
    }
}

/// Returns whether `function` lacked `note`.
fn insert_note(function: Function, note: Note) -> bool {
    let table = function.get_attribute(ATTRIBUTE).unwrap_or_default();
    let is_new = !Note::parse_all(&table).any(|it| it == note);
    if is_new {
        function.set_attribute(ATTRIBUTE, &format!("{table}{note}"));
    }
    is_new
}

pub fn add_kernel_note(kernel: Function, kind: NoteKind, text: &str) {
    let location = "";
    insert_note(
        kernel,
        Note {
            kind,
            location,
            text,
        },
    );
}

/// Adds `note` to `function`, and to all the functions that reach it.
fn add_to_callers(function: Function, note: Note) {
    insert_note(function, note);
    let mut pending = find_using_functions(function.as_value());
    while let Some(caller) = pending.pop() {
        if insert_note(caller, note) {
            pending.extend(find_using_functions(caller.as_value()));
        }
    }
}

/// Passes notes on to the callers in other translation units, which the link has added.
pub fn propagate_notes(module: Module) {
    for function in module.defined_functions() {
        let table = function.get_attribute(ATTRIBUTE).unwrap_or_default();
        Note::parse_all(&table).for_each(|note| add_to_callers(function, note));
    }
}

/// Without debug information, only the inode in a kernel's name identifies its file. If that is not
/// `main_file`, the profiler searches `directories` for it.
pub fn record_source_files(module: Module, main_file: &Path, directories: &[PathBuf]) {
    let metadata = main_file.metadata();
    for kernel in list_kernels(module) {
        let is_in_main_file = KernelName::parse(&kernel.name())
            .zip(metadata.as_ref().ok())
            .is_some_and(|(name, file)| name.is_from_file(file.dev(), file.ino()));
        if is_in_main_file {
            add_kernel_note(kernel, NoteKind::SourceFile, &main_file.to_string_lossy());
        }
        // The first is the working directory, to which debug information is relative.
        let count = if is_in_main_file { 1 } else { usize::MAX };
        for directory in directories.iter().take(count) {
            let directory = directory.to_string_lossy();
            add_kernel_note(kernel, NoteKind::SourceDirectory, &directory);
        }
    }
}

pub fn export_notes(module: Module) {
    for kernel in list_kernels(module) {
        if let Some(table) = kernel.get_attribute(ATTRIBUTE) {
            module.add_exported_variable(&(kernel.name() + TABLE_SUFFIX), table.as_bytes());
            kernel.remove_attribute(ATTRIBUTE);
        }
    }
}

pub fn list_kernels(module: Module) -> impl Iterator<Item = Function> {
    (module.defined_functions().into_iter()).filter(|it| it.has_attribute("kernel"))
}
