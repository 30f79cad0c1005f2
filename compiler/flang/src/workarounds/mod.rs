//! One file for each bug. Each names the releases that have the bug.

mod amdgpu_sections;
mod amdgpu_tasks;
mod character_variables;
mod complex_powers;
mod concurrent_locals;
mod concurrent_reductions;
mod concurrent_scalars;
mod copyprivate;
mod data_dependences;
mod descriptor_aliasing;
mod descriptor_results;
mod device_addresses;
mod global_parts;
mod loop_order;
mod loop_schedules;
mod loop_variables;
mod map_names;
mod mapped_privates;
mod named_constants;
mod nvptx_complex;
mod optional_arguments;
mod parallel_binding;
mod partial_records;
mod pointer_components;
mod private_components;
mod read_only_copies;
mod recipe_callees;
mod repeated_maps;
mod scalar_temporaries;
mod section_extents;
mod section_strides;
mod simd_reductions;
mod strided_descriptors;
mod target_firstprivate;
mod teams_bounds;
mod teams_loop_reductions;
mod update_components;
mod update_sections;

use anyhow::Result;

use crate::mlir::Operation;
use crate::openmp;

pub use section_strides::is_stride_error;

/// The host's and the device's compilation must give a kernel the same parameters, so a workaround
/// that changes the operands of `omp.target` runs in both.
pub fn fix_lowered_module(module: Operation) -> Result<()> {
    mapped_privates::use_mapped_variables(module);
    named_constants::redeclare_in_regions(module);
    concurrent_locals::copy_in_each_iteration(module);
    concurrent_reductions::separate_recipes(module)?;
    simd_reductions::reduce_into_thread_copies(module);
    global_parts::pass_declared_scalars_by_address(module);
    update_components::remove_enclosing_maps(module);
    teams_loop_reductions::hoist_descriptors(module);
    loop_order::remove_order_clauses(module);
    loop_variables::assign_final_values(module);
    data_dependences::wait_in_tasks(module);
    private_components::free_allocatable_components(module);
    device_addresses::pass_scalars_by_address(module);
    character_variables::map_assigned_variables(module);
    read_only_copies::share_unassigned_variables(module);
    if has_architecture(module, "amdgcn") {
        amdgpu_sections::convert_to_loops(module);
        amdgpu_tasks::inline_tasks(module);
    }
    if openmp::is_device_module(module) {
        copyprivate::broadcast_through_heap(module);
        parallel_binding::add_parallel_regions(module);
    } else {
        teams_bounds::mark_loops_with_own_bounds(module);
        section_extents::fix_scalar_subscripts(module);
        let strides = section_strides::restore_strides(module)?;
        update_sections::split_into_contiguous_runs(module, &strides);
        repeated_maps::merge_map_types(module);
        strided_descriptors::map_whole_spans(module);
        device_addresses::fix_use_device_clauses(module);
    }
    optional_arguments::guard_absent_arguments(module);
    target_firstprivate::copy_on_host(module);
    if openmp::is_device_module(module) {
        recipe_callees::declare_callees_for_device(module);
    } else {
        partial_records::name_privatized_components(module);
    }
    Ok(())
}

pub fn fix_finalized_module(module: Operation) {
    concurrent_reductions::complete_array_recipes(module);
    concurrent_scalars::fix_assigned_scalars(module);
    scalar_temporaries::privatize_temporaries(module);
    if openmp::is_device_module(module) {
        global_parts::hide_constant_addresses(module);
        loop_schedules::mark_chunk_sizes(module);
        complex_powers::expand_integer_powers(module);
        if has_architecture(module, "nvptx") {
            nvptx_complex::lower_calling_convention(module);
        }
    } else {
        descriptor_results::keep_host_descriptors(module);
        pointer_components::unmap_targets(module);
        partial_records::map_other_components(module);
        descriptor_aliasing::load_addresses_without_type(module);
        optional_arguments::clear_absent_descriptors(module);
        map_names::name_locations(module);
    }
}

fn has_architecture(module: Operation, name: &str) -> bool {
    module
        .get_name_attribute("llvm.target_triple")
        .starts_with(name)
}
