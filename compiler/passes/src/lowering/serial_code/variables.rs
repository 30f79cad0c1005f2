//! Chooses the memory of each variable of a guarded kernel's serial code.

use std::collections::HashMap;

use anyhow::Result;
use ompdevice_abi::kernel::ExecutionMode;
use ompdevice_abi::notes::NoteKind;
use ompdevice_abi::symbols;
use ompdevice_ir::{Alloca, Block, Builder, Call, Function, Opcode, Value};

use crate::Pass;
use crate::kernel::Kernel;
use crate::lowering::build_runtime_call;
use crate::lowering::deglobalize::{
    GlobalizedVariable, MAX_PRIVATE_BYTES, SharedMemoryBudget, clear_tail_flags,
};
use crate::lowering::pointer_uses::{PointerUseAnalysis, PointerUses, is_memory_copy};
use crate::lowering::regions::Region;
use crate::relocate::{is_outlined_temporary, replace_variable};

/// A larger variable that the source shares with a region is read faster from shared memory than
/// from each thread's stack.
const MAX_REPLICATED_BYTES: u64 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// Each thread has its own copy, and repeats each store. Regions only read it.
    Replicated,
    /// On the main thread's stack. No other thread uses it.
    MainThread,
    /// One copy that the whole team can reach.
    Shared,
}

/// The storage of the variables that are left on the stack.
#[derive(Default)]
pub struct StorageMap(HashMap<Alloca, Storage>);

impl StorageMap {
    /// Any pointer that is not derived from a variable on the stack is to shared or global memory.
    pub fn get(&self, pointer: Value) -> Storage {
        let variable = pointer.get_underlying_object().as_alloca();
        variable
            .and_then(|it| self.0.get(&it).copied())
            .unwrap_or(Storage::Shared)
    }

    /// Whether all threads can repeat `call`, which writes to memory only through its arguments.
    pub fn can_replicate(&self, call: Call) -> bool {
        let arguments = call.arguments();
        if call.is_intrinsic() {
            return self.get(arguments[0]) == Storage::Replicated
                && self.get(arguments[1]) != Storage::MainThread;
        }
        let mut pointers = arguments
            .into_iter()
            .filter(|it| it.get_type().is_pointer() && !it.is_constant());
        pointers.all(|pointer| self.get(pointer) == Storage::Replicated)
    }
}

/// Whether all threads could repeat `call`, given their own copies of what it writes.
pub fn is_replicable_call(call: Call) -> bool {
    let name = call.callee_name();
    is_memory_copy(call) || name.starts_with("llvm.memset.") || symbols::is_team_uniform(&name)
}

/// Puts clang's globalized variables on the stack for now, where flang's already are.
pub fn convert_globalized_variables(kernel: Function) {
    clear_tail_flags(kernel);
    for variable in GlobalizedVariable::find_all(kernel) {
        variable.move_to_stack();
    }
}

/// How the serial code and its regions use one variable.
#[derive(Default)]
struct Uses {
    /// A region writes it, its address goes where it cannot be followed, or it is too large for a stack.
    needs_one_copy: bool,
    is_read_by_regions: bool,
    is_written_by_main_thread: bool,
    /// The calls that write it, and that all threads could repeat.
    replicable_calls: Vec<Call>,
}

impl Uses {
    fn collect(&mut self, pointer: Value, analysis: &mut PointerUseAnalysis) {
        for user in pointer.user_instructions() {
            match (user.opcode(), user.as_call()) {
                (Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast, _) => {
                    self.collect(user.as_value(), analysis)
                }
                (Opcode::LLVMLoad, _) if user.is_plain_access() => {}
                (Opcode::LLVMStore, _)
                    if user.is_plain_access() && user.operands()[0] != pointer => {}
                (_, Some(call)) => self.collect_from_call(call, pointer, analysis),
                _ => self.needs_one_copy = true,
            }
        }
    }

    fn collect_from_call(&mut self, call: Call, pointer: Value, analysis: &mut PointerUseAnalysis) {
        for (index, _) in call
            .arguments()
            .into_iter()
            .enumerate()
            .filter(|&(_, it)| it == pointer)
        {
            let uses = analysis.analyze_argument(call, index);
            let is_written = uses.contains(PointerUses::WRITTEN);
            self.needs_one_copy |= uses.intersects(PointerUses::CAPTURED | PointerUses::RETURNED);
            if Region::from_call(call).is_some() {
                self.is_read_by_regions = true;
                self.needs_one_copy |= is_written;
            } else if is_written && is_replicable_call(call) {
                self.replicable_calls.push(call);
            } else {
                self.is_written_by_main_thread |= is_written;
            }
        }
    }

    fn choose_storage(&self, may_replicate: bool) -> Storage {
        let is_read_by_team = self.is_read_by_regions
            || self
                .replicable_calls
                .iter()
                .any(|call| !call.is_intrinsic());
        match () {
            _ if self.needs_one_copy => Storage::Shared,
            _ if is_read_by_team && may_replicate && !self.is_written_by_main_thread => {
                Storage::Replicated
            }
            _ if self.is_read_by_regions => Storage::Shared,
            _ => Storage::MainThread,
        }
    }
}

/// Moves the variables that the team shares off the stack, and returns the storage of the rest.
pub fn assign_storage(
    kernel: Kernel,
    analysis: &mut PointerUseAnalysis,
    get_budget: impl FnOnce() -> SharedMemoryBudget,
) -> Result<StorageMap> {
    hoist_constant_allocas(kernel.function);
    // A combined construct's variables are replicated at any size, so that it needs no barrier.
    let has_serial_code = kernel.get_mode().contains(ExecutionMode::GENERIC);
    let mut variables = Vec::new();
    let mut storage = StorageMap::default();
    for alloca in kernel
        .function
        .instructions()
        .into_iter()
        .filter_map(|it| it.as_alloca())
    {
        let mut uses = Uses::default();
        uses.collect(alloca.as_value(), analysis);
        // No thread can tell which copy was written. flang's `simd` assigns such a loop variable.
        if uses.needs_one_copy && analysis.is_write_only(alloca.as_value()) {
            uses.needs_one_copy = false;
        }
        uses.needs_one_copy &= !is_outlined_temporary(alloca);
        uses.needs_one_copy |= alloca.get_size() > Some(MAX_PRIVATE_BYTES);
        let is_too_large = has_serial_code && alloca.get_size() > Some(MAX_REPLICATED_BYTES);
        storage.0.insert(
            alloca,
            uses.choose_storage(is_static(alloca) && !is_too_large),
        );
        variables.push((alloca, uses));
    }
    // A call that only the main thread can make leaves the other copies of what it writes stale.
    while let Some((alloca, uses)) = variables.iter().find(|(alloca, uses)| {
        storage.0[alloca] == Storage::Replicated
            && !uses
                .replicable_calls
                .iter()
                .all(|&call| storage.can_replicate(call))
    }) {
        storage.0.insert(*alloca, uses.choose_storage(false));
    }

    let mut shared: Vec<_> = variables
        .iter()
        .map(|&(alloca, _)| alloca)
        .filter(|it| storage.0[it] == Storage::Shared)
        .collect();
    if !shared.is_empty() {
        shared.sort_by_key(|alloca| alloca.get_size());
        let mut budget = get_budget();
        for alloca in shared {
            storage.0.remove(&alloca);
            let size = alloca.get_size().filter(|_| is_static(alloca));
            match size.and_then(|size| Some((size, budget.allocate(size, alloca.alignment())?))) {
                Some((size, address)) => {
                    Pass::Deglobalize.emit_remark(
                        *alloca,
                        &format!("moved a variable of {size} bytes to shared memory"),
                    );
                    replace_variable(alloca, address)?;
                }
                None => drop(storage.0.insert(move_to_heap(alloca)?, Storage::MainThread)),
            }
        }
    }
    Ok(storage)
}

fn is_static(alloca: Alloca) -> bool {
    alloca.get_size().is_some() && alloca.block() == alloca.function().entry_block()
}

/// flang allocates a construct's variables where the construct begins. Their lifetime ends with
/// it, so one copy serves each iteration of a loop around them.
pub fn hoist_constant_allocas(kernel: Function) {
    let allocas = kernel
        .instructions()
        .into_iter()
        .filter_map(|it| it.as_alloca());
    for alloca in allocas.filter(|it| it.get_size().is_some()).rev() {
        if kernel.entry_block().first_instruction() != *alloca {
            Builder::at_entry(kernel).move_instruction(*alloca);
        }
    }
}

/// Returns the new variable in which the main thread keeps the block's address.
fn move_to_heap(alloca: Alloca) -> Result<Alloca> {
    let kernel = alloca.function();
    let module = kernel.module();
    Pass::Deglobalize.emit_note(NoteKind::HeapVariable, *alloca, "a variable that parallel regions share is on the heap, since it does not fit in shared memory or its size is not constant");
    let pointer_type = module.pointer_type();
    let slot = Builder::at_entry(kernel).build_alloca(pointer_type, 8);
    let reallocate = |builder: &Builder, size: Value| -> Result<Value> {
        let old = builder.build_load(pointer_type, slot.as_value()).as_value();
        let new = build_runtime_call(builder, symbols::REALLOCATE_TEAM_VARIABLE, &[old, size])?
            .as_value();
        builder.build_store(new, slot.as_value());
        Ok(new)
    };
    let code_start = kernel
        .entry_block()
        .instructions()
        .into_iter()
        .find(|it| it.as_alloca().is_none_or(|it| !is_static(it)));
    let code_start = code_start.expect("a block has a terminator");
    Builder::before(code_start).build_store(pointer_type.const_zero(), slot.as_value());
    let builder = Builder::before(if is_static(alloca) {
        code_start
    } else {
        *alloca
    });
    let count = builder.build_integer_cast(alloca.element_count(), module.integer_type(64));
    let size = builder.build_binary(
        Opcode::LLVMMul,
        count,
        module.const_i64(module.get_size(alloca.allocated_type()) as i64),
    );
    let address = reallocate(&builder, size)?;
    replace_variable(alloca, address)?;
    for exit in kernel
        .blocks()
        .into_iter()
        .map(Block::terminator)
        .filter(|it| it.opcode() == Opcode::LLVMRet)
    {
        reallocate(&Builder::before(exit), module.const_i64(0))?;
    }
    Ok(slot)
}
