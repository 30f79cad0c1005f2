//! The compact form that an image is lowered to, and that the machine runs.
//!
//! A value is a list of zero-extended components of up to 64 bits. Each is in a *virtual register*:
//! one word per lane of the warp, in the current frame or in the program's constant pool.

mod op;

use std::ops::Range;

use rustc_hash::FxHashMap;

pub use op::*;

/// An index into [`Program::code`].
pub type Pc = u32;

/// An index into the frame, or into the constant pool if the top bit is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VirtualRegister(pub(crate) u32);

impl VirtualRegister {
    const CONSTANT: u32 = 1 << 31;
    /// The first constant of every program.
    pub const ZERO: VirtualRegister = VirtualRegister::from_constant_index(0);

    pub const fn from_constant_index(index: usize) -> VirtualRegister {
        VirtualRegister(index as u32 | VirtualRegister::CONSTANT)
    }

    pub fn is_constant(self) -> bool {
        self.0 & VirtualRegister::CONSTANT != 0
    }

    pub fn index(self) -> usize {
        (self.0 & !VirtualRegister::CONSTANT) as usize
    }
}

/// How an operation is counted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cost {
    Free,
    Plain,
    Double,
    Division,
    SpecialFunction,
}

/// The source location and cost of an operation.
#[derive(Clone, Copy)]
pub struct OpMetadata {
    pub function: u32,
    /// An index into [`Program::source_lines`].
    pub lines: u32,
    pub cost: Cost,
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub entry: Pc,
    /// The width of each component of the parameters, which occupy the frame's first registers.
    pub parameters: Vec<u8>,
    pub register_count: u32,
    pub frame_size: u32,
    /// The frame's size on the GPU, which has spilled registers and no red zones. It is a lower
    /// bound if the image does not record it.
    pub hardware_frame_size: u32,
    pub frame_align: u32,
    /// The variables' byte ranges in the frame, sorted by offset.
    pub variables: Vec<Range<u32>>,
}

/// How a kernel is launched.
#[derive(Clone, Default)]
pub struct Signature {
    pub function: usize,
    /// Each argument's byte range in the argument buffer.
    pub arguments: Vec<Range<u64>>,
    pub max_threads: u32,
    /// The bytes of shared memory that AMD's LDS lowering pass allocated for the kernel.
    pub static_lds_bytes: u64,
    pub shared_table_index: u64,
    /// The bytes of stack that the code generator knows each thread to need.
    pub fixed_stack_bytes: u32,
    /// Whether the code generator could not bound the stack.
    pub has_dynamic_stack: bool,
}

impl Signature {
    pub fn get_argument_bytes(&self) -> u64 {
        self.arguments.last().map_or(0, |last| last.end)
    }
}

/// A lowered and loaded device image.
#[derive(Default)]
pub struct Program {
    pub(crate) code: Vec<Op>,
    pub(crate) op_metadata: Vec<OpMetadata>,
    pub(crate) source_lines: Vec<Vec<String>>,
    /// The constant pool: `warp_size` words per constant.
    pub(crate) constants: Vec<u64>,
    pub(crate) functions: Vec<Function>,
    /// The address of the first function. No two programs share one.
    pub(crate) code_address: u64,
    pub(crate) kernels: FxHashMap<String, Signature>,
    pub(crate) variables: FxHashMap<String, Range<u64>>,
    /// The names and offsets of the shared variables, in order.
    pub(crate) shared: Vec<(String, Range<u64>)>,
    /// The offset of dynamic shared memory, after all of `shared`.
    pub(crate) dynamic_shared: u64,
}

impl Program {
    /// The distance between functions' addresses.
    const FUNCTION_SPACING: u64 = 16;

    pub(crate) fn get_function_address(&self, index: usize) -> u64 {
        self.code_address + index as u64 * Program::FUNCTION_SPACING
    }

    pub(crate) fn find_function_index(&self, address: u64) -> Option<usize> {
        let offset = address
            .checked_sub(self.code_address)
            .filter(|offset| offset % Program::FUNCTION_SPACING == 0)?;
        Some((offset / Program::FUNCTION_SPACING) as usize)
            .filter(|&index| index < self.functions.len())
    }

    pub(crate) fn get_containing_function(&self, pc: Pc) -> &Function {
        &self.functions[self.op_metadata[pc as usize].function as usize]
    }

    /// The addresses of a global variable.
    pub fn find_variable(&self, name: &str) -> Option<Range<u64>> {
        self.variables.get(name).cloned()
    }

    /// Formats the source location of `pc`, with one more line for each inlined call site.
    pub(crate) fn describe_location(&self, pc: Pc) -> String {
        let function = &self.get_containing_function(pc).name;
        match self.source_lines[self.op_metadata[pc as usize].lines as usize].as_slice() {
            [] => format!("  in {function}\n"),
            lines => format!("  at {} in {function}\n", lines.join("\n  inlined at ")),
        }
    }
}
