//! Lets the AMDGPU back end select single instructions for the runtime's atomics.

use ompdevice_ir::{AtomicOperation, Function, Module};

/// Declares that the runtime's `atomicrmw` instructions access the device's own memory. PCIe has only
/// addition, exchange and compare-and-swap, so the back end otherwise expands each other operation
/// to a compare-and-swap loop.
///
/// Those three stay unannotated. They are all that the runtime applies to a program's memory, such as
/// an `omp_lock_t`, which may be on the host or on a peer. It applies the others, at device scope or
/// narrower, only to its own variables and heap. The system scope is for memory that the host shares.
pub fn declare_device_local_atomics(module: Module) {
    use AtomicOperation::{LLVMAtomicRMWBinOpAdd as Add, LLVMAtomicRMWBinOpXchg as Exchange};
    let empty_node = module.create_metadata_node(&[]);
    for instruction in module
        .functions()
        .into_iter()
        .flat_map(Function::instructions)
    {
        let operation = instruction.atomic_operation();
        if operation.is_some_and(|it| !matches!(it, Add | Exchange))
            && !instruction.has_system_scope()
        {
            instruction.set_metadata("amdgpu.no.remote.memory", empty_node);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_support::transform;

    #[test]
    fn annotates_only_non_pcie_operations_below_system_scope() {
        for (operation, scope, expected) in [
            ("or", "agent", true),
            ("sub", "workgroup", true),
            ("or", "", false),
            ("add", "agent", false),
            ("xchg", "agent", false),
        ] {
            let text = format!(
                r#"define void @f(ptr %address) {{
                  atomicrmw {operation} ptr %address, i32 1 syncscope("{scope}") monotonic
                  ret void
                }}"#
            );
            let actual = transform(&text, declare_device_local_atomics);
            assert_eq!(
                actual.contains("!amdgpu.no.remote.memory"),
                expected,
                "{actual}"
            );
        }
    }
}
