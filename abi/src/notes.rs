//! What the passes record about each kernel for `ompdevice profile` and `ompdevice report`.

use core::fmt;

/// Follows a kernel's name in that of the variable that holds its [`Note`]s, one after another.
pub const TABLE_SUFFIX: &str = "_ompdevice_notes";

/// On a function: the notes of all the code that it reaches, in the same form.
pub const ATTRIBUTE: &str = "ompdevice-notes";

const FIELD_SEPARATOR: char = '\x1f';
const TERMINATOR: char = '\x1e';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoteKind {
    /// The text is the absolute path of the kernel's source file.
    SourceFile,
    /// The text is a directory in which the compiler ran, or searched for files.
    SourceDirectory,
    /// The text says why some code runs on one thread.
    SerialCode,
    /// The text says which variable is on the heap, and why.
    HeapVariable,
    /// The text is a size in bytes, a space, and what that shared memory is for.
    SharedMemory,
    /// The text says why one thread runs all of each team.
    SerialTeams,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Note<'a> {
    pub kind: NoteKind,
    /// `FILE:LINE`, or empty.
    pub location: &'a str,
    pub text: &'a str,
}

impl<'a> Note<'a> {
    /// Skips the notes of a kind that this version does not know.
    pub fn parse_all(table: &'a str) -> impl Iterator<Item = Self> {
        use NoteKind::*;
        let kinds = [
            SourceFile,
            SourceDirectory,
            SerialCode,
            HeapVariable,
            SharedMemory,
            SerialTeams,
        ];
        table.split(TERMINATOR).filter_map(move |note| {
            let mut fields = note.split(FIELD_SEPARATOR);
            Some(Self {
                kind: *kinds.get(fields.next()?.parse::<usize>().ok()?)?,
                location: fields.next()?,
                text: fields.next()?,
            })
        })
    }
}

impl fmt::Display for Note<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, Self { location, text, .. }) = (self.kind as u8, self);
        write!(
            f,
            "{kind}{FIELD_SEPARATOR}{location}{FIELD_SEPARATOR}{text}{TERMINATOR}"
        )
    }
}

/// The parts of `__omp_offloading_<device>_<inode>_<function>_l<line>`, which may end in `_<count>`.
pub struct KernelName<'a> {
    device: u32,
    pub inode: u32,
    pub function: &'a str,
    pub line: u32,
}

impl<'a> KernelName<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let (device, rest) = name.strip_prefix("__omp_offloading_")?.split_once('_')?;
        let (inode, rest) = rest.split_once('_')?;
        let (function, line) = rest.rsplit_once("_l")?;
        Some(Self {
            device: u32::from_str_radix(device, 16).ok()?,
            inode: u32::from_str_radix(inode, 16).ok()?,
            function,
            line: line.split('_').next()?.parse().ok()?,
        })
    }

    /// Whether the directive is in the file of these numbers, which the compilers truncate.
    pub fn is_from_file(&self, device: u64, inode: u64) -> bool {
        (self.device, self.inode) == (device as u32, inode as u32)
    }
}
