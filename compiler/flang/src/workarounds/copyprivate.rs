//! For `copyprivate`, flang 22 has the other threads read the variable where it is, which on a GPU may
//! be a stack that they cannot access. This broadcasts the address of a shallow copy on the heap.

use crate::fir::{self, Predicate};
use crate::mlir::{Builder, Operation, Value};

/// The operand segment of `omp.single`.
const COPYPRIVATE: usize = 2;
const FUNCTIONS: &str = "copyprivate_syms";
const COPY_ADDRESS: &str = "__ompdevice_copy_address";
const BUFFER_TYPE: &str = "!fir.heap<!fir.array<?xi8>>";

pub fn broadcast_through_heap(module: Operation) {
    for single in module
        .find_all("omp.single")
        .into_iter()
        .filter(|it| it.has_attribute(FUNCTIONS))
    {
        let (mut variables, mut functions) = (
            single.get_segment(COPYPRIVATE),
            single.get_array_attribute(FUNCTIONS),
        );
        for (variable, function) in variables.iter_mut().zip(&mut functions) {
            if !variable.get_type().to_string().starts_with("!fir.boxchar") {
                *variable = stage_variable(
                    module,
                    single,
                    *variable,
                    &function.as_name().unwrap_or_default(),
                );
                *function = single.parse_attribute(&format!("@{COPY_ADDRESS}"));
            }
        }
        define_address_copy(module);
        single.set_segment(COPYPRIVATE, &variables);
        single.set_array_attribute(FUNCTIONS, &functions);
    }
}

/// Returns the variable that is to be broadcast instead.
fn stage_variable(
    module: Operation,
    single: Operation,
    variable: Value,
    copy_function: &str,
) -> Value {
    let text = variable.get_type().to_string();
    // Otherwise the copy is of the variable itself, which may be the descriptor of a pointer.
    let is_described =
        fir::get_described_type(&text).is_some_and(|it| fir::strip_reference(it) == it);
    let before = Builder::before(single);
    let null = before.build_integer(0, "i64");
    let [broadcast_address, own_address] = [(); 2].map(|()| before.build_temporary(null));

    for end in single
        .get_blocks(0)
        .into_iter()
        .filter_map(|it| it.operations().pop())
        .filter(|it| it.is("omp.terminator"))
    {
        let builder = Builder::before(end);
        let (address, size) = match is_described {
            true => builder.build_described_range(builder.build_descriptor(variable)),
            false => builder.build_object_range(variable),
        };
        let buffer = builder.build_segmented(
            "fir.allocmem",
            &[&[], &[size]],
            &[builder.parse_type(BUFFER_TYPE)],
            0,
        );
        let buffer = buffer
            .set_parsed_attribute("in_type", fir::strip_reference(BUFFER_TYPE))
            .result();
        let buffer = builder.build_convert(buffer, "i64");
        let [to, from] = [buffer, address].map(|it| {
            builder.build_convert(builder.build_convert(it, "!fir.ref<i8>"), "!llvm.ptr")
        });
        (builder.build(
            "llvm.intr.memcpy",
            &[to, from, builder.build_convert(size, "i64")],
            &[],
        ))
        .set_parsed_attribute("isVolatile", "false");
        builder.build_store(buffer, broadcast_address);
        builder.build_store(buffer, own_address);
    }

    let builder = Builder::after(single);
    let own_buffer = builder.build_load(own_address);
    builder.build_if(
        builder.build_compare(Predicate::Equal, own_buffer, null),
        &[],
        |builder| {
            let buffer = builder.build_load(broadcast_address);
            let source = match is_described {
                true => builder.build_with_base_address(variable, buffer),
                false => builder.build_convert(buffer, &text),
            };
            builder.build_call(module, copy_function, &[variable, source], &[]);
            Vec::new()
        },
    );
    builder.build("omp.barrier", &[], &[]);
    builder.build(
        "fir.freemem",
        &[builder.build_convert(own_buffer, BUFFER_TYPE)],
        &[],
    );
    broadcast_address
}

fn define_address_copy(module: Operation) {
    if fir::list_symbols(module).contains_key(COPY_ADDRESS) {
        return;
    }
    let parameter_types = [module.parse_type("!fir.ref<i64>"); 2];
    let function = fir::declare_function(module, COPY_ADDRESS, &parameter_types, &[]);
    let body = function
        .set_parsed_attribute("llvm.linkage", "#llvm.linkage<internal>")
        .append_block(0, &parameter_types);
    let builder = Builder::at_end(body);
    builder.build_store(builder.build_load(body.arguments()[1]), body.arguments()[0]);
    builder.build("func.return", &[], &[]);
}
