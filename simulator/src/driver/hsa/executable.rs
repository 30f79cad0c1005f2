//! Loading images, and the symbols in them.

use std::{
    ffi::{CStr, c_char},
    ops::Range,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;

use super::{InfoValue, Status, agent::Agent, write_info, write_output};
use crate::{
    Kernel, Program,
    driver::{
        OutParameter, SIMULATOR, UserData, find_kernel_or_abort, slice_from_c_array,
        unwrap_or_abort,
    },
};

/// The implicit arguments of code object versions 5 and 6.
const IMPLICIT_BYTES: u64 = 256;

struct CodeObjectReader(Vec<u8>);

#[derive(Default)]
struct Executable {
    /// The program and its device.
    loaded: OnceLock<(Arc<Program>, u32)>,
    /// Owns what the handles of its symbols point to.
    symbols: Mutex<Vec<Arc<Symbol>>>,
}

enum Symbol {
    Variable(Range<u64>),
    /// A dispatch packet identifies the kernel by its address.
    Kernel(Kernel),
}

pub fn get_argument_segment_bytes(kernel: &Kernel) -> u64 {
    kernel.signature.get_argument_bytes().next_multiple_of(8) + IMPLICIT_BYTES
}

impl Symbol {
    fn get_info(&self, attribute: u32) -> Option<InfoValue> {
        Some(match (self, attribute) {
            (_, 0) => InfoValue::U32(matches!(self, Symbol::Kernel(_)).into()), // TYPE
            (Symbol::Variable(range), 9) => {
                InfoValue::U32((range.end - range.start).try_into().ok()?)
            } // VARIABLE_SIZE
            (Symbol::Variable(range), 21) => InfoValue::U64(range.start),       // VARIABLE_ADDRESS
            (Symbol::Kernel(kernel), 11) => {
                InfoValue::U32(get_argument_segment_bytes(kernel) as u32)
            } // KERNARG_SEGMENT_SIZE
            (Symbol::Kernel(kernel), 13) => {
                InfoValue::U32(kernel.signature.static_lds_bytes as u32)
            } // GROUP_SEGMENT_SIZE
            (Symbol::Kernel(kernel), 14) => InfoValue::U32(kernel.signature.fixed_stack_bytes), // PRIVATE_SEGMENT_SIZE
            (Symbol::Kernel(kernel), 15) => InfoValue::Bool(kernel.signature.has_dynamic_stack), // DYNAMIC_CALLSTACK
            (Symbol::Kernel(kernel), 22) => InfoValue::U64(std::ptr::from_ref(kernel) as u64), // KERNEL_OBJECT
            _ => return None,
        })
    }
}

/// # Safety
/// `start` is valid for reads of `bytes` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_code_object_reader_create_from_memory(
    start: *const u8,
    bytes: usize,
    reader: OutParameter<Box<CodeObjectReader>>,
) -> Status {
    // SAFETY: the caller guarantees this.
    write_output(
        reader,
        Box::new(CodeObjectReader(
            unsafe { slice_from_c_array(start, bytes) }.to_vec(),
        )),
    )
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_reader_destroy(_reader: Box<CodeObjectReader>) -> Status {
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_create_alt(
    _profile: u32,
    _rounding: u32,
    _options: UserData,
    executable: OutParameter<Box<Executable>>,
) -> Status {
    write_output(executable, Box::default())
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_destroy(_executable: Box<Executable>) -> Status {
    Status::SUCCESS
}

/// An executable holds one image, whose handle is the executable's own.
#[unsafe(no_mangle)]
extern "C" fn hsa_executable_load_agent_code_object<'a>(
    executable: &'a Executable,
    agent: Agent,
    reader: &CodeObjectReader,
    _options: UserData,
    loaded: Option<OutParameter<&'a Executable>>,
) -> Status {
    let Some(device) = agent.device() else {
        return Status::INVALID_AGENT;
    };
    if executable
        .loaded
        .set((unwrap_or_abort(SIMULATOR.load(&reader.0, device)), device))
        .is_err()
    {
        return Status::ERROR;
    }
    loaded.map_or(Status::SUCCESS, |loaded| write_output(loaded, executable))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_freeze(_executable: &Executable, _options: UserData) -> Status {
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_validate(
    executable: &Executable,
    stderr: OutParameter<u32>,
) -> Status {
    write_output(stderr, executable.loaded.get().is_none().into())
}

/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_executable_get_symbol_by_name(
    executable: &Executable,
    name: *const c_char,
    _agent: Option<&Agent>,
    handle: OutParameter<*const Symbol>,
) -> Status {
    // SAFETY: the caller guarantees this.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    let found =
        executable
            .loaded
            .get()
            .and_then(|(program, device)| match name.strip_suffix(".kd") {
                Some(name) => Some(Symbol::Kernel(find_kernel_or_abort(program, name, *device))),
                None => program.find_variable(&name).map(Symbol::Variable),
            });
    let Some(symbol) = found.map(Arc::new) else {
        return Status::INVALID_SYMBOL_NAME;
    };
    executable.symbols.lock().push(symbol.clone());
    write_output(handle, Arc::as_ptr(&symbol))
}

/// # Safety
/// As for `write_info`.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_executable_symbol_get_info(
    symbol: &Symbol,
    attribute: u32,
    value: *mut u8,
) -> Status {
    // SAFETY: the caller guarantees this.
    unsafe { write_info(value, symbol.get_info(attribute)) }
}

// The host library looks these up, and calls none of them.
define_unsupported_exports! {
    Status::ERROR =>
    hsa_code_object_deserialize hsa_code_object_destroy hsa_executable_create
    hsa_executable_iterate_symbols hsa_executable_load_code_object
}
