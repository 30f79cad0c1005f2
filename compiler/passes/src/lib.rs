//! The passes that lower OpenMP device code in OpenMPOpt's place. ARCHITECTURE.md describes them.

mod call_graph;
mod clang_loops;
mod expressions;
mod flang_captures;
mod globalize;
mod host;
mod kernel;
mod loops;
mod lowering;
mod natural_loop;
mod normalize;
mod notes;
mod operator;
mod options;
mod outlining;
mod placeholders;
mod relocate;
mod runtime_reference;
pub mod workarounds;

use std::path::Path;

use anyhow::{Result, ensure};
use ompdevice_abi::release::LLVM_RELEASE;
use ompdevice_abi::{Vendor, attributes, symbols};
use ompdevice_ir::Module;

pub use lowering::{Scope, has_unlowered_kernels};
pub use lowering::{note_shared_memory, remove_unused_services, size_stacks};
pub use notes::record_source_files;
pub use options::{Options, Pass};

/// Named metadata of a module that [`prepare_translation_unit`] has seen. AMD's modules pass
/// through the compiler's pipeline twice.
const PREPARED_MARKER: &str = "ompdevice.prepared";

/// `None` unless the module is OpenMP code for a GPU.
pub fn get_device_vendor(module: Module) -> Option<Vendor> {
    Vendor::from_triple(&module.triple()).filter(|_| module.has_flag("openmp-device"))
}

/// Begins the name of a kernel, of a function that is outlined from one, and of a variable that holds
/// a registered address.
const ENTRY_PREFIX: &str = "__omp_offloading_";

pub fn is_from_flang(module: Module) -> bool {
    module
        .get_producer()
        .is_some_and(|producer| producer.contains("flang"))
}

/// Runs on a translation unit for the host, or for any other target but a GPU's OpenMP.
pub fn prepare_host_translation_unit(module: Module, options: &Options) -> Result<()> {
    if !options.is_enabled(Pass::All) {
        return Ok(());
    }
    if !is_from_flang(module) {
        return options.run(Pass::Workarounds, module, || {
            workarounds::fix_clang_host_ir(module)
        });
    }
    options.run(Pass::Workarounds, module, || {
        workarounds::flush_units_at_quick_exit(module);
        workarounds::fork_single_threads(module);
        workarounds::scope_dummy_arguments(module);
        Ok(())
    })?;
    options.run(Pass::RemoveFlatMappers, module, || {
        host::remove_flat_mappers(module);
        Ok(())
    })
}

/// Rejects a link of kernels or of a runtime that were compiled for another LLVM release.
pub fn check_releases(module: Module) -> Result<()> {
    for function in module.defined_functions() {
        let Some(release) = function.get_attribute(attributes::RELEASE) else {
            continue;
        };
        let (subject, fix) = match function.has_attribute(attributes::RUNTIME) {
            true => (
                "the device runtime".into(),
                "use the runtime and the plugin of one build",
            ),
            false => (
                function.name(),
                "compile all of the program's device code with one release",
            ),
        };
        ensure!(
            release == LLVM_RELEASE,
            "{subject} was compiled for LLVM {release}, but this link is by LLVM {LLVM_RELEASE}: {fix}"
        );
    }
    Ok(())
}

/// Lowers the kernels, once the runtime is in the module.
pub fn lower(module: Module, vendor: Vendor, scope: Scope, options: &Options) -> Result<()> {
    notes::propagate_notes(module);
    lowering::prepare_module(module, options)?;
    if vendor == Vendor::Amd {
        options.run(Pass::Workarounds, module, || {
            workarounds::generalize_result_addresses(module)
        })?;
    }
    options.run(Pass::Workarounds, module, || {
        workarounds::translate_host_addresses(module, scope == Scope::WholeProgram);
        Ok(())
    })?;
    lowering::lower_kernels(module, vendor, scope, options)
}

/// Runs last, on optimized device code.
pub fn lower_kernel_arguments(module: Module, scope: Scope, options: &Options) -> Result<()> {
    options.run(Pass::LowerKernelArguments, module, || {
        host::describe_parameters(module, scope)
    })
}

/// Runs before [`prepare_translation_unit`]. `host_path` is the same unit's bitcode for the host.
pub fn check_against_host(module: Module, host_path: &Path, options: &Options) -> Result<()> {
    if is_from_flang(module) || module.has_marker(PREPARED_MARKER) {
        return Ok(());
    }
    options.run(Pass::Workarounds, module, || {
        workarounds::compare_with_host(module, host_path)
    })
}

/// Runs on a translation unit as its front end emits it, while the loops and reductions still have
/// their known shapes. The result is correct under a link without the plugin too.
pub fn prepare_translation_unit(module: Module, options: &Options) -> Result<()> {
    if module.has_marker(PREPARED_MARKER) {
        return Ok(());
    }
    module.add_marker(PREPARED_MARKER);
    unlink_runtime(module)?;
    let is_fortran = is_from_flang(module);
    normalize::normalize_constructs(module, is_fortran)?;
    // This must see clang's own chunks, which a workaround changes.
    options.run(Pass::MapLoopIterations, module, || {
        loops::allow_cyclic_distribution(module);
        Ok(())
    })?;
    options.run(Pass::Workarounds, module, || {
        workarounds::fix_front_end_ir(module, is_fortran)
    })?;
    options.run(Pass::LowerKernelArguments, module, || {
        host::annotate_private_copies(module);
        if is_fortran {
            host::annotate_component_descriptors(module);
        }
        Ok(())
    })?;
    options.run(Pass::MapLoopIterations, module, || {
        loops::flatten_unit_chunk_loops(module);
        loops::annotate_combined_loops(module)
    })?;
    options.run(Pass::LowerReductions, module, || {
        lowering::annotate_reduction_layouts(module);
        Ok(())
    })?;
    options.run(Pass::Deglobalize, module, || {
        lowering::deglobalize_private_variables(module);
        Ok(())
    })?;
    options.run(Pass::MapLoopIterations, module, || {
        loops::add_threaded_versions(module, is_fortran)
    })?;
    options.run(Pass::Workarounds, module, || {
        workarounds::remove_vectorization_demands(module);
        Ok(())
    })?;
    for function in module.functions() {
        let name = function.name();
        if function.has_attribute("kernel") {
            let front_end = if is_fortran { kernel::FLANG } else { "clang" };
            function.set_attribute(attributes::UNLOWERED_KERNEL, front_end);
            function.set_attribute(attributes::RELEASE, LLVM_RELEASE);
            runtime_reference::add_reference(module);
        } else if name == symbols::PARALLEL || symbols::runs_callbacks(&name) {
            // Merged with another, a call would no longer name its callbacks.
            function
                .call_sites()
                .into_iter()
                .for_each(|call| call.add_attribute("nomerge"));
        }
    }
    Ok(())
}

/// Runs on a module that is optimized, and about to be compiled.
pub fn prepare_for_codegen(module: Module, vendor: Vendor, options: &Options) -> Result<()> {
    if vendor == Vendor::Nvidia {
        note_shared_memory(module);
    }
    notes::export_notes(module);
    options.run(Pass::Workarounds, module, || {
        if vendor == Vendor::Nvidia {
            workarounds::legalize_atomics(module);
        }
        workarounds::reject_long_double(module)
    })?;
    match vendor {
        Vendor::Nvidia => {
            lowering::split_shared_variables(module);
            options.run(Pass::MapLoopIterations, module, || {
                loops::remove_launch_bounds(module);
                Ok(())
            })
        }
        Vendor::Amd => options.run(Pass::MapLoopIterations, module, || {
            loops::limit_machine_hoisting(module)
        }),
    }
}

/// Without LTO, clang has linked the runtime in already. It must not be inlined before the lowering.
fn unlink_runtime(module: Module) -> Result<()> {
    let mut functions = module.defined_functions();
    functions.retain(|function| function.has_attribute(attributes::RUNTIME));
    if functions.is_empty() {
        return Ok(());
    }
    functions
        .into_iter()
        .for_each(|function| function.delete_body());
    module.run_passes("globaldce", None)
}
