//! `LowerKernelArguments`: tells the host library what each kernel does with its parameters, so that
//! a launch needs no copies for small objects. It runs on optimized code.

use anyhow::Result;
use ompdevice_abi::attributes;
use ompdevice_abi::kernel::{ConfigurationField, ExecutionMode, IS_ENVIRONMENT_LAST};
use ompdevice_abi::parameters::{self, Access, Parameter, WORD_BYTES};
use ompdevice_ir::{Function, Module};

use super::accesses::{self, MemoryAccess};
use super::by_value::{self, ByValueObject};
use super::{descriptors, initial_values};
use crate::Pass;
use crate::lowering::{PointerUseAnalysis, Scope};

/// CUDA allows 4 KiB of parameters, and a launch takes longer with each.
const MAX_PARAMETER_COUNT: usize = 2048 / WORD_BYTES;
/// On AMD each word of a result takes two scalar registers for the whole kernel.
const MAX_INITIAL_WORD_COUNT: usize = 18;

pub fn describe_parameters(module: Module, scope: Scope) -> Result<()> {
    let mut kernels = module.defined_functions();
    kernels.retain(|it| it.has_attribute("kernel"));
    for kernel in kernels {
        // A kernel without the attribute was compiled without the plugin.
        if let Some(copied) = kernel.get_attribute(attributes::COPIED_PARAMETERS) {
            kernel.remove_attribute(attributes::COPIED_PARAMETERS);
            let indices = Vec::from_iter(copied.split(',').filter_map(|it| it.parse().ok()));
            describe_kernel(kernel, &indices, scope)?;
        }
    }
    Ok(())
}

fn describe_kernel(kernel: Function, copied_indices: &[usize], scope: Scope) -> Result<()> {
    let Some(mode) = find_execution_mode(kernel) else {
        return Ok(());
    };
    let remark = |index: usize, text: &str| {
        let entry = kernel.entry_block().terminator();
        Pass::LowerKernelArguments.emit_remark(entry, &format!("parameter {index} {text}"));
    };
    let before_loops = accesses::find_blocks_before_loops(kernel);
    // Without a loop, each of a large launch's threads might make the access.
    let is_final = |access: &MemoryAccess| {
        !mode.contains(ExecutionMode::NO_LOOP)
            && !before_loops.contains(&access.instruction.block())
    };
    // Only a link knows that the host library will supply the additional arguments.
    let can_add_parameters = scope == Scope::WholeProgram && kernel.call_sites().is_empty();
    let mut pointer_uses = PointerUseAnalysis::default();
    let mut parameter_count = kernel.parameters().len();
    let mut initial_word_count = 0;
    let mut table = vec![parameters::TABLE_VERSION];
    let mut objects = Vec::new();
    let values = kernel.parameters();
    // The host has an entry for the launch environment only if that is last.
    let first_index = usize::from(!IS_ENVIRONMENT_LAST);
    for (index, &value) in values.iter().enumerate().skip(first_index) {
        let is_environment = IS_ENVIRONMENT_LAST && index + 1 == values.len();
        let mut parameter = Parameter {
            access: Access::Unknown,
            word_mask: 0,
        };
        if value.get_type().is_pointer() && !is_environment {
            let accesses = accesses::list_accesses(value);
            if pointer_uses.analyze_variable(value).is_empty() {
                parameter.access = Access::ReadOnly;
            } else if let Some(all) = accesses.as_ref().filter(|it| it.iter().all(is_final)) {
                let only_writes = all.iter().all(|it| it.is_write);
                parameter.access = if only_writes {
                    Access::Output
                } else {
                    Access::Result
                };
                remark(index, "is a result, which a launch can keep in host memory");
            }
            let all = accesses.filter(|_| can_add_parameters).unwrap_or_default();
            let writes = all.iter().filter(|it| it.is_write);
            let stores = Vec::from_iter(writes.map(|it| it.instruction));
            let is_update = parameter.access == Access::Result && !stores.is_empty();
            let reads = match is_update {
                true => initial_values::find_initial_loads(&all),
                false => Some(all)
                    .filter(|it| copied_indices.contains(&index) || descriptors::is_descriptor(it)),
            };
            if let Some(reads) = reads
                && let Some(word_mask @ 1..) = by_value::compute_word_mask(&reads)
                && let word_count = word_mask.count_ones() as usize
                && let added_count = word_count + usize::from(is_update)
                && parameter_count + added_count <= MAX_PARAMETER_COUNT
                && (!is_update || initial_word_count + added_count <= MAX_INITIAL_WORD_COUNT)
            {
                parameter_count += added_count;
                parameter.word_mask = word_mask;
                let bytes = word_count * WORD_BYTES;
                if is_update {
                    initial_word_count += added_count;
                    parameter.access = Access::Update;
                    remark(
                        index,
                        &format!("has its initial {bytes} bytes passed by value"),
                    );
                } else {
                    remark(index, &format!("is passed by value, in {bytes} bytes"));
                }
                objects.push(ByValueObject {
                    index,
                    parameter,
                    reads,
                    stores,
                });
            }
        }
        table.extend(parameter.encode());
    }
    let table_name = kernel.name() + parameters::TABLE_SUFFIX;
    let (module, marker) = (kernel.module(), parameters::IMAGE_MARKER.to_string_lossy());
    module.add_exported_variable(&table_name, &table);
    if module.find_variable(&marker).is_none() {
        module.add_exported_variable(&marker, &[1]);
    }
    if objects.is_empty() {
        return Ok(());
    }
    by_value::pass_by_value(kernel, &objects)
}

/// A bare kernel has no environment.
fn find_execution_mode(kernel: Function) -> Option<ExecutionMode> {
    let name = kernel.name() + ompdevice_abi::kernel::ENVIRONMENT_SUFFIX;
    let environment = kernel.module().find_variable(&name)?.initializer()?;
    let mode =
        (environment.get_member(0)?).get_member(ConfigurationField::ExecutionMode as usize)?;
    Some(ExecutionMode::from_bits_retain(mode.as_integer()? as u8))
}
