//! One file for each bug of a front end or a back end. Each names the releases that have the bug.

mod aliased_copies;
mod allocated_locals;
mod amd_results;
mod array_reduction;
mod captures;
mod complex_atomic;
mod copyprivate;
mod critical;
mod directives;
mod dummy_aliasing;
mod empty_taskloops;
mod forced_vectorization;
mod function_attributes;
mod global_reductions;
mod host_addresses;
mod kernel_signatures;
mod local_statics;
mod long_double;
mod loop_schedules;
mod map_iterators;
mod nvptx_atomics;
mod nvptx_math;
mod nvptx_names;
mod real_atomic;
mod recursive_types;
mod reduction_elements;
mod repeated_reduction;
mod scan;
mod serialized_teams;
mod shared_locals;
mod stop_output;
mod strided_update;
mod task_privates;
mod teams_loop;
mod untied_tasks;
mod variable_length_reductions;
mod variable_strides;

use std::path::PathBuf;

use anyhow::Result;
use ompdevice_abi::Vendor;
use ompdevice_abi::release::RELEASE_NUMBER;
use ompdevice_ir::Module;
use ompdevice_ir::TargetMachine;

pub(crate) use amd_results::generalize_result_addresses;
pub(crate) use dummy_aliasing::scope_dummy_arguments;
pub(crate) use forced_vectorization::remove_vectorization_demands;
pub(crate) use host_addresses::translate_host_addresses;
pub(crate) use kernel_signatures::compare_with_host;
pub(crate) use long_double::reject_long_double;
pub(crate) use nvptx_atomics::legalize_atomics;
pub use recursive_types::declare_recursive_type_tables;
pub(crate) use serialized_teams::fork_single_threads;
pub(crate) use stop_output::flush_units_at_quick_exit;

/// For clang's host code, before LLVM optimizes.
pub(crate) fn fix_clang_host_ir(module: Module) -> Result<()> {
    strided_update::fix_strided_updates(module);
    if RELEASE_NUMBER == 22 {
        variable_strides::reject_variable_strides(module)?;
    }
    map_iterators::reject_map_iterators(module)
}

/// For both vendors, before LLVM optimizes.
pub(crate) fn fix_front_end_ir(module: Module, is_fortran: bool) -> Result<()> {
    variable_length_reductions::reject_variable_lengths(module)?;
    reduction_elements::fix_element_accesses(module);
    if !is_fortran {
        aliased_copies::separate_private_copies(module)?;
        allocated_locals::move_allocated_locals_to_stack(module);
        global_reductions::use_private_copies(module);
        empty_taskloops::report_empty_loops(module);
        task_privates::generalize_arguments(module);
        untied_tasks::resume_in_place(module);
        scan::fix_scans(module)?;
        long_double::narrow_generate_canonical(module);
        if let Some(vendor) = Vendor::from_triple(&module.triple()) {
            local_statics::guard_initializers(module, vendor);
        }
        copyprivate::globalize_copied_variables(module);
        shared_locals::globalize_shared_locals(module);
        teams_loop::fix_skipped_iterations(module);
        return Ok(());
    }
    scope_dummy_arguments(module);
    loop_schedules::pass_chunk_sizes(module)?;
    copyprivate::globalize_copied_variables(module);
    function_attributes::add_missing_attributes(module);
    array_reduction::fix_array_reductions(module);
    complex_atomic::fix_library_calls(module);
    real_atomic::replace_exchange_loops(module);
    repeated_reduction::serialize_repeated_reductions(module);
    critical::serialize_lanes(module)?;
    captures::unpack_captures(module);
    Ok(())
}

/// What flang's optimized IR needs in order to compile for NVIDIA at all.
pub fn legalize_for_nvptx(
    module: Module,
    machine: TargetMachine,
    find_libdevice: impl FnOnce() -> Result<PathBuf>,
) -> Result<()> {
    // At -O0 flang declares every constant of every module in use, and nvlink wants each defined.
    module.run_passes("globaldce", None)?;
    nvptx_names::rename_critical_locks(module);
    nvptx_math::link_libdevice(module, machine, find_libdevice)?;
    // ptxas accepts nothing more with optimized code, and flang 22 has no option for it.
    module.keep_only_line_directives();
    Ok(())
}
