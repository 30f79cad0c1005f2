//! `LowerReductions`: tells the runtime the layout of a reduction's variables.
//!
//! The runtime gets only a list of addresses, and callbacks. With the layout, warps exchange all the
//! variables between two barriers, where the compiler's callback has two for every four bytes. And
//! each thread can have its own copy of a team's variables, so all help to reduce the teams' totals.

use std::collections::HashMap;

use anyhow::Result;
use ompdevice_abi::{MAX_WARP_PARTIAL_BYTES, MAX_WARPS, attributes, symbols};
use ompdevice_ir::{Builder, Call, Function, Module, Predicate, Type, Value};

use super::build_runtime_call;
use crate::Pass;
use crate::outlining::make_conditional;

/// On a function that all threads of a team call from serial code, and in which only the main
/// thread uses the arguments.
const COLLECTIVE: &str = "ompdevice-collective";

/// Each entry point, and the index of the list among its arguments. The shuffle callback and the
/// inter-warp callback follow the list.
const ENTRIES: [(&str, usize); 2] = [
    (symbols::PARALLEL_REDUCE, 2),
    (symbols::TEAMS_REDUCE, TEAMS_LIST),
];
const TEAMS_BUFFER: usize = 1;
const TEAMS_LIST: usize = 4;

/// A variable, and its offset in a record that holds them all.
#[derive(Clone, Copy)]
struct Element {
    size: u64,
    alignment: u32,
    offset: u64,
    /// The list holds the address of a Fortran descriptor, which begins with the variable's.
    has_descriptor: bool,
}

struct Layout(Vec<Element>);

impl Layout {
    fn parse(text: &str) -> Option<Self> {
        let mut end = 0_u64;
        let parse_element = |entry: &str| {
            let (size, alignment) = entry.trim_start_matches('*').split_once(':')?;
            let (size, alignment): (u64, u32) = (size.parse().ok()?, alignment.parse().ok()?);
            let offset = end.checked_next_multiple_of(alignment.into())?;
            end = offset + size;
            Some(Element {
                size,
                alignment,
                offset,
                has_descriptor: entry.starts_with('*'),
            })
        };
        text.split(',')
            .map(parse_element)
            .collect::<Option<_>>()
            .map(Self)
    }

    /// A whole number of the 8-byte words that the runtime moves.
    fn get_record_size(&self) -> u64 {
        self.0
            .last()
            .map_or(0, |last| last.offset + last.size)
            .next_multiple_of(8)
    }

    fn build_record(&self, builder: &Builder) -> Value {
        let alignment = self.0.iter().map(|it| it.alignment).fold(8, u32::max);
        builder.build_stack_variable(self.get_record_size(), alignment)
    }

    fn build_pack(&self, builder: &Builder, record: Value, variables: &[Value]) {
        for (element, &variable) in self.0.iter().zip(variables) {
            builder.build_memcpy(
                builder.build_byte_offset(record, element.offset),
                variable,
                element.size,
                element.alignment,
            );
        }
    }

    fn build_unpack(&self, builder: &Builder, record: Value, variables: &[Value]) {
        for (element, &variable) in self.0.iter().zip(variables) {
            builder.build_memcpy(
                variable,
                builder.build_byte_offset(record, element.offset),
                element.size,
                element.alignment,
            );
        }
    }

    fn build_load_list(&self, builder: &Builder, list: Value) -> Vec<Value> {
        let load_address = |(index, element): (usize, &Element)| {
            let entry = builder.build_load_entry(list, index);
            if element.has_descriptor {
                builder.build_load_entry(entry, 0)
            } else {
                entry
            }
        };
        self.0.iter().enumerate().map(load_address).collect()
    }
}

pub fn annotate_reduction_layouts(module: Module) {
    for (name, list_index) in ENTRIES {
        for call in module.find_calls(name) {
            let shuffle = call
                .arguments()
                .get(list_index + 1)
                .and_then(|it| it.as_function());
            if let Some(layout) = shuffle.and_then(describe_layout) {
                call.set_attribute(attributes::REDUCTION_LAYOUT, &layout);
            }
        }
    }
}

/// The unoptimized shuffle callback has a variable for each of another lane's elements, and a list
/// of their addresses, or of descriptors that hold them. Any other shape gives `None`.
fn describe_layout(shuffle: Function) -> Option<String> {
    let module = shuffle.module();
    let (mut entries, mut list, mut described) = (Vec::new(), None, HashMap::new());
    for store in shuffle
        .instructions()
        .into_iter()
        .filter_map(|it| it.as_store())
    {
        let Some(stored) = store.stored_value().get_underlying_object().as_alloca() else {
            continue;
        };
        let container = store.address().get_underlying_object().as_alloca()?;
        if container.allocated_type().field_types().is_some() {
            described.insert(container, stored);
            continue;
        }
        let offset = store.address().as_instruction()?.get_constant_offset()?;
        if *list.get_or_insert(container) != container || offset != 8 * entries.len() as i64 {
            return None;
        }
        let (prefix, element) = described
            .get(&stored)
            .map_or(("", stored), |&data| ("*", data));
        let alignment = module.get_alignment(element.allocated_type());
        entries.push(format!("{prefix}{}:{alignment}", element.get_size()?));
    }
    (list?.get_size()? == 8 * entries.len() as u64).then(|| entries.join(","))
}

fn add_helper(module: Module, name: &str, parameters: &[Type]) -> (Function, Builder) {
    let function = module.add_function(name, module.void_type().function_of(parameters));
    function.make_internal();
    ["alwaysinline", "convergent", "nounwind"]
        .into_iter()
        .for_each(|it| function.add_attribute(it));
    let exit = Builder::at_end(function.append_block()).build_return_void();
    (function, Builder::before(exit))
}

pub fn replace_inter_warp_callbacks(module: Module) -> Result<()> {
    let mut callbacks = HashMap::new();
    let mut scratch_variables = HashMap::new();
    for (name, list_index) in ENTRIES {
        for call in module.find_calls(name) {
            let text = call
                .get_attribute(attributes::REDUCTION_LAYOUT)
                .unwrap_or_default();
            let Some(layout) = Layout::parse(&text) else {
                continue;
            };
            let size = layout.get_record_size();
            if !callbacks.contains_key(&text) {
                let scratch_size = size.min(MAX_WARP_PARTIAL_BYTES) * MAX_WARPS as u64;
                let scratch = *scratch_variables.entry(scratch_size).or_insert_with(|| {
                    module
                        .add_shared_variable("warp_partials", module.bytes_type(scratch_size), 8)
                        .get_generic_address()
                });
                callbacks.insert(
                    text.clone(),
                    build_inter_warp_callback(module, &layout, scratch)?,
                );
            }
            call.set_operand(list_index + 2, callbacks[&text].as_value());
            Pass::LowerReductions.emit_remark(
                *call,
                &format!("warps exchange the reduction's {size} bytes through shared memory"),
            );
        }
    }
    Ok(())
}

fn build_inter_warp_callback(module: Module, layout: &Layout, scratch: Value) -> Result<Function> {
    let (function, builder) = add_helper(
        module,
        "gather_warp_partials",
        &[module.pointer_type(), module.integer_type(32)],
    );
    let parameters = function.parameters();
    let record = layout.build_record(&builder);
    let variables = layout.build_load_list(&builder, parameters[0]);
    layout.build_pack(&builder, record, &variables);
    let size = module.const_i64(layout.get_record_size() as i64);
    build_runtime_call(
        &builder,
        symbols::GATHER_WARP_PARTIALS,
        &[record, size, scratch, parameters[1]],
    )?;
    layout.build_unpack(&builder, record, &variables);
    Ok(function)
}

pub fn is_collective(call: Call) -> bool {
    call.callee()
        .is_some_and(|callee| callee.has_attribute(COLLECTIVE))
}

/// Without a layout, or with descriptors, a reduction across teams is left to the main thread.
fn get_collective_layout(call: Call) -> Option<Layout> {
    let layout = Layout::parse(&call.get_attribute(attributes::REDUCTION_LAYOUT)?)?;
    let is_known = |(index, argument): (usize, Value)| {
        [TEAMS_BUFFER, TEAMS_LIST].contains(&index) || argument.is_constant()
    };
    let are_arguments_known = call.arguments().into_iter().enumerate().all(is_known);
    (are_arguments_known && !layout.0.iter().any(|it| it.has_descriptor)).then_some(layout)
}

pub fn can_be_collective(call: Call) -> bool {
    get_collective_layout(call).is_some()
}

/// Makes a reduction across teams, in a guarded kernel's serial code, a collective call if it can be.
pub fn make_collective(call: Call) -> Result<()> {
    let Some(layout) = get_collective_layout(call) else {
        return Ok(());
    };
    let mut arguments = call.arguments();
    let module = call.function().module();
    let caller_list = arguments[TEAMS_LIST];
    // Its parameters are the addresses of the result and of each variable.
    let (function, builder) = add_helper(
        module,
        "reduce_across_teams",
        &vec![module.pointer_type(); 1 + layout.0.len()],
    );
    function.add_attribute(COLLECTIVE);
    let parameters = function.parameters();
    let record = layout.build_record(&builder);
    let list = builder.build_stack_variable(8 * layout.0.len() as u64, 8);
    for (index, element) in layout.0.iter().enumerate() {
        builder.build_store_entry(
            list,
            index,
            builder.build_byte_offset(record, element.offset),
        );
    }
    builder.build_zero_fill(record, layout.get_record_size(), 8);
    let thread_id = build_runtime_call(&builder, symbols::GET_MEMBER_ID, &[])?;
    let is_main = builder.build_compare(
        Predicate::LLVMIntEQ,
        thread_id.as_value(),
        module.const_i32(0),
    );
    layout.build_pack(&builder, record, &parameters[1..]);
    let buffer = build_runtime_call(&builder, symbols::GET_REDUCTION_BUFFER, &[])?;
    (arguments[TEAMS_BUFFER], arguments[TEAMS_LIST]) = (buffer.as_value(), list);
    let reduction = build_runtime_call(&builder, symbols::REDUCE_TEAM_TOTALS, &arguments)?;
    layout.build_unpack(&builder, record, &parameters[1..]);
    let result = builder.build_store(reduction.as_value(), parameters[0]);
    let get_next = |value: Value| {
        value
            .as_instruction()
            .and_then(|it| it.next())
            .expect("the helper ends in a return")
    };
    make_conditional(
        get_next(is_main),
        buffer.previous().expect("the variables are packed first"),
        is_main,
        true,
    );
    make_conditional(get_next(reduction.as_value()), *result, is_main, true);

    let result = Builder::at_entry(call.function()).build_stack_variable(4, 4);
    let builder = Builder::before(*call);
    builder.build_call(
        function,
        &[vec![result], layout.build_load_list(&builder, caller_list)].concat(),
    );
    call.replace_with(builder.build_load(call.get_type(), result).as_value());
    Ok(())
}
