//! Estimates each function's use of the stack, and has the code compare its depth with the stack's
//! size wherever that depth has no static bound.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::mem::offset_of;

use anyhow::Result;
use ompdevice_abi::Vendor;
use ompdevice_abi::services::{self, StackGuard};
use ompdevice_ir::{
    Builder, Call, Function, GLOBAL_SPACE, Instruction, Linkage, Module, Opcode, Predicate, Value,
    Variable, Visibility,
};

use super::FREE_BYTES_PLACEHOLDER;
use crate::call_graph::CallGraph;
use crate::lowering::kernel_info::{Scope, is_unknown_code};
use crate::{Options, Pass};

/// What a check keeps free for errors in the estimates, and for the driver's functions.
const SAFETY_BYTES: u64 = 256;
/// What a variable of run-time size leaves free for recursion, which cannot fall back to the heap.
const RECURSION_BYTES: u64 = 4 << 10;
/// Neither vendor allows a larger stack, and sums of this size cannot overflow an `i32`.
const MAX_STACK_BYTES: u64 = 512 << 10;

pub fn size_stacks(
    module: Module,
    vendor: Vendor,
    scope: Scope,
    level: u32,
    options: &Options,
) -> Result<()> {
    options.run(Pass::SizeStacks, module, || {
        add_limits(module, vendor, scope, level);
        Ok(())
    })
}

/// What a call into a component of the call graph does to the stack.
#[derive(Clone, Copy)]
struct Summary {
    /// The most that it adds before a check.
    bytes: u64,
    /// Whether the code generator can compute that.
    is_bounded: bool,
    may_recurse: bool,
}

fn add_limits(module: Module, vendor: Vendor, scope: Scope, level: u32) {
    let graph = CallGraph::new(module);
    let placeholder = module.find_variable(FREE_BYTES_PLACEHOLDER);
    let queries = placeholder.map_or(Vec::new(), |it| it.user_instructions());
    let mut summaries: Vec<Summary> = Vec::new();
    // Each check's position, and the bytes that the calls after it need before the next check.
    let (mut recursion_checks, mut query_margins) = (Vec::new(), Vec::new());
    let mut fixed_bytes = None;
    for component in graph.list_components() {
        let functions = &component.functions;
        let callees = component.callees.iter().map(|&index| summaries[index]);
        let callee_bytes = callees.clone().map(|it| it.bytes).max().unwrap_or(0);
        let frames = functions.iter().map(|&it| estimate_frame_size(it, level));
        // Each function of a cycle has a check, so only one more of its frames can precede the next.
        let bytes = (frames.max().unwrap_or(0) + callee_bytes).min(MAX_STACK_BYTES);
        let margin = if component.is_recursive {
            bytes
        } else {
            callee_bytes
        };
        let is_bounded = !component.is_recursive
            && callees.clone().all(|it| it.is_bounded)
            && functions
                .first()
                .is_some_and(|&it| !has_dynamic_variable(it));
        let may_recurse = component.is_recursive || callees.clone().any(|it| it.may_recurse);
        let query_margin = margin + if may_recurse { RECURSION_BYTES } else { 0 };
        summaries.push(Summary {
            bytes,
            is_bounded,
            may_recurse,
        });
        for &function in functions {
            if component.is_recursive {
                recursion_checks.push((function, margin));
            }
            let own_queries = queries.iter().filter(|it| it.function() == function);
            query_margins.extend(own_queries.map(|&query| (query, query_margin)));
            let is_entry =
                function.has_attribute("kernel") || scope == Scope::TranslationUnit && may_recurse;
            if !is_bounded && is_entry {
                fixed_bytes = fixed_bytes.max(Some(bytes));
            }
        }
    }
    let mut checked = Vec::from_iter(recursion_checks.iter().map(|it| it.0));
    checked.extend(queries.iter().map(|it| it.function()));
    if scope == Scope::TranslationUnit {
        // Another translation unit's functions may have checks.
        checked.extend(list_external_callers(module));
    } else if fixed_bytes.is_none() {
        return;
    }
    if let Some(bytes) = fixed_bytes {
        let mut name = services::FIXED_STACK_BYTES.to_owned();
        if scope == Scope::TranslationUnit {
            let hasher = BuildHasherDefault::<DefaultHasher>::default();
            name += &format!("_{:016x}", hasher.hash_one(module.get_source_path()));
        }
        export_variable(module, &name, module.const_i32(bytes as i32)).make_read_only();
    }
    if checked.is_empty() {
        return;
    }
    let gauge = StackGauge::new(module, vendor, scope);
    for (function, margin) in recursion_checks {
        gauge.check_at_entry(function, margin);
    }
    for (query, margin) in query_margins {
        let (builder, zero) = (Builder::before(query), module.const_i32(0));
        let free_bytes = gauge.build_free_bytes(&builder, margin);
        let is_exhausted = builder.build_compare(Predicate::LLVMIntSLT, free_bytes, zero);
        query.replace_with(builder.build_select(is_exhausted, zero, free_bytes));
    }
    let callers = graph.find_transitive_callers(&checked);
    for kernel in module.defined_functions() {
        if kernel.has_attribute("kernel") && callers.contains(&kernel) {
            gauge.record_origin(kernel, estimate_frame_size(kernel, level));
        }
    }
}

/// The functions that call another translation unit, or may do so through a pointer.
fn list_external_callers(module: Module) -> Vec<Function> {
    let is_external = |call: Call| call.is_indirect() || call.callee().is_some_and(is_unknown_code);
    let mut functions = module.defined_functions();
    functions.retain(|it| it.calls().into_iter().any(is_external));
    functions
}

fn has_dynamic_variable(function: Function) -> bool {
    let mut allocas = function
        .instructions()
        .into_iter()
        .filter_map(|it| it.as_alloca());
    allocas.any(|it| it.get_size().is_none() || it.block() != function.entry_block())
}

/// Only the code generator knows the registers that it saves and spills, so they are estimated from
/// the function's length.
fn estimate_frame_size(function: Function, level: u32) -> u64 {
    let instructions = function.instructions();
    let allocas = instructions.iter().filter_map(|it| it.as_alloca());
    let variable_bytes: u64 = allocas
        .filter_map(|it| Some(it.get_size()?.next_multiple_of(8)))
        .sum();
    let max_spill_bytes = if level == 0 || function.has_attribute("optnone") {
        2048
    } else {
        384
    };
    (variable_bytes + (64 + 4 * instructions.len() as u64).min(max_spill_bytes))
        .min(MAX_STACK_BYTES)
}

fn export_variable(module: Module, name: &str, initializer: Value) -> Variable {
    let variable = module.add_variable(name, initializer, GLOBAL_SPACE);
    variable.set_linkage(Linkage::LLVMWeakAnyLinkage);
    variable.set_visibility(Visibility::LLVMProtectedVisibility);
    variable.set_alignment(8);
    variable
}

/// Builds the code that measures a thread's stack.
struct StackGauge {
    module: Module,
    /// Whether the kernel may have been compiled without the passes, and so record no origin.
    may_lack_origin: bool,
    /// NVIDIA's stack starts at an unspecified address, so each team records the stack pointer at
    /// the kernel's entry, and the size of the kernel's frame. AMD's starts at zero.
    origin: Option<Variable>,
}

impl StackGauge {
    /// Follows the origin in shared memory, if that may be missing.
    const ORIGIN_TAG: i32 = 0x5354_4B4F;

    fn new(module: Module, vendor: Vendor, scope: Scope) -> Self {
        let may_lack_origin = scope == Scope::TranslationUnit;
        let add_origin = || {
            let origin_type = module.bytes_type(if may_lack_origin { 12 } else { 8 });
            let origin = module.add_shared_variable("__ompdevice_stack_origin", origin_type, 4);
            if may_lack_origin {
                origin.set_linkage(Linkage::LLVMWeakAnyLinkage);
            }
            origin
        };
        Self {
            module,
            may_lack_origin,
            origin: (vendor == Vendor::Nvidia).then(add_origin),
        }
    }

    /// The host serves an image that has this variable, so only a check adds it.
    fn get_guard(&self) -> Value {
        let guard_type = self.module.bytes_type(size_of::<StackGuard<u32>>() as u64);
        (self.module.find_variable(services::STACK_GUARD))
            .unwrap_or_else(|| {
                export_variable(self.module, services::STACK_GUARD, guard_type.const_zero())
            })
            .as_value()
    }

    fn build_stack_pointer(&self, builder: &Builder) -> Value {
        const AMD_PRIVATE_SPACE: u32 = 5;
        let module = builder.module();
        let space = if self.origin.is_some() {
            0
        } else {
            AMD_PRIVATE_SPACE
        };
        let name = format!("llvm.stacksave.p{space}");
        let pointer = builder.build_call_by_name(module.pointer_type_in(space), &name, &[]);
        builder.build_pointer_cast(pointer.as_value(), module.integer_type(32))
    }

    /// All threads store the same values, since each has its own stack at the same addresses.
    fn record_origin(&self, kernel: Function, frame_bytes: u64) {
        let Some(origin) = self.origin else { return };
        let builder = Builder::at_entry(kernel);
        let frame_bytes = kernel.module().const_i32(frame_bytes as i32);
        let tag = self
            .may_lack_origin
            .then(|| (8, self.module.const_i32(Self::ORIGIN_TAG)));
        let fields = [(0, self.build_stack_pointer(&builder)), (4, frame_bytes)];
        for (offset, value) in fields.into_iter().chain(tag) {
            let address = builder.build_byte_offset(origin.as_value(), offset);
            builder.build_store(value, address).make_volatile();
        }
    }

    /// Returns a negative number if fewer than `margin` bytes are free, or the size is unknown.
    fn build_free_bytes(&self, builder: &Builder, margin: u64) -> Value {
        let (module, word) = (builder.module(), builder.module().integer_type(32));
        let subtract = |left, right| builder.build_binary(Opcode::LLVMSub, left, right);
        let mut depth = self.build_stack_pointer(builder);
        if let Some(origin) = self.origin {
            let load_field = |offset| {
                let load =
                    builder.build_load(word, builder.build_byte_offset(origin.as_value(), offset));
                load.make_volatile();
                load.as_value()
            };
            let [start, frame_bytes] = [0, 4].map(load_field);
            // PTX does not say in which direction the stack grows.
            let arguments = [subtract(depth, start), module.integer_type(1).const_zero()];
            let distance = builder.build_call_by_name(word, "llvm.abs.i32", &arguments);
            depth = builder.build_binary(Opcode::LLVMAdd, distance.as_value(), frame_bytes);
            if self.may_lack_origin {
                let tag = module.const_i32(Self::ORIGIN_TAG);
                let has_origin = builder.build_compare(Predicate::LLVMIntEQ, load_field(8), tag);
                depth = builder.build_select(has_origin, depth, word.const_zero());
            }
        }
        let offset = offset_of!(StackGuard<u32>, stack_bytes) as u64;
        let size = builder.build_load(word, builder.build_byte_offset(self.get_guard(), offset));
        let margin = module.const_i32((margin + SAFETY_BYTES) as i32);
        let free_bytes = subtract(subtract(size.as_value(), margin), depth);
        // A constructor runs before the host library sets the size, and has no origin either.
        let is_unknown =
            builder.build_compare(Predicate::LLVMIntEQ, size.as_value(), word.const_zero());
        builder.build_select(is_unknown, module.const_i32(-1), free_bytes)
    }

    /// The report makes no call, since little stack is left for one.
    fn check_at_entry(&self, function: Function, margin: u64) {
        let module = function.module();
        let body = hoist_allocas_and_find_body(function);
        Pass::SizeStacks.emit_remark(
            body,
            "a function that may be recursive checks the stack's depth",
        );
        let (entry, continuation) = (function.entry_block(), body.split_block_before());
        let (exhausted, report) = (function.append_block(), function.append_block());
        entry.terminator().erase();
        let (builder, zero) = (Builder::at_end(entry), module.const_i32(0));
        let free_bytes = self.build_free_bytes(&builder, margin);
        let is_exhausted = builder.build_compare(Predicate::LLVMIntSLT, free_bytes, zero);
        builder.build_branch(is_exhausted, exhausted, continuation);

        // The flag's address is null if the size is unknown.
        builder.move_to_end(exhausted);
        let offset = offset_of!(StackGuard<u32>, overflow_flag) as u64;
        let address = builder.build_byte_offset(self.get_guard(), offset);
        let flag = builder
            .build_load(module.pointer_type_in(GLOBAL_SPACE), address)
            .as_value();
        let has_flag =
            builder.build_compare(Predicate::LLVMIntNE, flag, flag.get_type().const_zero());
        builder.build_branch(has_flag, report, continuation);

        // The host never clears the flag. The loop has an exit only to keep the control flow simple.
        builder.move_to_end(report);
        builder
            .build_store(module.const_i32(1), flag)
            .make_volatile();
        let state = builder.build_load(zero.get_type(), flag);
        state.make_volatile();
        let is_set = builder.build_compare(Predicate::LLVMIntNE, state.as_value(), zero);
        builder.build_branch(is_set, report, continuation);
    }
}

/// Returns the instruction that follows the entry block's variables, once all are at its start.
fn hoist_allocas_and_find_body(function: Function) -> Instruction {
    let is_variable = |it: &Instruction| it.as_alloca().is_some_and(|it| it.get_size().is_some());
    let instructions = function.entry_block().instructions().into_iter();
    let mut rest = instructions.skip_while(is_variable);
    let body = rest.next().expect("a block has a terminator");
    let builder = Builder::before(body);
    rest.filter(is_variable)
        .for_each(|it| builder.move_instruction(it));
    body
}
