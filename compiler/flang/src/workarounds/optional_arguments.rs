//! flang 22 maps an optional argument even if it is absent: it reads through the null address, or maps
//! an undefined descriptor. In a kernel, `present()` is then true of a descriptor or a scalar.

use crate::fir;
use crate::mlir::{Builder, Operation, Value};
use crate::openmp::{self, data_directive, map, target_data};

pub fn guard_absent_arguments(module: Operation) {
    for construct in module.find_all("omp.target") {
        for (item, argument) in openmp::list_target_maps(construct) {
            let variable = fir::get_variable(item.operands()[0]);
            if fir::is_optional(variable) {
                pass_presence(construct, variable, argument);
                guard_map(module, item);
            }
        }
        for (variable, argument) in openmp::list_target_privates(construct) {
            if fir::is_optional(variable)
                && fir::is_trivial_type(&fir::get_pointee_type(variable).to_string())
            {
                pass_presence(construct, variable, argument);
                construct.replace_operand(variable, build_readable_address(module, variable));
            }
        }
    }
    for (names, segment) in [
        (&data_directive::NAMES[..], data_directive::MAP),
        (&["omp.target_data"], target_data::MAP),
    ] {
        for item in module
            .find_any(names)
            .into_iter()
            .flat_map(|it| it.get_segment(segment))
        {
            guard_map(module, item.get_owner());
        }
    }
}

/// Makes `argument`, which stands for `variable` in the kernel, absent if that is.
fn pass_presence(construct: Operation, variable: Value, argument: Value) {
    let host = Builder::before(construct);
    let flag = host.build_convert(host.build_is_present(variable), "!fir.logical<4>");
    argument.wrap_uses(|| {
        let body = Builder::at_start(construct.body());
        let is_present = body.build_convert(openmp::pass_to_target(construct, flag, body), "i1");
        let absent = body.build("fir.absent", &[], &[argument.get_type()]);
        body.build_select(is_present, argument, absent.result())
    });
}

fn guard_map(module: Operation, item: Operation) {
    let variable = fir::get_variable(item.operands()[0]);
    if !fir::is_optional(variable)
        || fir::get_described_type(&variable.get_type().to_string()).is_some()
    {
        return;
    }
    // flang reads a scalar for its value, and a derived type for the components that it maps.
    let text = fir::get_pointee_type(variable).to_string();
    let has_components = fir::unwrap_type(&text, &["type"])
        .is_some_and(|it| it.contains("!fir.box") || !item.get_segment(map::MEMBERS).is_empty());
    if openmp::is_by_copy(item) || has_components {
        redirect_operands(
            item,
            variable.get_owner(),
            build_readable_address(module, variable),
        );
    } else {
        openmp::make_map_conditional(item, Builder::before(item).build_is_present(variable));
    }
}

/// Has `user`, and all that it is computed from, use `address` for the variable that `declaration` declares.
fn redirect_operands(user: Operation, declaration: Operation, address: Value) {
    for operand in user.operands().into_iter().filter(|&it| it != address) {
        match operand.get_definition() {
            Some(definition) if definition == declaration => user.replace_operand(operand, address),
            Some(definition)
                if !definition.is_any(&["hlfir.declare", "fir.is_present", "arith.select"]) =>
            {
                redirect_operands(definition, declaration, address)
            }
            _ => {}
        }
    }
}

/// Returns `variable`, or if it is absent, the address of zeros. Those are static, since they may
/// stay mapped until a later call.
fn build_readable_address(module: Operation, variable: Value) -> Value {
    let name = format!(
        "{}.absent",
        variable.get_owner().get_name_attribute("uniq_name")
    );
    if !fir::list_symbols(module).contains_key(&name) {
        let value_type = fir::get_pointee_type(variable);
        let global = (Builder::at_end(module.body()).build_with_regions("fir.global", &[], &[], 1))
            .set_parsed_attribute("sym_name", &format!("\"{name}\""))
            .set_parsed_attribute("symref", &format!("@{name}"))
            .set_parsed_attribute("linkName", "\"internal\"")
            .set_attribute("type", value_type.to_attribute());
        let initializer = Builder::at_end(global.append_block(0, &[]));
        initializer.build("fir.has_value", &[initializer.build_zero(value_type)], &[]);
    }
    let builder = Builder::after(variable.get_owner());
    let zeros = builder
        .build("fir.address_of", &[], &[variable.get_type()])
        .set_parsed_attribute("symbol", &format!("@{name}"));
    builder.build_select(builder.build_is_present(variable), variable, zeros.result())
}

/// flang maps a copy of an argument's descriptor, which it writes only if the argument is present.
/// The address that an earlier call left there could otherwise be mapped or unmapped.
pub fn clear_absent_descriptors(module: Operation) {
    for store in module.find_all("fir.store") {
        let (copy, branch) = (
            store.operands()[1],
            store.parent().expect("it is in a function"),
        );
        let is_mapped = || copy.users().iter().any(|it| it.is("fir.box_offset"));
        let is_guarded = branch.is("fir.if")
            && (branch.operands()[0].get_definition_if("fir.is_present"))
                .is_some_and(|it| fir::is_optional(it.operands()[0]));
        if is_guarded
            && branch.get_blocks(1).is_empty()
            && copy.get_definition_if("fir.alloca").is_some()
            && is_mapped()
        {
            let builder = Builder::at_end(branch.append_block(1, &[]));
            builder.build_set_base_address(copy, builder.build_index(0));
            builder.build("fir.result", &[], &[]);
        }
    }
}
