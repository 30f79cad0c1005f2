//! flang 22 emits LLVM intrinsics and C library calls for math, and the NVPTX back end has an
//! implementation of neither. This routes them to CUDA's libdevice.

use std::path::PathBuf;

use anyhow::Result;
use ompdevice_ir::TargetMachine;
use ompdevice_ir::{Builder, Function, Module, Opcode};

/// Functions that libdevice has as `__nv_NAME` and `__nv_NAMEf`, and PTX has no instruction for.
const FUNCTIONS: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh cospi erf erfc exp \
    exp10 exp2 expm1 fmod hypot j0 j1 jn lgamma log log10 log1p log2 nextafter pow powi remainder \
    sin sinh sinpi tan tanh tgamma y0 y1 yn";

pub fn link_libdevice(
    module: Module,
    machine: TargetMachine,
    find_libdevice: impl FnOnce() -> Result<PathBuf>,
) -> Result<()> {
    let is_vector_form = |function: Function| {
        split_intrinsic_name(&function.name())
            .is_some_and(|(name, types)| is_listed(name) && types.starts_with('v'))
    };
    if module.functions().into_iter().any(is_vector_form) {
        module.run_passes("function(scalarizer),globaldce", Some(machine))?;
    }
    module
        .functions()
        .into_iter()
        .filter(|it| it.is_declaration())
        .for_each(|it| redirect_calls(module, it));
    if module
        .functions()
        .iter()
        .any(|it| it.is_declaration() && it.name().starts_with("__nv_"))
    {
        module.link_needed_from(&find_libdevice()?)?;
        // This answers libdevice's queries about the GPU.
        module.run_passes("nvvm-reflect", Some(machine))?;
    }
    Ok(())
}

fn is_listed(name: &str) -> bool {
    FUNCTIONS.split(' ').any(|listed| listed == name)
}

/// Splits `llvm.sin.f64` into `sin` and `f64`.
fn split_intrinsic_name(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix("llvm.")?.split_once('.')
}

fn get_libdevice_name(name: &str) -> Option<String> {
    let (function, suffix) = match split_intrinsic_name(name) {
        Some((function, "f64" | "f64.i32")) => (function, ""),
        Some((function, "f32" | "f32.i32")) => (function, "f"),
        Some(_) => return None,
        None if is_listed(name) => (name, ""),
        None => (name.strip_suffix('f')?, "f"),
    };
    is_listed(function).then(|| format!("__nv_{function}{suffix}"))
}

fn redirect_calls(module: Module, function: Function) {
    let name = function.name();
    // `nint`, whose result may have any width.
    if let Some(("lround" | "llround", types)) = split_intrinsic_name(&name) {
        let round = format!("llvm.round.{}", types.rsplit('.').next().unwrap_or(types));
        for call in function.call_sites() {
            let (builder, operand) = (Builder::before(*call), call.arguments()[0]);
            let rounded = builder.build_call_by_name(operand.get_type(), &round, &[operand]);
            call.replace_with(builder.build_cast(
                Opcode::LLVMFPToSI,
                rounded.as_value(),
                call.get_type(),
            ));
        }
    } else if let Some(libdevice_name) = get_libdevice_name(&name) {
        function.replace_uses_with(
            module
                .get_or_declare_function(&libdevice_name, function.value_type())
                .as_value(),
        );
        function.erase();
    }
}

#[cfg(test)]
mod tests {
    use super::get_libdevice_name;

    #[test]
    fn maps_intrinsics_and_c_names_by_precision() {
        for (name, expected) in [
            ("llvm.sin.f64", Some("__nv_sin")),
            ("llvm.powi.f32.i32", Some("__nv_powif")),
            ("erf", Some("__nv_erf")),
            ("erff", Some("__nv_erff")),
            ("llvm.sqrt.f64", None),
            ("llvm.sin.f16", None),
            ("printf", None),
        ] {
            assert_eq!(get_libdevice_name(name).as_deref(), expected, "{name}");
        }
    }
}
