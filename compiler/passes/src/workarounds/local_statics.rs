//! Makes the initialization of a C++ function's static variable safe for many threads.
//!
//! For NVIDIA, clang 22 emits a plain flag, so threads run the initializer concurrently. This calls
//! the guard functions, as clang does for AMD. There, the lanes that wait for another lane of their
//! wave do so where the branches rejoin, and this orders their accesses after the initializer.

use ompdevice_abi::Vendor;
use ompdevice_ir::{
    AtomicOrdering, Block, Builder, GENERIC_SPACE, Instruction, Module, Predicate, Store, Value,
    Variable,
};

use crate::Pass;
use crate::clang_loops::find_loads;

const ACQUIRE: &str = "__cxa_guard_acquire";
/// Begins the mangled name of the guard of a local entity.
const GUARD_PREFIX: &str = "_ZGVZ";

pub fn guard_initializers(module: Module, vendor: Vendor) {
    for guard in module.variables() {
        if !guard.name().starts_with(GUARD_PREFIX) {
            continue;
        }
        match vendor {
            Vendor::Nvidia => call_guard_functions(guard),
            Vendor::Amd => order_waiting_lanes(guard),
        };
    }
}

/// The blocks that `if (guard == 0)` leads to: the initializer, and the code after it.
fn find_branch_targets(test: Instruction) -> Option<[Block; 2]> {
    test.block().successors().try_into().ok()
}

fn call_guard_functions(flag: Variable) -> Option<()> {
    let module = flag.module();
    let stores: Vec<Store> = flag
        .users()
        .into_iter()
        .filter_map(Value::as_store)
        .collect();
    let (&[test], &[store]) = (&find_loads(flag.as_value())[..], &stores[..]) else {
        return None;
    };
    let [initializer, continuation] = find_branch_targets(*test)?;
    Pass::Workarounds.emit_remark(*test, "one thread initializes this static variable");
    let mut guard = flag;
    // The flag of an internal variable has one byte, and a guard has eight.
    if flag.is_local() {
        guard = module.add_variable(&flag.name(), module.const_i64(0), GENERIC_SPACE);
        guard.make_internal();
    }
    guard.set_alignment(8);
    let guard = [guard.as_value()];
    test.set_operand(0, guard[0]);
    test.make_atomic(AtomicOrdering::LLVMAtomicOrderingAcquire);
    test.set_sync_scope("device");

    let body = initializer.first_instruction().split_block_before();
    let jump = initializer.terminator();
    let builder = Builder::before(jump);
    let result = builder.build_call_by_name(module.integer_type(32), ACQUIRE, &guard);
    result.add_attribute("convergent");
    let is_first =
        builder.build_compare(Predicate::LLVMIntNE, result.as_value(), module.const_i32(0));
    builder.build_branch(is_first, body, continuation);
    jump.erase();
    Builder::before(*store).build_call_by_name(module.void_type(), "__cxa_guard_release", &guard);
    store.erase();
    Some(())
}

fn order_waiting_lanes(guard: Variable) -> Option<()> {
    let module = guard.module();
    guard.expand_constant_users();
    let casts = guard.users().into_iter();
    let mut loads = casts.chain([guard.as_value()]).flat_map(find_loads);
    let test = *loads.find(|it| it.is_atomic())?;
    let [_, continuation] = find_branch_targets(test)?;
    let join = test.function().append_block();
    for block in continuation.predecessors() {
        if block != test.block() {
            block
                .terminator()
                .replace_operand(continuation.as_value(), join.as_value());
        }
    }
    let builder = Builder::at_end(join);
    builder.build_call_by_name(module.void_type(), "llvm.amdgcn.wave.barrier", &[]);
    builder.build_copy(test).make_volatile();
    builder.build_jump(continuation);
    Some(())
}
