//! flang 22 makes a kernel by replacing the host's address of each mapped variable with a parameter.
//! The address of a part of a global, such as a variable of a common block, is a constant. The address
//! of an element then folds into one of the global, and the wrong parameter replaces that.
//!
//! In the device's compilation, this adds an offset that is not constant to each such address. The
//! code that computes it belongs to the host's procedure, so it is deleted and never runs.
//!
//! flang also passes a scalar by value although its common block is `declare target`.

use crate::fir;
use crate::mlir::{Builder, Operation, Value};
use crate::openmp;

/// The region then uses the device's copy, which is present.
pub fn pass_declared_scalars_by_address(module: Operation) {
    let symbols = fir::list_symbols(module);
    for construct in module.find_all("omp.target") {
        for (item, _) in openmp::list_target_maps(construct) {
            let global = find_enclosing_global(item.operands()[0]);
            if openmp::is_by_copy(item)
                && global.is_some_and(|name| symbols[&name].has_attribute("omp.declare_target"))
            {
                openmp::set_map_kind(item, "to|from|implicit", "ByRef");
            }
        }
    }
}

pub fn hide_constant_addresses(module: Operation) {
    for construct in module.find_all("omp.target") {
        for (item, _) in openmp::list_target_maps(construct) {
            let address = item.operands()[0];
            if find_enclosing_global(address).is_none() {
                continue;
            }
            let builder = Builder::before(item);
            let integer_type = [builder.parse_type("i32")];
            let offset = builder.build_call(module, "omp_get_default_device", &[], &integer_type);
            // flang's alias analysis still sees the global through these operations.
            let bytes = builder.build_convert(address, "!fir.ref<!fir.array<?xi8>>");
            let byte = builder.build(
                "fir.coordinate_of",
                &[bytes, offset.result()],
                &[builder.parse_type("!fir.ref<i8>")],
            );
            byte.set_parsed_attribute("baseType", &bytes.get_type().to_string());
            item.set_operand(
                0,
                builder.build_convert(byte.result(), &address.get_type().to_string()),
            );
        }
    }
}

/// Returns the name of the global that `address` is a part of, unless it is the whole of it.
fn find_enclosing_global(mut address: Value) -> Option<String> {
    let mut is_part = false;
    loop {
        let definition = address.get_definition()?;
        match definition.name() {
            "fir.address_of" => return is_part.then(|| definition.get_name_attribute("symbol")),
            "fir.coordinate_of" | "hlfir.designate" => is_part = true,
            "hlfir.declare" | "fir.convert" => {}
            _ => return None,
        }
        address = definition.operands()[0];
    }
}
