//! In `do concurrent`, flang 22 gives the recipes of `min`, `max`, `iand`, `ior` and `ieor` one name,
//! so all such reductions of one type in a file use the operator of the first. It also crashes on a
//! reduction of an array, whose recipe it converts to OpenMP without its last region.

use anyhow::{Context, Result};

use crate::fir;
use crate::mlir::{Builder, Operation};

const INIT_REGION: usize = 1;
const COMBINER_REGION: usize = 2;
const DATA_ADDRESS_REGION: usize = 5;
const COMBINERS: [&str; 7] = [
    "arith.minnumf",
    "arith.maxnumf",
    "arith.minsi",
    "arith.maxsi",
    "arith.andi",
    "arith.ori",
    "arith.xori",
];

pub fn separate_recipes(module: Operation) -> Result<()> {
    for nest in module.find_all("fir.do_concurrent.loop") {
        let mut names = nest.get_array_attribute("reduce_syms");
        for (name, operator) in names
            .iter_mut()
            .zip(nest.get_array_attribute("reduce_attrs"))
        {
            let shared_name = name.as_name().unwrap_or_default();
            let Some(suffix) = shared_name.strip_prefix("other") else {
                continue;
            };
            let operator = operator.to_string();
            let operator = operator
                .trim_start_matches("#fir.reduce_attr<")
                .trim_end_matches('>');
            let (own_name, symbols) = (format!("{operator}{suffix}"), fir::list_symbols(module));
            if !symbols.contains_key(&own_name) {
                let recipe =
                    Builder::after(symbols[&shared_name]).build_copy(symbols[&shared_name]);
                recipe.set_parsed_attribute("sym_name", &format!("\"{own_name}\""));
                set_operator(recipe, operator).with_context(|| {
                    let position = nest.describe_position();
                    format!("{position}: cannot compile reduce({operator}: ...) of this type: use a DO loop with an OpenMP reduction")
                })?;
            }
            *name = nest.parse_attribute(&format!("@\"{own_name}\""));
        }
        if !names.is_empty() {
            nest.set_array_attribute("reduce_syms", &names);
        }
    }
    Ok(())
}

pub fn complete_array_recipes(module: Operation) {
    let symbols = fir::list_symbols(module);
    for (name, &recipe) in symbols.iter().filter(|it| it.1.is("omp.declare_reduction")) {
        if let Some(&original) = name.strip_suffix(".omp").and_then(|it| symbols.get(it)) {
            let copy = Builder::before(original).build_copy(original);
            recipe.take_region(copy, DATA_ADDRESS_REGION);
            copy.erase();
            for end in recipe.find_all("fir.yield") {
                Builder::before(end).build("omp.yield", &end.operands(), &[]);
                end.erase();
            }
        }
    }
}

fn set_operator(recipe: Operation, operator: &str) -> Option<()> {
    let list_operations = |region| {
        let operations = recipe
            .get_blocks(region)
            .into_iter()
            .flat_map(|it| it.operations());
        operations.flat_map(|it| [it].into_iter().chain(it.descendants()))
    };
    let combiner = list_operations(COMBINER_REGION).find(|it| it.is_any(&COMBINERS))?;
    let element_type = combiner.result().get_type();
    let (name, identity) = describe_operator(operator, &element_type.to_string())?;
    let initial = list_operations(INIT_REGION)
        .find(|it| it.is("arith.constant") && it.result().get_type() == element_type)?;
    initial.set_parsed_attribute("value", &format!("{identity} : {element_type}"));
    let replacement = Builder::before(combiner).build(name, &combiner.operands(), &[element_type]);
    combiner.result().replace_uses_with(replacement.result());
    combiner.erase();
    Some(())
}

/// Returns the operation's name and its identity element.
fn describe_operator(operator: &str, type_name: &str) -> Option<(&'static str, String)> {
    if let Some(width) = type_name.strip_prefix('i') {
        let largest = i128::MAX >> (128 - width.parse::<u32>().ok()?);
        let (name, identity) = match operator {
            "min" => ("arith.minsi", largest),
            "max" => ("arith.maxsi", !largest),
            "iand" => ("arith.andi", -1),
            "ior" => ("arith.ori", 0),
            "ieor" => ("arith.xori", 0),
            _ => return None,
        };
        return Some((name, identity.to_string()));
    }
    // The bits of the largest finite number, and the sign bit.
    let (largest, sign): (u128, u128) = match type_name {
        "f16" => (0x7bff, 1 << 15),
        "bf16" => (0x7f7f, 1 << 15),
        "f32" => (f32::MAX.to_bits().into(), 1 << 31),
        "f64" => (f64::MAX.to_bits().into(), 1 << 63),
        "f80" => (0x7ffe_ffff_ffff_ffff_ffff, 1 << 79),
        "f128" => (!(1 << 127 | 1 << 112), 1 << 127),
        _ => return None,
    };
    match operator {
        "min" => Some(("arith.minnumf", format!("{largest:#x}"))),
        "max" => Some(("arith.maxnumf", format!("{:#x}", largest | sign))),
        _ => None,
    }
}
