//! flang 22 accepts `firstprivate` on `target` only with a staging option, which our flags set. It then
//! maps the original, whose copy on the device may be out of date, and copies that to the device's heap.
//!
//! This runs the recipe on the host, and maps the copy.

use crate::fir;
use crate::mlir::{Builder, Operation, Value};
use crate::openmp;
use crate::openmp::privatizer::COPY;

pub fn copy_on_host(module: Operation) {
    let symbols = fir::list_symbols(module);
    // For a deferred construct, flang itself makes a copy that lives long enough.
    for construct in module
        .find_all("omp.target")
        .into_iter()
        .filter(|it| !it.has_attribute("nowait"))
    {
        openmp::replace_target_privates(construct, |variable, _, name| {
            let recipe = openmp::find_recipe(&symbols, name);
            needs_host_copy(recipe).then(|| map_copy(construct, recipe, variable))
        });
    }
}

/// A number of up to 8 bytes is passed by value, and a pointer's target is not private.
fn needs_host_copy(recipe: Operation) -> bool {
    let text = recipe.print_attribute("type");
    let is_pointer = fir::get_described_type(&text).is_some_and(|it| it.starts_with("!fir.ptr"));
    let is_by_value = fir::is_trivial_type(&text) && text != "complex<f64>";
    let has_length_operand = text.starts_with("!fir.boxchar");
    recipe.get_blocks(COPY).len() == 1 && !(is_pointer || is_by_value || has_length_operand)
}

/// Returns the argument that stands for the copy in the region.
fn map_copy(construct: Operation, recipe: Operation, variable: Value) -> Value {
    let (builder, copy) = (
        Builder::before(construct),
        openmp::build_private_copy(
            Builder::before(construct),
            Builder::after(construct),
            recipe,
            variable,
        ),
    );
    let bounds = (0..fir::get_rank(copy)).map(|index| {
        builder.build_bounds(builder.build_dimension(builder.build_descriptor(copy), index)[1])
    });
    let bounds = Vec::from_iter(bounds);
    openmp::add_target_map(
        construct,
        builder.build_map(copy, fir::get_pointee_type(copy), &bounds, "to"),
    )
}
