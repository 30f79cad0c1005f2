//! Whether a variable is written, and whether its address can reach another thread.
//!
//! Unlike LLVM's capture tracking, this follows an address that is stored in a local variable. That
//! is how unoptimized code passes parameters, flang passes a loop's variables, and a lambda captures.

use std::collections::{HashMap, HashSet};

use bitflags::bitflags;
use ompdevice_abi::attributes;
use ompdevice_abi::symbols::{self, LoopEntry};
use ompdevice_ir::{Call, Instruction, Opcode, Value};

use super::kernel_info::{get_original_name, has_known_body};
use super::regions::Region;

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct PointerUses: u8 {
        const WRITTEN = 1;
        /// The address goes where it cannot be followed, or to an atomic operation, which does not
        /// work on a thread's stack.
        const CAPTURED = 1 << 1;
        const RETURNED = 1 << 2;
        /// Only [`PointerUseAnalysis::is_write_only`] reports this.
        const READ = 1 << 3;
        const UNKNOWN = Self::WRITTEN.bits() | Self::CAPTURED.bits() | Self::RETURNED.bits() | Self::READ.bits();
        /// The address is stored outside the function's locals, or given to `copyprivate`. Only
        /// [`PointerUseAnalysis::for_publication`] looks for this.
        const PUBLISHED = 1 << 4;
    }
}

/// How to get from a pointer to the variable: the byte offset of each load in turn, where `None` is
/// any offset. It is empty for a pointer into the variable itself.
type AccessPath = Vec<Option<i64>>;

const MAX_PATH_LENGTH: usize = 3;
const MAX_CALL_DEPTH: usize = 64;
const POINTER_BYTES: i64 = 8;

#[derive(Default)]
pub struct PointerUseAnalysis {
    /// By parameter.
    summaries: HashMap<(Value, AccessPath), PointerUses>,
    call_depth: usize,
    finds_publication: bool,
}

/// The pointers that are still to be followed in one function, and the uses found so far.
struct Walk {
    pending: Vec<(Value, AccessPath)>,
    uses: PointerUses,
}

impl PointerUseAnalysis {
    /// An analysis that continues after it has found a capture.
    pub fn for_publication() -> Self {
        Self {
            finds_publication: true,
            ..Self::default()
        }
    }

    /// All uses of a variable. A region that workers may run captures its arguments.
    pub fn analyze_variable(&mut self, address: Value) -> PointerUses {
        self.follow(address, AccessPath::new()) - PointerUses::READ
    }

    pub fn is_write_only(&mut self, address: Value) -> bool {
        self.follow(address, AccessPath::new()) == PointerUses::WRITTEN
    }

    /// What the function that `call` runs does with the pointer that is its argument `index`.
    pub fn analyze_argument(&mut self, call: Call, index: usize) -> PointerUses {
        self.summarize_call(call, index, &AccessPath::new()) - PointerUses::READ
    }

    fn follow(&mut self, root: Value, path: AccessPath) -> PointerUses {
        let mut walk = Walk {
            pending: vec![(root, path)],
            uses: PointerUses::empty(),
        };
        let mut visited = HashSet::new();
        while let Some((pointer, path)) = walk.pending.pop() {
            if walk.uses.contains(PointerUses::CAPTURED) && !self.finds_publication {
                return PointerUses::UNKNOWN;
            }
            if visited.insert((pointer, path.clone())) {
                for user in pointer.user_instructions() {
                    self.visit_user(&mut walk, user, pointer, &path);
                }
            }
        }
        walk.uses
    }

    fn visit_user(
        &mut self,
        walk: &mut Walk,
        user: Instruction,
        pointer: Value,
        path: &AccessPath,
    ) {
        let result = user.as_value();
        match user.opcode() {
            Opcode::LLVMAddrSpaceCast | Opcode::LLVMBitCast | Opcode::LLVMFreeze => {
                walk.pending.push((result, path.clone()))
            }
            Opcode::LLVMGetElementPtr => walk
                .pending
                .push((result, shift_path(path, user.get_constant_offset()))),
            Opcode::LLVMPHI | Opcode::LLVMSelect => {
                walk.pending.push((result, shift_path(path, None)))
            }
            Opcode::LLVMICmp => {}
            Opcode::LLVMRet => walk.uses |= PointerUses::RETURNED,
            Opcode::LLVMLoad if user.is_plain_access() || !path.is_empty() => {
                walk.visit_load(user, path)
            }
            Opcode::LLVMStore if user.is_plain_access() => {
                let [value, address] = user.operands()[..] else {
                    unreachable!("a store has two operands");
                };
                if value == pointer {
                    walk.follow_container(address, Some(0), path);
                }
                if address == pointer && path.is_empty() {
                    walk.uses |= PointerUses::WRITTEN;
                }
            }
            _ => match user.as_call() {
                Some(call) => self.visit_call(walk, call, pointer, path),
                None if is_stored_by(user, pointer) => {
                    walk.uses |= PointerUses::CAPTURED | PointerUses::PUBLISHED
                }
                None => walk.uses |= PointerUses::CAPTURED,
            },
        }
    }

    fn visit_call(&mut self, walk: &mut Walk, call: Call, pointer: Value, path: &AccessPath) {
        let arguments = call.arguments();
        if Region::from_call(call).is_some_and(Region::has_wrapper)
            || !arguments.contains(&pointer) && !call.is_intrinsic()
        {
            walk.uses |= PointerUses::CAPTURED;
            return;
        }
        for index in (0..arguments.len()).filter(|&index| arguments[index] == pointer) {
            if index == 1 && !path.is_empty() && is_memory_copy(call) {
                walk.follow_container(arguments[0], path[0], &path[1..]);
                continue;
            }
            let uses = self.summarize_call(call, index, path);
            walk.uses |= uses - PointerUses::RETURNED;
            if uses.contains(PointerUses::RETURNED) {
                // The result may be any pointer on the path.
                let suffixes = (0..=path.len()).map(|start| vec![None; path.len() - start]);
                walk.pending
                    .extend(suffixes.map(|suffix| (call.as_value(), suffix)));
            }
        }
    }

    fn summarize_call(&mut self, call: Call, index: usize, path: &AccessPath) -> PointerUses {
        let name = get_original_name(&call.callee_name()).to_owned();
        let if_direct = |uses| {
            if path.is_empty() {
                uses
            } else {
                PointerUses::empty()
            }
        };
        if name == symbols::FREE_SHARED || name.starts_with("llvm.lifetime.") {
            return PointerUses::empty();
        }
        if name.starts_with("llvm.ptrmask.") {
            return PointerUses::RETURNED;
        }
        if name == "__kmpc_copyprivate" {
            return PointerUses::all();
        }
        if name.starts_with("llvm.mem") {
            return if_direct(if index == 0 {
                PointerUses::WRITTEN
            } else {
                PointerUses::READ
            });
        }
        // These copy the values of the variables in their lists between threads, and no address.
        if [
            symbols::PARALLEL_REDUCE,
            symbols::TEAMS_REDUCE,
            symbols::REDUCE_TEAM_TOTALS,
        ]
        .contains(&&name[..])
        {
            return PointerUses::READ | PointerUses::WRITTEN;
        }
        let parameter = match LoopEntry::parse(&name) {
            Some((LoopEntry::ForStaticInit | LoopEntry::DistributeStaticInit, _)) => {
                return if_direct(PointerUses::READ | PointerUses::WRITTEN);
            }
            Some(_) if index == 2 => (call.arguments()[1].as_function())
                .filter(|&body| has_known_body(body))
                .and_then(|body| body.parameters().get(1).copied()),
            _ if call.is_by_value_argument(index) && path.is_empty() => {
                return PointerUses::READ;
            }
            _ => (call.get_matching_callee())
                .filter(|&callee| {
                    has_known_body(callee) && !callee.has_attribute(attributes::RUNTIME)
                })
                .and_then(|callee| callee.parameters().get(index).copied()),
        };
        match parameter {
            Some(parameter) => self.summarize_parameter(parameter, path),
            None if !path.is_empty() || call.may_capture_argument(index) => PointerUses::UNKNOWN,
            None if call.may_write_argument(index) => PointerUses::READ | PointerUses::WRITTEN,
            None => PointerUses::READ,
        }
    }

    fn summarize_parameter(&mut self, parameter: Value, path: &AccessPath) -> PointerUses {
        let key = (parameter, path.clone());
        if let Some(&uses) = self.summaries.get(&key) {
            return uses;
        }
        if self.call_depth == MAX_CALL_DEPTH {
            return PointerUses::UNKNOWN;
        }
        // A recursive call finds this, and so assumes the worst.
        self.summaries.insert(key.clone(), PointerUses::UNKNOWN);
        self.call_depth += 1;
        let uses = self.follow(parameter, path.clone());
        self.call_depth -= 1;
        self.summaries.insert(key, uses);
        uses
    }
}

impl Walk {
    fn visit_load(&mut self, load: Instruction, path: &AccessPath) {
        let Some((offset, rest)) = path.split_first() else {
            self.uses |= PointerUses::READ;
            return;
        };
        let loaded_type = load.get_type();
        let size = load.function().module().get_size(loaded_type) as i64;
        if offset.is_some_and(|offset| offset <= -POINTER_BYTES || offset >= size) {
            return;
        }
        if loaded_type.is_pointer() {
            self.pending.push((load.as_value(), rest.to_vec()));
        } else {
            self.uses |= PointerUses::CAPTURED;
        }
    }

    /// Follows the local variable that holds, `offset` bytes after `address`, a pointer with `path`.
    fn follow_container(
        &mut self,
        mut address: Value,
        mut offset: Option<i64>,
        path: &[Option<i64>],
    ) {
        while let Some(instruction) = address.as_instruction() {
            match instruction.opcode() {
                Opcode::LLVMAddrSpaceCast => {}
                Opcode::LLVMGetElementPtr => {
                    offset = offset
                        .zip(instruction.get_constant_offset())
                        .map(|(a, b)| a.wrapping_add(b))
                }
                _ => break,
            }
            address = instruction.operands()[0];
        }
        let is_local = address.as_alloca().is_some()
            || address
                .as_call()
                .is_some_and(|it| get_original_name(&it.callee_name()) == symbols::ALLOC_SHARED);
        if is_local && path.len() < MAX_PATH_LENGTH {
            self.pending.push((address, [&[offset], path].concat()));
        } else if is_local || is_task_memory(address) {
            self.uses |= PointerUses::CAPTURED;
        } else {
            self.uses |= PointerUses::CAPTURED | PointerUses::PUBLISHED;
        }
    }
}

/// Whether `user` is a volatile or atomic store of `pointer`, or converts it for a store.
fn is_stored_by(user: Instruction, pointer: Value) -> bool {
    match user.opcode() {
        Opcode::LLVMPtrToInt | Opcode::LLVMPtrToAddr => {
            (user.users().iter()).any(|it| it.as_store().is_some())
        }
        Opcode::LLVMStore => user.operands()[0] == pointer,
        _ => false,
    }
}

/// A task's record or its shared variables' addresses. Only the task's creator runs it.
fn is_task_memory(address: Value) -> bool {
    let record = address
        .as_load()
        .map_or(address, |it| it.address().get_underlying_object());
    (record.as_call()).is_some_and(|it| it.callee_name() == "__kmpc_omp_task_alloc")
}

/// The path from a pointer that is `distance` bytes further on.
fn shift_path(path: &AccessPath, distance: Option<i64>) -> AccessPath {
    const MAX_OFFSET: i64 = 1 << 12;
    let mut path = path.clone();
    if let Some(offset) = path.first_mut() {
        // The bound ends the walk of a loop that advances a pointer in memory.
        *offset = (offset
            .zip(distance)
            .map(|(offset, distance)| offset.wrapping_sub(distance)))
        .filter(|offset| (-MAX_OFFSET..MAX_OFFSET).contains(offset));
    }
    path
}

pub fn is_memory_copy(call: Call) -> bool {
    let name = call.callee_name();
    name.starts_with("llvm.memcpy.") || name.starts_with("llvm.memmove.")
}
