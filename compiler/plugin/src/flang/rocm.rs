//! Links ROCm's math library, which flang 23 leaves out under our flags.

use anyhow::Result;
use ompdevice_ir::Module;

use crate::paths;

pub fn link_math_library(module: Module) -> Result<()> {
    let mut functions = module.functions().into_iter();
    let is_needed = functions.any(|it| it.is_declaration() && it.name().starts_with("__ocml_"));
    let model =
        (module.defined_functions().into_iter()).find_map(|it| it.get_attribute("target-cpu"));
    let Some(model) = model.filter(|_| is_needed) else {
        return Ok(());
    };
    let directory = paths::find_rocm_libraries()?;
    let version = model.trim_start_matches("gfx");
    let wave_setting = if version.starts_with('9') {
        "on"
    } else {
        "off"
    };
    // The library, and the constants that configure it. Each release of ROCm has only some of the last two.
    let required = [
        "ocml",
        "oclc_unsafe_math_off",
        "oclc_finite_only_off",
        &format!("oclc_wavefrontsize64_{wave_setting}"),
        &format!("oclc_isa_version_{version}"),
    ];
    let get_path = |name| directory.join(format!("{name}.bc"));
    let optional = ["oclc_daz_opt_off", "oclc_correctly_rounded_sqrt_on"].map(get_path);
    (required.map(get_path).into_iter())
        .chain(optional.into_iter().filter(|it| it.is_file()))
        .try_for_each(|path| module.link_needed_from(&path))
}
