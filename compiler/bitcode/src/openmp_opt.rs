//! The steps that exist only because OpenMPOpt would otherwise miscompile the runtime, or bloat it,
//! in a build without the plugin.

use anyhow::Result;
use ompdevice_abi::attributes;
use ompdevice_ir::{
    AttributePosition, Builder, Call, Function, Instruction, MemoryEffects, Module, Opcode,
    Predicate, SHARED_SPACE,
};

/// Calls parallel regions. It keeps its name, by which OpenMPOpt removes its `noinline`.
pub const REGION_CALLER: &str = "__kmpc_invoke";

/// Keeps the calls of `function` until OpenMPOpt or the passes have recognized them.
pub fn defer_inlining(function: Function) {
    function.add_attribute("noinline");
    function.add_attribute(attributes::OPENMP_OPT_WORKAROUND);
}

/// Inserts a no-op that OpenMPOpt must assume to access any memory. The passes remove it.
pub fn insert_opaque_effect(insertion_point: Instruction) -> Call {
    let effect = Builder::before(insertion_point).build_volatile_assembly("");
    effect.add_attribute("nounwind");
    effect.set_attribute("llvm.assume", "ompx_no_call_asm");
    effect.add_attribute(attributes::OPENMP_OPT_WORKAROUND);
    effect
}

/// Inserts a no-op that OpenMPOpt treats as an unaligned barrier.
pub fn insert_dummy_barrier(insertion_point: Instruction) -> Call {
    let barrier = insert_opaque_effect(insertion_point);
    barrier.add_attribute("convergent");
    barrier.set_memory_effects(MemoryEffects::INACCESSIBLE_READ_WRITE);
    barrier
}

/// Inserts a no-op that OpenMPOpt treats as an aligned barrier.
pub fn insert_dummy_aligned_barrier(insertion_point: Instruction) {
    insert_dummy_barrier(insertion_point)
        .set_attribute("llvm.assume", "ompx_no_call_asm,ompx_aligned_barrier");
}

/// Rust tests a reference in an `Option` for null. LLVM cannot prove that a shared variable's generic
/// address is not null, and OpenMPOpt does not analyze a variable whose address is compared.
pub fn fold_null_tests_of_shared_variables(module: Module) -> Result<()> {
    let generic_null = module.pointer_type().const_zero();
    let null = generic_null.cast_constant_pointer(module.pointer_type_in(SHARED_SPACE));
    let variables = module.variables().into_iter();
    let shared_variables = variables.filter(|it| it.address_space() == SHARED_SPACE);
    for test in shared_variables.flat_map(|it| it.user_instructions()) {
        let result = match test.predicate() {
            Some(Predicate::LLVMIntEQ) => false,
            Some(Predicate::LLVMIntNE) => true,
            _ => continue,
        };
        if test.operands()[1] == null {
            test.replace_uses_with(test.get_type().const_integer(-i64::from(result)));
        }
    }
    module.run_portable_passes("function(instsimplify,simplifycfg,adce)")
}

/// OpenMPOpt runs before the inliner, and turns an indirect call into a direct call of each function
/// that any caller passes. An entry point would then contain every reduction or task of the program.
/// OpenMPOpt does not look through a `freeze`, which a later pass removes.
///
/// Parallel regions do need those direct calls: nothing else before the inliner casts their arguments.
pub fn freeze_callbacks(module: Module) {
    let functions = module.functions().into_iter();
    let functions = functions.filter(|function| function.name() != REGION_CALLER);
    for call in functions.flat_map(Function::calls) {
        if call.is_indirect() && call.has_attribute("alwaysinline") {
            let frozen = Builder::before(*call).build_freeze(call.called_value());
            call.set_called_value(frozen.as_value());
        }
    }
}

/// Has `function` use its pointer parameters only through a `freeze`. OpenMPOpt can otherwise miss
/// that a store in one call reaches a load in the next.
pub fn freeze_pointer_parameters(function: Function) {
    let builder = Builder::at_entry(function);
    for parameter in function.parameters() {
        if parameter.get_type().is_pointer() {
            let frozen = builder.build_freeze(parameter);
            parameter.replace_uses_with(frozen.as_value());
            frozen.set_operand(0, parameter);
        }
    }
}

/// Removes `noundef` from frozen parameters, because with it any pass deletes the `freeze`.
pub fn preserve_parameter_freezes(module: Module) {
    for (function, position) in list_frozen_parameters(module) {
        function.remove_attribute_at(position, "noundef");
    }
}

/// Adds `noundef` to frozen parameters, for a pipeline in which OpenMPOpt is the first pass.
pub fn allow_removing_parameter_freezes(module: Module) {
    for (function, position) in list_frozen_parameters(module) {
        function.add_attribute_at(position, "noundef", 0);
    }
}

fn list_frozen_parameters(module: Module) -> Vec<(Function, AttributePosition)> {
    let mut frozen_parameters = Vec::new();
    for function in module.defined_functions() {
        for (index, parameter) in function.parameters().into_iter().enumerate() {
            let users = parameter.user_instructions();
            if users.iter().any(|user| user.opcode() == Opcode::LLVMFreeze) {
                frozen_parameters.push((function, AttributePosition::Parameter(index)));
            }
        }
    }
    frozen_parameters
}

/// OpenMPOpt converts a generic kernel to SPMD mode by guarding each store in the functions that it
/// does not know by name, which would break a lock or a warp's shared atomic. It does not convert a
/// kernel that reaches volatile assembly.
pub fn prevent_spmd_conversion(module: Module, is_known_to_openmp_opt: impl Fn(&str) -> bool) {
    for function in module.defined_functions() {
        if !function.is_local()
            && !is_known_to_openmp_opt(&function.name())
            && function.get_memory_effects().may_write()
        {
            insert_opaque_effect(function.entry_block().first_instruction());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_support::{assert_contains, transform};

    const EMPTY_FUNCTION: &str = "define void @f() { ret void }";

    fn get_first_instruction(module: Module) -> Instruction {
        module.functions()[0].instructions()[0]
    }

    #[test]
    fn deferred_inlining_is_marked_as_workaround() {
        let actual = transform(EMPTY_FUNCTION, |module| {
            defer_inlining(module.functions()[0])
        });
        assert_contains(&actual, r#"{ noinline "ompdevice-openmp-opt-workaround" }"#);
    }

    #[test]
    fn opaque_effect_survives_optimization() {
        let actual = transform(EMPTY_FUNCTION, |module| {
            insert_opaque_effect(get_first_instruction(module));
            module
                .run_portable_passes("function(instcombine,adce)")
                .unwrap();
        });
        assert_contains(&actual, r#"call void asm sideeffect "", ""()"#);
        assert_contains(
            &actual,
            r#"{ nounwind "llvm.assume"="ompx_no_call_asm" "ompdevice-openmp-opt-workaround" }"#,
        );
    }

    #[test]
    fn dummy_barriers_differ_only_in_alignment() {
        let unaligned = transform(EMPTY_FUNCTION, |module| {
            insert_dummy_barrier(get_first_instruction(module));
        });
        let aligned = transform(EMPTY_FUNCTION, |module| {
            insert_dummy_aligned_barrier(get_first_instruction(module))
        });
        assert_contains(
            &unaligned,
            "convergent nounwind memory(inaccessiblemem: readwrite)",
        );
        assert_contains(&aligned, ",ompx_aligned_barrier");
        assert_eq!(aligned.replace(",ompx_aligned_barrier", ""), unaligned);
    }

    #[test]
    fn folds_only_comparisons_with_generic_null() {
        const GENERIC_NULL: &str = "addrspacecast (ptr null to ptr addrspace(3))";
        for (predicate, operand, expected) in [
            ("eq", GENERIC_NULL, "ret i1 false"),
            ("ne", GENERIC_NULL, "ret i1 true"),
            ("eq", "%other", "ret i1 %result"),
        ] {
            let text = format!(
                "@state = internal addrspace(3) global i32 undef
                define i1 @f(ptr addrspace(3) %other) {{
                  %result = icmp {predicate} ptr addrspace(3) @state, {operand}
                  ret i1 %result
                }}"
            );
            let actual = transform(&text, |module| {
                fold_null_tests_of_shared_variables(module).unwrap()
            });
            assert_contains(&actual, expected);
        }
    }

    #[test]
    fn freezes_only_inlined_callbacks_outside_region_caller() {
        let text = "
            define void @reduce(ptr %inlined, ptr %outlined) {
              call void %inlined() alwaysinline
              call void %outlined()
              ret void
            }
            define void @__kmpc_invoke(ptr %region) {
              call void %region() alwaysinline
              ret void
            }";
        let actual = transform(text, freeze_callbacks);
        assert_contains(&actual, "%1 = freeze ptr %inlined\n  call void %1()");
        assert_eq!(actual.matches("freeze").count(), 1);
    }

    #[test]
    fn frozen_parameter_survives_until_removal_is_allowed() {
        let text = "
            define void @f(ptr noundef %address, i32 noundef %value) {
              store i32 %value, ptr %address
              ret void
            }";
        let simplify_after = |set_attributes: fn(Module)| {
            transform(text, |module| {
                freeze_pointer_parameters(module.functions()[0]);
                preserve_parameter_freezes(module);
                set_attributes(module);
                module
                    .run_portable_passes("function(instsimplify)")
                    .unwrap();
            })
        };
        assert_contains(
            &simplify_after(|_| {}),
            "%1 = freeze ptr %address\n  store i32 %value, ptr %1",
        );
        assert_contains(
            &simplify_after(allow_removing_parameter_freezes),
            "store i32 %value, ptr %address",
        );
    }

    #[test]
    fn prevents_spmd_conversion_only_in_unknown_exports_that_write() {
        let text = "
            define void @known() { ret void }
            define void @reader() memory(read) { ret void }
            define internal void @local() { ret void }
            define void @writer() { ret void }";
        let actual = transform(text, |module| {
            prevent_spmd_conversion(module, |name| name == "known")
        });
        assert_contains(&actual, "@writer() {\n  call void asm sideeffect");
        assert_eq!(actual.matches("sideeffect").count(), 1);
    }
}
