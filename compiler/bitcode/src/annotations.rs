//! Applies the annotations of the runtime's `arch::annotations`: calls of functions named `mark.*`, which
//! stand for what Rust cannot express.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, bail};
use ompdevice_abi::Vendor;
use ompdevice_ir::{
    AtomicOrdering, AttributePosition, Builder, Call, Function, GLOBAL_SPACE, Instruction,
    MemoryEffects, Module, Opcode, Type,
};

use crate::target::{self, Scope};
use crate::{loops, openmp_opt};

const SYMBOL_PREFIX: &str = "mark.";
/// An inlining bonus that exceeds the cost of any function.
const UNLIMITED_BONUS: i32 = 100_000_000;

/// TBAA types, which do not alias: memory in which a thread need see only its own stores, and the rest.
const THREAD_PRIVATE_MEMORY: &str = "own";
const OTHER_MEMORY: &str = "other";

/// Maps the name of each function with a `member` annotation to its archive member.
pub type MemberAssignments = BTreeMap<String, String>;

/// The annotations that later steps apply.
#[derive(Default)]
pub struct DeferredAnnotations {
    pub member_assignments: MemberAssignments,
    /// The names of the exports whose pointer parameters are frozen after optimization.
    pub frozen_exports: HashSet<String>,
}

/// Applies and removes every annotation.
pub fn apply_annotations(module: Module, vendor: Vendor) -> Result<DeferredAnnotations> {
    flatten_scoped_functions(module)?;
    let mut deferred = DeferredAnnotations::default();
    for (annotation, call) in find_annotations(module) {
        let function = call.function();
        let set_scope = |scope| set_atomic_scope(function, target::get_scope_name(vendor, scope));
        match annotation.split_once('.').unwrap_or((&annotation, "")) {
            ("inline_always", "") => force_inlining(function),
            ("out_of_line", "") => function.add_attribute("noinline"),
            ("inline_after_openmp_opt", "") => openmp_opt::defer_inlining(function),
            ("allocates", "") => declare_allocation(function),
            ("frees", "") => declare_deallocation(function),
            ("inline_callbacks", "") => {
                let callbacks = function.calls().into_iter().filter(|it| it.is_indirect());
                callbacks.for_each(|callback| callback.add_attribute("alwaysinline"));
            }
            ("inline_at_any_size", "") => {
                // AMDGPU otherwise limits the total block count of caller and callee.
                function.add_attribute("inlinehint");
                add_inlining_bonus(call, UNLIMITED_BONUS)?;
            }
            ("end_inline_at_any_size", "") => add_inlining_bonus(call, -UNLIMITED_BONUS)?,
            ("freeze_pointer_parameters", "") => {
                deferred.frozen_exports.insert(function.name());
            }
            ("keep_loops_rolled", "") => loops::disable_unrolling(function),
            ("aligned_barrier", "") => {
                function.set_attribute("llvm.assume", "ompx_aligned_barrier")
            }
            ("opaque_effect", "") => drop(openmp_opt::insert_opaque_effect(*call)),
            ("dummy_aligned_barrier", "") => openmp_opt::insert_dummy_aligned_barrier(*call),
            ("dummy_divergence", "") => drop(openmp_opt::insert_dummy_barrier(*call)),
            ("internal", "") => function.make_internal(),
            ("leaves_own_memory", "") => {
                for instruction in function.instructions() {
                    let is_call = instruction.as_call().is_some_and(|it| !it.is_assembly());
                    if is_call || is_load_or_store(instruction) {
                        set_alias_type(instruction, OTHER_MEMORY);
                    }
                }
                force_inlining(function);
            }
            ("scope", "warp") => set_scope(Scope::Warp),
            ("scope", "team") => set_scope(Scope::Team),
            ("scope", "device") => set_scope(Scope::Device),
            ("scope", kind @ ("unordered" | "own")) => {
                for instruction in function.instructions() {
                    if instruction.is_atomic() {
                        instruction.set_ordering(AtomicOrdering::LLVMAtomicOrderingUnordered);
                    }
                    if kind == "own" && is_load_or_store(instruction) {
                        set_alias_type(instruction, THREAD_PRIVATE_MEMORY);
                    }
                }
                set_scope(Scope::Team);
            }
            ("pairs_by_value", "float") => pass_pairs_by_value(function, module.float_type()),
            ("pairs_by_value", "double") => pass_pairs_by_value(function, module.double_type()),
            ("member", member) => {
                deferred
                    .member_assignments
                    .insert(function.name(), member.to_owned());
            }
            ("opaque_copy", register_class) => {
                convert_to_opaque_copy(call, register_class);
                continue;
            }
            ("global_pointer", "") => {
                let builder = Builder::before(*call);
                let (address, global) = (call.arguments()[0], module.pointer_type_in(GLOBAL_SPACE));
                let pointer = builder.build_cast(Opcode::LLVMIntToPtr, address, global);
                call.replace_uses_with(builder.build_generic_address(pointer));
            }
            ("generic_result", intrinsic) => {
                let builder = Builder::before(*call);
                let result = builder.build_call(module.get_or_declare_intrinsic(intrinsic)?, &[]);
                call.replace_uses_with(builder.build_generic_address(result.as_value()));
            }
            _ => bail!(
                "{} has the unknown annotation {SYMBOL_PREFIX}{annotation}",
                function.name()
            ),
        }
        call.erase();
    }
    for function in module.functions() {
        let name = function.name();
        let is_barrier_intrinsic = name.starts_with("llvm.") && name.contains("bar");
        if is_barrier_intrinsic {
            for call in function.call_sites() {
                set_alias_type(*call, OTHER_MEMORY);
            }
        }
    }
    Ok(deferred)
}

/// Returns the name of each annotation, without its prefix, and its call.
fn find_annotations(module: Module) -> Vec<(String, Call)> {
    let mut annotations = Vec::new();
    for function in module.functions() {
        if let Some(name) = function.name().strip_prefix(SYMBOL_PREFIX) {
            let calls = function.call_sites().into_iter();
            annotations.extend(calls.map(|call| (name.to_owned(), call)));
        }
    }
    annotations
}

/// A scope applies to the atomics in its function, so `core`'s wrappers are inlined into it first.
/// This also inlines every `#[inline(always)]` function, with its annotations.
fn flatten_scoped_functions(module: Module) -> Result<()> {
    let annotations = find_annotations(module).into_iter();
    let scopes = annotations.filter(|(name, _)| name.starts_with("scope."));
    let mut worklist = Vec::from_iter(scopes.map(|(_, call)| call.function()));
    let mut visited = HashSet::new();
    while let Some(caller) = worklist.pop() {
        for callee in caller.calls().into_iter().filter_map(Call::callee) {
            if !callee.is_declaration() && visited.insert(callee) {
                force_inlining(callee);
                worklist.push(callee);
            }
        }
    }
    module.run_portable_passes("always-inline")
}

fn force_inlining(function: Function) {
    function.remove_attribute("noinline");
    function.add_attribute("alwaysinline");
}

/// Raises the inlining threshold of the enclosing function, if the inliner finds `call` reachable.
fn add_inlining_bonus(call: Call, bonus: i32) -> Result<()> {
    let builder = Builder::before(*call);
    let no_op = builder
        .module()
        .get_or_declare_intrinsic("llvm.sideeffect")?;
    builder
        .build_call(no_op, &[])
        .set_attribute("call-threshold-bonus", &bonus.to_string());
    Ok(())
}

fn set_atomic_scope(function: Function, scope_name: &str) {
    let atomics = function
        .instructions()
        .into_iter()
        .filter(|it| it.is_atomic());
    atomics.for_each(|atomic| atomic.set_sync_scope(scope_name));
    force_inlining(function);
}

fn is_load_or_store(instruction: Instruction) -> bool {
    matches!(instruction.opcode(), Opcode::LLVMLoad | Opcode::LLVMStore)
}

/// Gives an access or a call a TBAA type, under a root that no compiler uses.
fn set_alias_type(instruction: Instruction, type_name: &str) {
    let module = instruction.function().module();
    let root = module.create_metadata_node(&[module.create_metadata_string("ompdevice")]);
    let (name, offset) = (
        module.create_metadata_string(type_name),
        module.const_i64(0).to_metadata(),
    );
    let alias_type = module.create_metadata_node(&[name, root, offset]);
    instruction.set_metadata(
        "tbaa",
        module.create_metadata_node(&[alias_type, alias_type, offset]),
    );
}

/// Makes `function` a `malloc` that stays out of line. It does not declare the block uninitialized,
/// because OpenMPOpt would then turn a call in a loop into a growing stack.
fn declare_allocation(function: Function) {
    const ALLOC_KIND: u64 = 1;
    add_allocator_attributes(function, ALLOC_KIND);
    function.add_attribute_at(AttributePosition::Return, "noalias", 0);
}

fn declare_deallocation(function: Function) {
    const FREE_KIND: u64 = 4;
    const CAPTURES_NONE: u64 = 0;
    add_allocator_attributes(function, FREE_KIND);
    function.add_attribute_at(AttributePosition::Parameter(0), "allocptr", 0);
    function.add_attribute_at(AttributePosition::Parameter(0), "captures", CAPTURES_NONE);
}

fn add_allocator_attributes(function: Function, kind: u64) {
    function.add_attribute("noinline");
    function.set_attribute("alloc-family", "ompdevice");
    function.add_attribute_at(AttributePosition::Function, "allockind", kind);
}

/// Makes each parameter a `byval` pair of `element_type`, as clang passes a complex number.
fn pass_pairs_by_value(function: Function, element_type: Type) {
    let pair = function.module().struct_type(&[element_type; 2]);
    for index in 0..function.parameters().len() {
        function.add_type_attribute_at(AttributePosition::Parameter(index), "byval", pair);
    }
}

/// Turns `call` into empty assembly that returns its argument in a register of `register_class`. It
/// is convergent so that the optimizer does not move it.
fn convert_to_opaque_copy(call: Call, register_class: &str) {
    call.set_assembly("", &format!("={register_class},0"));
    for attribute in ["convergent", "nosync", "nounwind", "willreturn"] {
        call.add_attribute(attribute);
    }
    call.set_memory_effects(MemoryEffects::NONE);
}
