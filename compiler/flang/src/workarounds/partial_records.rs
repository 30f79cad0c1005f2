//! If a target region names an allocatable component of a derived-type variable, or a `map` clause names
//! any component, flang 22 maps only those components. The others are then outside the mapped memory.
//!
//! This also maps the bytes around those components. A variable that is present keeps flang's map,
//! since the program may have mapped only some of its components.

use crate::fir::{self, Predicate};
use crate::mlir::{Builder, Operation, Value};
use crate::openmp::{self, map, target};

/// A private copy needs all allocatable components of the original, so this names them in the region.
pub fn name_privatized_components(module: Operation) {
    for construct in module.find_all("omp.target") {
        let maps = openmp::list_target_maps(construct).into_iter();
        let arguments = maps
            .filter(|it| {
                it.0.get_segment(map::MEMBERS).is_empty() && !it.0.has_attribute("mapper_id")
            })
            .map(|it| it.1);
        for declaration in arguments
            .flat_map(Value::users)
            .filter(|it| it.is("hlfir.declare"))
        {
            if declaration
                .result()
                .users()
                .iter()
                .any(|it| it.has_attribute(openmp::PRIVATE_RECIPES))
            {
                name_components(Builder::after(declaration), declaration.result());
            }
        }
    }
}

fn name_components(builder: Builder, record: Value) {
    for (name, field_type) in fir::list_fields(&record.get_type().to_string()) {
        if field_type.contains("<!fir.heap<") && !field_type.starts_with("!fir.array") {
            name_components(builder, builder.build_component(record, name, field_type));
        }
    }
}

pub fn map_other_components(module: Operation) {
    if module.get_array_attribute("omp.target_triples").is_empty() {
        return;
    }
    for construct in module.find_all("omp.target") {
        for (item, argument) in openmp::list_target_maps(construct) {
            let is_record = !fir::list_fields(&argument.get_type().to_string()).is_empty();
            if !is_record || item.print_attribute("partial_map") != "true" {
                continue;
            }
            let (paths, components): (Vec<_>, Vec<_>) =
                list_direct_members(item).into_iter().unzip();
            // The host's region has no code for a loop's bounds, but the kernel computes them.
            let (bounds, mut uses) = (construct.get_segment(target::HOST_EVAL), Vec::new());
            for original in item.operands()[0].get_owner().results() {
                find_unmapped_uses(original, &[], &paths, &mut uses);
            }
            uses.retain(|&user| bounds.iter().any(|&it| depends_on(it, user)));
            find_unmapped_uses(argument, &[], &paths, &mut uses);
            if !components.is_empty() && !uses.is_empty() {
                let is_read_only = uses.iter().all(|it| it.is("fir.load"));
                let flags = if is_read_only { "to" } else { "to|from" };
                map_gaps(module, construct, item, &components, flags);
            }
        }
    }
}

/// The path and the address of each member that lies in the variable's own memory, in ascending order.
fn list_direct_members(item: Operation) -> Vec<(Vec<i64>, Value)> {
    let paths = item
        .get_array_attribute(map::PATHS)
        .into_iter()
        .map(|path| {
            Vec::from_iter(
                path.elements()
                    .into_iter()
                    .filter_map(|it| fir::parse_integer(&it.to_string())),
            )
        });
    let addresses = item
        .get_segment(map::MEMBERS)
        .into_iter()
        .map(|it| it.get_owner().operands()[0]);
    let mut members = Vec::from_iter(paths.zip(addresses));
    members.sort_by(|left, right| left.0.cmp(&right.0));
    // What a descriptor describes has a path that begins with the descriptor's.
    members.dedup_by(|later, earlier| later.0.starts_with(&earlier.0));
    members
}

fn depends_on(value: Value, operation: Operation) -> bool {
    value.get_definition().is_some_and(|it| {
        it == operation
            || it
                .operands()
                .into_iter()
                .any(|it| depends_on(it, operation))
    })
}

/// Adds the operations that use the component at `path` outside the `mapped` ones.
fn find_unmapped_uses(
    address: Value,
    path: &[i64],
    mapped: &[Vec<i64>],
    uses: &mut Vec<Operation>,
) {
    if mapped.iter().any(|it| path.starts_with(it)) {
        return;
    }
    let type_text = address.get_type().to_string();
    for user in address.users() {
        if !user.is_any(&["hlfir.declare", "hlfir.designate"]) {
            uses.push(user);
            continue;
        }
        let name = user.get_name_attribute("component");
        let index = fir::list_fields(&type_text)
            .iter()
            .position(|it| it.0 == name);
        let inner = Vec::from_iter(path.iter().copied().chain(index.map(|it| it as i64)));
        for result in user.results() {
            find_unmapped_uses(result, &inner, mapped, uses);
        }
    }
}

/// `components` are the addresses of the mapped components, in ascending order.
fn map_gaps(
    module: Operation,
    construct: Operation,
    item: Operation,
    components: &[Value],
    flags: &str,
) {
    let builder = Builder::before(item);
    let build_ends = |variable| {
        let (start, size) = builder.build_object_range(variable);
        [start, builder.build_binary("arith.addi", start, size)]
    };
    let [start, end] = build_ends(item.operands()[0]);
    let inner = Vec::from_iter(components.iter().flat_map(|&it| build_ends(it)));
    let is_absent = build_is_unmapped(module, builder, construct, inner[0]);
    let start = builder.build_select(is_absent, start, inner[0]);
    let end = builder.build_select(is_absent, end, inner[inner.len() - 1]);
    let (zero, one) = (builder.build_index(0), builder.build_index(1));
    let ends = [&[start][..], &inner, &[end]].concat();
    let gaps = ends.chunks(2).map(|it| {
        (
            it[0],
            builder.build_select(
                is_absent,
                builder.build_binary("arith.subi", it[1], it[0]),
                zero,
            ),
        )
    });
    // flang allocates from the first member by path to one element past the address of the last.
    let mut ranges = Vec::from_iter(
        gaps.enumerate()
            .map(|(index, gap)| (if index == 0 { "[-2]" } else { "[-1]" }, gap)),
    );
    let last_path = format!("[{}]", i32::MAX);
    ranges.push((
        &last_path,
        (builder.build_binary("arith.subi", end, one), zero),
    ));

    let (mut members, mut paths) = (
        item.get_segment(map::MEMBERS),
        item.get_array_attribute(map::PATHS),
    );
    for (path, (address, size)) in ranges {
        let member = builder.build_range_map(address, builder.parse_type("i8"), size, flags);
        openmp::add_target_map(construct, member);
        members.push(member.result());
        paths.push(item.parse_attribute(path));
    }
    item.set_segment(map::MEMBERS, &members);
    item.set_array_attribute(map::PATHS, &paths);
}

fn build_is_unmapped(
    module: Operation,
    builder: Builder,
    construct: Operation,
    address: Value,
) -> Value {
    let integer_type = [builder.parse_type("i32")];
    let device = construct.get_segment(target::DEVICE).pop();
    let device = device.unwrap_or_else(|| {
        builder
            .build_call(module, "omp_get_default_device", &[], &integer_type)
            .result()
    });
    let arguments = [
        builder.build_convert(address, "!fir.ref<i64>"),
        builder.build_convert(device, "i32"),
    ];
    let is_present = builder.build_call(module, "omp_target_is_present", &arguments, &integer_type);
    builder.build_compare(
        Predicate::Equal,
        is_present.result(),
        builder.build_integer(0, "i32"),
    )
}
