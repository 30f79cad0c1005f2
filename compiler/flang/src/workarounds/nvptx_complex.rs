//! flang 22 has no calling convention for complex numbers on NVPTX, and so rejects complex arguments
//! with `value`, complex results, and the intrinsics for which it calls C's library.
//!
//! This applies clang's convention: an argument is a `byval` pointer, and a result is a structure.

use crate::fir;
use crate::mlir::{Builder, Operation, Type, Value};

pub fn lower_calling_convention(module: Operation) {
    for power in module.find_all("complex.pow") {
        let result_type = power.result().get_type();
        let name = if result_type.to_string() == "complex<f32>" {
            "cpowf"
        } else {
            "cpow"
        };
        let call =
            Builder::before(power).build_call(module, name, &power.operands(), &[result_type]);
        power.result().replace_uses_with(call.result());
        power.erase();
    }
    let functions = module
        .body()
        .operations()
        .into_iter()
        .filter(|it| it.is("func.func"));
    let functions = Vec::from_iter(
        functions.filter(|it| it.print_attribute("function_type").contains("complex<")),
    );
    if !functions.is_empty() {
        functions.into_iter().for_each(lower_function);
        module
            .find_all("fir.call")
            .into_iter()
            .filter(|it| it.has_attribute("callee"))
            .for_each(lower_call);
    }
}

/// The types of the real and the imaginary part, if `value_type` is complex.
fn get_parts(value_type: Type) -> Option<String> {
    let text = value_type.to_string();
    let part = text.strip_prefix("complex<")?.strip_suffix('>')?;
    Some(format!("{part}, {part}"))
}

fn lower_parameter_type(scope: Operation, original: Type) -> Type {
    get_parts(original).map_or(original, |_| {
        scope.parse_type(&format!("!fir.ref<{original}>"))
    })
}

fn lower_result_type(scope: Operation, original: Type) -> Type {
    get_parts(original).map_or(original, |parts| {
        scope.parse_type(&format!("tuple<{parts}>"))
    })
}

fn mark_by_value_arguments(operation: Operation, types: &[Type]) {
    let mut attributes = operation.get_array_attribute("arg_attrs");
    attributes.resize(types.len(), operation.parse_attribute("{}"));
    for (attribute, &argument_type) in attributes.iter_mut().zip(types) {
        if let Some(parts) = get_parts(argument_type) {
            *attribute =
                operation.parse_attribute(&format!("{{llvm.byval = !llvm.struct<({parts})>}}"));
        }
    }
    operation.set_array_attribute("arg_attrs", &attributes);
}

/// Gives `value` the type `new_type`. Its users get the old type back from `build_original`.
fn retype(value: Value, new_type: Type, build_original: impl FnOnce(Type) -> Value) {
    let original = value.get_type();
    if new_type != original {
        value.set_type(new_type);
        value.wrap_uses(|| build_original(original));
    }
}

fn build_bit_cast(builder: Builder, value: Value, to: Type) -> Value {
    builder.build_load(
        builder.build_convert(builder.build_temporary(value), &format!("!fir.ref<{to}>")),
    )
}

fn lower_function(function: Operation) {
    let (parameters, results) = function.get_signature();
    mark_by_value_arguments(function, &parameters);
    let parameters = Vec::from_iter(
        parameters
            .into_iter()
            .map(|it| lower_parameter_type(function, it)),
    );
    let results = Vec::from_iter(
        results
            .into_iter()
            .map(|it| lower_result_type(function, it)),
    );
    fir::set_signature(function, &parameters, &results);
    let Some(&entry) = function.get_blocks(0).first() else {
        return;
    };
    for (parameter, new_type) in entry.arguments().into_iter().zip(parameters) {
        retype(parameter, new_type, |_| {
            Builder::at_start(entry).build_load(parameter)
        });
    }
    for exit in function.find_all("func.return") {
        for (value, &new_type) in exit
            .operands()
            .into_iter()
            .zip(&results)
            .filter(|it| it.0.get_type() != *it.1)
        {
            exit.replace_operand(
                value,
                build_bit_cast(Builder::before(exit), value, new_type),
            );
        }
    }
}

fn lower_call(call: Operation) {
    let types = Vec::from_iter(call.operands().into_iter().map(Value::get_type));
    for (index, argument) in call
        .operands()
        .into_iter()
        .enumerate()
        .filter(|it| get_parts(it.1.get_type()).is_some())
    {
        call.set_operand(index, Builder::before(call).build_temporary(argument));
        mark_by_value_arguments(call, &types);
    }
    for result in call.results() {
        retype(
            result,
            lower_result_type(call, result.get_type()),
            |original| build_bit_cast(Builder::after(call), result, original),
        );
    }
}
