//! flang 22 has three bugs in `use_device_addr` and `use_device_ptr`:
//!
//! - For a `type(c_ptr)`, it looks up the variable's own address, and not the address that it holds.
//! - For a variable with a descriptor, the host's code gets the device's copy of the descriptor.
//! - If the `if` clause is false, it skips the construct's body.
//!
//! This looks up only plain addresses, and gives the body a copy of the pointer or the descriptor.

use crate::fir::{self, Predicate};
use crate::mlir::{Builder, Operation, Value};
use crate::openmp::target_data::{DEVICE, IF, USE_DEVICE_ADDR, USE_DEVICE_PTR};
use crate::openmp::{self, bounds, map, target};

/// libomptarget's number for the default device.
const DEFAULT_DEVICE: i64 = -1;

pub fn fix_use_device_clauses(module: Operation) {
    for construct in module.find_all("omp.target_data") {
        let arguments = construct.body().arguments();
        if arguments.is_empty() {
            continue;
        }
        select_device_by_condition(module, construct);
        let mut arguments = arguments.into_iter();
        for clause in [USE_DEVICE_ADDR, USE_DEVICE_PTR] {
            let items = construct.get_segment(clause);
            let count = items.len();
            let pairs = Vec::from_iter(items.into_iter().zip(arguments.by_ref().take(count)));
            for (item, argument) in pairs {
                replace_item(construct, clause, item.get_owner(), argument);
            }
        }
    }
}

/// flang also makes a scalar in `has_device_addr` firstprivate, and so reads it on the host.
pub fn pass_scalars_by_address(module: Operation) {
    for construct in module.find_all("omp.target") {
        // The region's first arguments stand for this clause's items.
        let items = construct
            .get_segment(target::HAS_DEVICE_ADDR)
            .into_iter()
            .map(Value::get_owner);
        let items = Vec::from_iter(items.zip(construct.body().arguments()));
        openmp::replace_target_privates(construct, |variable, argument, _| {
            let is_same = |(item, address): &&(Operation, Value)| {
                item.operands()[0]
                    .get_definition()
                    .is_some_and(|it| it.results().contains(&variable))
                    && address.get_type() == argument.get_type()
            };
            items.iter().find(is_same).map(|it| it.1)
        });
    }
}

/// For the host's own device number, libomptarget maps nothing, and leaves each address as it is.
fn select_device_by_condition(module: Operation, construct: Operation) {
    let Some(condition) = construct.get_segment(IF).pop() else {
        return;
    };
    let builder = Builder::before(construct);
    let device = construct.get_segment(DEVICE).pop();
    let device = device.unwrap_or_else(|| builder.build_integer(DEFAULT_DEVICE, "i32"));
    let device = builder.build_convert(device, "i32");
    let host = builder.build_call(module, "omp_get_initial_device", &[], &[device.get_type()]);
    construct.set_segment(
        DEVICE,
        &[builder.build_select(condition, device, host.result())],
    );
    construct.set_segment(IF, &[]);
}

fn replace_item(construct: Operation, clause: usize, item: Operation, argument: Value) {
    let variable = fir::get_variable(item.operands()[0]);
    let text = variable.get_type().to_string();
    let is_c_pointer = clause == USE_DEVICE_PTR
        && fir::unwrap_type(fir::strip_reference(&text), &["type"])
            .is_some_and(|it| it.ends_with("c_ptr{__address:i64}"));
    let is_descriptor = fir::get_described_type(&text).is_some();
    if !(is_c_pointer || is_descriptor) || !item.get_segment(map::MEMBERS).is_empty() {
        return;
    }
    let host = Builder::before(construct);
    let zero = host.build_index(0);
    // If only a section is mapped, the lookup needs an address in it.
    let found = host.build_if_present(variable, &[zero, zero], |host| match is_c_pointer {
        true => vec![
            host.build_convert(
                host.build_load(host.build_convert(variable, "!fir.ref<i64>")),
                "index",
            ),
            zero,
        ],
        false => {
            let descriptor = host.build_descriptor(variable);
            vec![
                host.build_base_address(descriptor),
                build_section_offset(host, descriptor, item),
            ]
        }
    });
    let (base, offset) = (found[0], found[1]);
    let address = host.build_binary("arith.addi", base, offset);
    let lookup = host.build_range_map(address, host.parse_type("i8"), zero, "return_param");
    let mut addresses = construct.get_segment(USE_DEVICE_ADDR);
    let result = construct
        .body()
        .insert_argument(addresses.len(), lookup.result().get_type());
    addresses.push(lookup.result());
    construct.set_segment(USE_DEVICE_ADDR, &addresses);

    let body = Builder::at_start(construct.body());
    let result = body.build_convert(result, "index");
    // An address that is not mapped stays as it is.
    let is_unmapped = body.build_compare(Predicate::Equal, result, zero);
    let new_base = body.build_select(
        is_unmapped,
        base,
        body.build_binary("arith.subi", result, offset),
    );
    let absent = body
        .build("fir.absent", &[], &[variable.get_type()])
        .result();
    let copy = body.build_if_present(variable, &[absent], |body| {
        vec![body.build_with_base_address(variable, new_base)]
    });
    argument.replace_uses_with(copy[0]);

    construct.body().erase_argument(argument);
    let mut items = construct.get_segment(clause);
    items.retain(|&it| it != item.result());
    construct.set_segment(clause, &items);
    item.erase();
}

/// In bytes, from the array's first element.
fn build_section_offset(builder: Builder, descriptor: Value, item: Operation) -> Value {
    let dimensions = openmp::list_bounds(item).into_iter().enumerate();
    dimensions.fold(builder.build_index(0), |offset, (index, dimension)| {
        let [_, _, stride] = builder.build_dimension(descriptor, index);
        let term = builder.build_binary("arith.muli", dimension.operands()[bounds::LOWER], stride);
        builder.build_binary("arith.addi", offset, term)
    })
}
