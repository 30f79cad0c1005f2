//! What happens to an NVPTX translation unit that its compiler is about to generate code for.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use ompdevice_abi::{Vendor, symbols};
use ompdevice_ir::TargetMachine;
use ompdevice_ir::pipeline::OutputStream;
use ompdevice_ir::{GLOBAL_SPACE, Linkage, Module, Visibility};
use ompdevice_passes::{self as passes, Options, Pass, Scope, workarounds};

use crate::paths;

/// A command line may name the plugin twice.
const FINISHED_MARKER: &str = "ompdevice.finished";

/// flang has no `-foffload-lto`, so this writes bitcode in place of PTX. See `ptxas.sh`.
pub fn defer_to_link(
    module: Module,
    machine: TargetMachine,
    mut output: OutputStream,
) -> Result<()> {
    workarounds::legalize_for_nvptx(module, machine, paths::find_libdevice)?;
    output.write_bytes(&module.write_bitcode());
    Ok(())
}

/// Does for one translation unit what the device link does with LTO.
pub fn lower_without_lto(
    module: Module,
    machine: TargetMachine,
    level: u32,
    options: &Options,
) -> Result<()> {
    if module.has_marker(FINISHED_MARKER) {
        return Ok(());
    }
    module.add_marker(FINISHED_MARKER);
    if options.is_enabled(Pass::All) {
        for name in symbols::ADDED_BY_PASSES {
            // The link replaces the declaration, whatever its type.
            module.get_or_declare_function(name, module.void_type().function_of(&[]));
        }
        module.link_needed_from(&paths::find_runtime_bitcode()?)?;
        passes::lower(module, Vendor::Nvidia, Scope::TranslationUnit, options)?;
        module.run_passes(&format!("lto<O{level}>"), Some(machine))?;
        passes::lower_kernel_arguments(module, Scope::TranslationUnit, options)?;
        passes::size_stacks(
            module,
            Vendor::Nvidia,
            Scope::TranslationUnit,
            level,
            options,
        )?;
        passes::prepare_for_codegen(module, Vendor::Nvidia, options)?;
    }
    embed_ir(module);
    Ok(())
}

/// Adds a variable that holds the module's own bitcode, and carries it through ptxas and nvlink into
/// the image that the simulator loads.
fn embed_ir(module: Module) {
    let bitcode = module.write_bitcode();
    let mut hasher = DefaultHasher::new();
    bitcode.hash(&mut hasher);
    let name = format!("{}{:016x}", symbols::EMBEDDED_IR_PREFIX, hasher.finish());
    let variable = module.add_variable(&name, module.const_bytes(&bitcode), GLOBAL_SPACE);
    // Weak, so that a translation unit may be linked twice.
    variable.set_linkage(Linkage::LLVMWeakAnyLinkage);
    variable.set_visibility(Visibility::LLVMProtectedVisibility);
    variable.set_alignment(8);
}
