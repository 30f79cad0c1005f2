//! flang 22 cannot compile an integer power of a complex number for NVPTX. For AMD's GPUs it uses the
//! logarithm, which is slow and inexact. This multiplies, as the host does.

use crate::fir::Predicate;
use crate::mlir::{Builder, Operation, Value};

pub fn expand_integer_powers(module: Operation) {
    for power in module.find_all("complex.powi") {
        let operands = power.operands();
        power.result().replace_uses_with(build_integer_power(
            Builder::before(power),
            operands[0],
            operands[1],
        ));
        power.erase();
    }
}

/// By repeated squaring.
fn build_integer_power(builder: Builder, base: Value, exponent: Value) -> Value {
    let type_name = base.get_type().to_string();
    let part_name = type_name
        .trim_start_matches("complex<")
        .trim_end_matches('>');
    let parts = [1, 0].map(|it| builder.build_convert(builder.build_integer(it, "i32"), part_name));
    let unit = builder
        .build("complex.create", &parts, &[base.get_type()])
        .result();
    let exponent = builder.build_convert(exponent, "i64");
    let [zero, one, width] = [0, 1, 64].map(|it| builder.build_integer(it, "i64"));
    let magnitude = builder.build_binary(
        "arith.maxsi",
        exponent,
        builder.build_binary("arith.subi", zero, exponent),
    );
    let leading_zeros = builder
        .build("math.ctlz", &[magnitude], &[magnitude.get_type()])
        .result();
    let bit_count = builder.build_binary("arith.subi", width, leading_zeros);
    let [product, square] = [unit, base].map(|it| builder.build_temporary(it));

    let (body, index) = builder.build_loop(builder.build_convert(bit_count, "index"));
    let shift = body.build_binary("arith.subi", body.build_convert(index, "i64"), one);
    let bit = body.build_binary(
        "arith.andi",
        body.build_binary("arith.shrui", magnitude, shift),
        one,
    );
    let (factor, partial) = (body.build_load(square), body.build_load(product));
    let is_clear = body.build_compare(Predicate::Equal, bit, zero);
    body.build_store(
        body.build_select(
            is_clear,
            partial,
            body.build_binary("fir.mulc", partial, factor),
        ),
        product,
    );
    body.build_store(body.build_binary("fir.mulc", factor, factor), square);

    let product = builder.build_load(product);
    let is_negative = builder.build_compare(Predicate::Less, exponent, zero);
    builder.build_if(is_negative, &[product], |builder| {
        vec![builder.build_binary("complex.div", unit, product)]
    })[0]
}
