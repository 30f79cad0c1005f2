//! The operations of MLIR's OpenMP dialect. A constant is the index of a clause's operand segment.

use std::collections::HashMap;

use ompdevice_abi::release::select_for_release;

use crate::fir;
use crate::mlir::{Attribute, Builder, Operation, Type, Value};

/// `omp.target`.
pub mod target {
    use super::select_for_release;

    pub const DEVICE: usize = select_for_release([3, 4]);
    pub const HAS_DEVICE_ADDR: usize = select_for_release([4, 6]);
    pub const HOST_EVAL: usize = select_for_release([5, 7]);
    pub const IF: usize = select_for_release([6, 8]);
    pub const IN_REDUCTION: usize = select_for_release([7, 9]);
    pub const MAP: usize = select_for_release([9, 11]);
    pub const PRIVATE: usize = select_for_release([10, 13]);
}

/// `omp.target_data`.
pub mod target_data {
    use super::select_for_release;

    pub const DEVICE: usize = 0;
    pub const IF: usize = 1;
    pub const MAP: usize = 2;
    pub const USE_DEVICE_ADDR: usize = select_for_release([3, 4]);
    pub const USE_DEVICE_PTR: usize = select_for_release([4, 5]);
}

/// The directives that map or copy data, and have no region.
pub mod data_directive {
    use super::select_for_release;

    pub const NAMES: [&str; 3] = [
        "omp.target_enter_data",
        "omp.target_exit_data",
        "omp.target_update",
    ];
    pub const DEPEND: usize = 0;
    pub const DEVICE: usize = select_for_release([1, 2]);
    pub const IF: usize = select_for_release([2, 3]);
    pub const MAP: usize = select_for_release([3, 4]);
    pub const SEGMENT_COUNT: usize = select_for_release([4, 6]);
}

/// `omp.task`.
pub mod task {
    use super::select_for_release;

    pub const DEPEND: usize = select_for_release([2, 4]);
    pub const FINAL: usize = select_for_release([3, 6]);
    pub const IF: usize = select_for_release([4, 7]);
    pub const IN_REDUCTION: usize = select_for_release([5, 8]);
    pub const PRIVATE: usize = select_for_release([7, 10]);
    pub const DETACH: usize = select_for_release([8, 11]);
    pub const SEGMENT_COUNT: usize = select_for_release([9, 12]);
}

/// `omp.teams`.
pub mod teams {
    use super::select_for_release;

    pub const PRIVATE: usize = select_for_release([5, 6]);
}

/// `omp.map.info`.
pub mod map {
    /// The attribute that has, for each member, the indices of the components that lead to it.
    pub const PATHS: &str = "members_index";
    /// If it has an operand, the map is of the data that a descriptor describes.
    pub const BASE_ADDRESS: usize = 1;
    /// The attribute that has the type of the mapped variable, or of its elements.
    pub const TYPE: &str = super::select_for_release(["var_type", "var_ptr_type"]);
    pub const MEMBERS: usize = 2;
    pub const BOUNDS: usize = 3;
}

/// The operands of `omp.map.bounds`. Both bounds are inclusive, and count from zero.
pub mod bounds {
    pub const LOWER: usize = 0;
    pub const UPPER: usize = 1;
    pub const EXTENT: usize = 2;
}

/// The regions of `omp.private`.
pub mod privatizer {
    pub const INIT: usize = 0;
    pub const COPY: usize = 1;
    pub const DEALLOC: usize = 2;
}

/// The attribute that names the `omp.private` of each private variable of a construct.
pub const PRIVATE_RECIPES: &str = "private_syms";

pub fn find_recipe(symbols: &HashMap<String, Operation>, name: Attribute) -> Operation {
    symbols[&name.as_name().expect("it refers to a symbol")]
}

pub fn is_firstprivate(recipe: Operation) -> bool {
    recipe
        .print_attribute("data_sharing_type")
        .contains("firstprivate")
}

/// Builds a copy of `variable` by `recipe`, and returns its address. `end` is where the copy is freed.
pub fn build_private_copy(
    builder: Builder,
    end: Builder,
    recipe: Operation,
    variable: Value,
) -> Value {
    let copy_type = builder.parse_type(&recipe.print_attribute("type"));
    let is_reference = variable.get_type() != copy_type;
    let original = if is_reference {
        variable
    } else {
        builder.build_temporary(variable)
    };
    let copy = builder.build_alloca(copy_type);
    inline_region(builder, recipe, privatizer::INIT, &[original, copy]);
    inline_region(builder, recipe, privatizer::COPY, &[original, copy]);
    inline_region(end, recipe, privatizer::DEALLOC, &[copy]);
    copy
}

fn inline_region(builder: Builder, recipe: Operation, region: usize, arguments: &[Value]) {
    let copy = Builder::before(recipe).build_copy(recipe);
    for block in copy.get_blocks(region) {
        for (parameter, &argument) in block.arguments().into_iter().zip(arguments) {
            parameter.replace_uses_with(argument);
        }
        for operation in block
            .operations()
            .into_iter()
            .filter(|it| !it.is_any(&["omp.yield", "fir.yield"]))
        {
            builder.move_operation(operation);
        }
    }
    copy.erase();
}

pub fn is_device_module(module: Operation) -> bool {
    module.print_attribute("omp.is_target_device") == "true"
}

/// The argument of `construct`'s region that stands for the first operand of its segment `MAP`.
fn get_first_map_argument(construct: Operation) -> usize {
    let segments = construct.segments();
    [
        target::HAS_DEVICE_ADDR,
        target::HOST_EVAL,
        target::IN_REDUCTION,
    ]
    .map(|it| segments[it].len())
    .iter()
    .sum()
}

/// The maps of an `omp.target`, each with the argument that stands for it in the region.
pub fn list_target_maps(construct: Operation) -> Vec<(Operation, Value)> {
    let arguments = construct
        .body()
        .arguments()
        .split_off(get_first_map_argument(construct));
    construct
        .get_segment(target::MAP)
        .into_iter()
        .map(Value::get_owner)
        .zip(arguments)
        .collect()
}

/// The private variables of an `omp.target`, each with the argument that stands for it in the region.
pub fn list_target_privates(construct: Operation) -> Vec<(Value, Value)> {
    let first = get_first_map_argument(construct) + construct.get_segment(target::MAP).len();
    let arguments = construct.body().arguments().split_off(first);
    construct
        .get_segment(target::PRIVATE)
        .into_iter()
        .zip(arguments)
        .collect()
}

/// Calls `replace` with each private variable of an `omp.target`, its argument and its recipe's name.
/// If that returns a value, the region uses it, and the variable is no longer private.
pub fn replace_target_privates(
    construct: Operation,
    mut replace: impl FnMut(Value, Value, Attribute) -> Option<Value>,
) {
    let (mut kept_variables, mut kept_names) = (Vec::new(), Vec::new());
    let names = construct.get_array_attribute(PRIVATE_RECIPES);
    for ((variable, argument), name) in list_target_privates(construct).into_iter().zip(names) {
        if let Some(replacement) = replace(variable, argument, name) {
            argument.replace_uses_with(replacement);
            construct.body().erase_argument(argument);
        } else {
            kept_variables.push(variable);
            kept_names.push(name);
        }
    }
    construct.set_segment(target::PRIVATE, &kept_variables);
    construct.set_array_attribute(PRIVATE_RECIPES, &kept_names);
}

/// Adds a map to an `omp.target`, and returns the argument that stands for it in the region.
pub fn add_target_map(construct: Operation, item: Operation) -> Value {
    let mut maps = construct.get_segment(target::MAP);
    let index = get_first_map_argument(construct) + maps.len();
    maps.push(item.result());
    construct.set_segment(target::MAP, &maps);
    construct
        .body()
        .insert_argument(index, item.result().get_type())
}

pub fn list_bounds(item: Operation) -> Vec<Operation> {
    item.get_segment(map::BOUNDS)
        .into_iter()
        .map(Value::get_owner)
        .collect()
}

/// The maps among `items` and their members that have no members themselves.
pub fn list_leaf_maps(items: Vec<Value>) -> Vec<Operation> {
    let mut leaves = Vec::new();
    for item in items.into_iter().map(Value::get_owner) {
        let members = item.get_segment(map::MEMBERS);
        for leaf in if members.is_empty() {
            vec![item]
        } else {
            list_leaf_maps(members)
        } {
            // A member may also be an operand of the directive.
            if !leaves.contains(&leaf) {
                leaves.push(leaf);
            }
        }
    }
    leaves
}

pub fn list_map_flags(item: Operation) -> Vec<String> {
    let text = item.print_attribute("map_type");
    let list = text
        .trim_start_matches("#omp<clause_map_flags ")
        .trim_end_matches('>');
    list.split('|').map(String::from).collect()
}

pub fn has_map_flag(item: Operation, flag: &str) -> bool {
    list_map_flags(item).iter().any(|it| it == flag)
}

/// Whether the map passes a scalar by value.
pub fn is_by_copy(item: Operation) -> bool {
    item.print_attribute("map_capture_type").contains("ByCopy")
}

/// `flags` is a list such as `to|from`, and `capture` is `ByRef` or `ByCopy`.
pub fn set_map_kind(item: Operation, flags: &str, capture: &str) {
    item.set_parsed_attribute("map_type", &format!("#omp<clause_map_flags {flags}>"));
    item.set_parsed_attribute(
        "map_capture_type",
        &format!("#omp<variable_capture_kind({capture})>"),
    );
}

/// Makes the map's size zero unless `condition` holds, which makes libomptarget ignore it.
pub fn make_map_conditional(item: Operation, condition: Value) {
    let builder = Builder::before(item);
    let mut list = item.get_segment(map::BOUNDS);
    let last = list
        .pop()
        .unwrap_or_else(|| builder.build_bounds(builder.build_index(1)));
    let operands = last.get_owner().operands();
    let before_lower = builder.build_binary(
        "arith.subi",
        operands[bounds::LOWER],
        builder.build_index(1),
    );
    let upper = builder.build_select(condition, operands[bounds::UPPER], before_lower);
    let replacement = builder.build_copy(last.get_owner());
    replacement.set_operand(bounds::UPPER, upper);
    list.push(replacement.result());
    item.set_segment(map::BOUNDS, &list);
}

impl Builder {
    /// Moves the region of `construct` here. It may have several blocks, so it goes into a `taskgroup`,
    /// which flang does not outline, and which has no effect on a device that defers no task.
    pub fn build_inline_region(self, construct: Operation) {
        self.build_segmented("omp.taskgroup", &[&[][..]; 3], &[], 1)
            .take_region(construct, 0);
    }

    /// Builds the data directive `name` for `item`. `device` and `condition` have at most one value.
    pub fn build_data_directive(
        self,
        name: &str,
        device: &[Value],
        condition: &[Value],
        item: Operation,
    ) {
        use data_directive::{DEVICE, IF, MAP, SEGMENT_COUNT};
        let items = [item.result()];
        let mut segments = [&[][..]; SEGMENT_COUNT];
        (segments[DEVICE], segments[IF], segments[MAP]) = (device, condition, &items);
        self.build_segmented(name, &segments, &[], 0);
    }

    /// The bounds of a whole dimension.
    pub fn build_bounds(self, extent: Value) -> Value {
        let (zero, one) = (self.build_index(0), self.build_index(1));
        let upper = self.build_binary("arith.subi", extent, one);
        let segments: [&[Value]; 5] = [&[zero], &[upper], &[extent], &[one], &[one]];
        self.build_segmented(
            "omp.map.bounds",
            &segments,
            &[self.parse_type("!omp.map_bounds_ty")],
            0,
        )
        .result()
    }

    /// Builds a map by reference. `mapped_type` is an element's if there are `bounds`.
    pub fn build_map(
        self,
        address: Value,
        mapped_type: Type,
        bounds: &[Value],
        flags: &str,
    ) -> Operation {
        let item = self.build_segmented(
            "omp.map.info",
            &[&[address], &[], &[], bounds],
            &[address.get_type()],
            0,
        );
        set_map_kind(item, flags, "ByRef");
        item.set_parsed_attribute("name", "\"\"")
            .set_attribute(map::TYPE, mapped_type.to_attribute())
    }

    /// Builds a map of `count` elements at `address`, which is an integer.
    pub fn build_range_map(
        self,
        address: Value,
        element_type: Type,
        count: Value,
        flags: &str,
    ) -> Operation {
        let address =
            self.build_convert(address, &format!("!fir.ref<!fir.array<?x{element_type}>>"));
        self.build_map(address, element_type, &[self.build_bounds(count)], flags)
    }
}

/// Passes `value` to an `omp.target`, and returns it as `body` loads it in the region.
pub fn pass_to_target(construct: Operation, value: Value, body: Builder) -> Value {
    let builder = Builder::before(construct);
    let address = builder.build_temporary(value);
    let item = builder.build_map(address, fir::get_pointee_type(address), &[], "implicit");
    set_map_kind(item, "implicit", "ByCopy");
    body.build_load(add_target_map(construct, item))
}
