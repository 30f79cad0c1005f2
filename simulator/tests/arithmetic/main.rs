//! The interpreter's arithmetic, conversions and intrinsics, against the same IR compiled for the host.
//!
//! LLVM declares an intrinsic, and adds the types to its name, where it is called.

mod compare;
mod host;

use compare::Type::Integer;
use compare::{BFLOAT, DOUBLE, FLOAT, HALF, Operation, Type, compare_with_host};

const I1: Type = Integer(1);
const I32: Type = Integer(32);
const I64: Type = Integer(64);
const INTEGER_TYPES: [Type; 7] = [
    I1,
    Integer(8),
    Integer(23),
    I32,
    I64,
    Integer(65),
    Integer(128),
];
const FLOAT_TYPES: [Type; 3] = [HALF, FLOAT, DOUBLE];

fn split_names(list: &str) -> impl Iterator<Item = &str> {
    list.split_whitespace()
}

/// `%r` is the intrinsic of this name, called on the operands.
fn emit_call(name: &str, operands: &[Type], result: Type) -> String {
    let arguments = operands
        .iter()
        .zip(["%a", "%b", "%c"])
        .map(|(ty, name)| format!("{ty} {name}"));
    format!(
        "%r = call {result} @llvm.{name}({})",
        arguments.collect::<Vec<_>>().join(", ")
    )
}

fn make_intrinsic(name: &str, operands: &[Type], result: Type) -> Operation {
    Operation::new(operands, result, emit_call(name, operands, result))
}

fn make_cast(name: &str, from: Type, to: Type) -> Operation {
    Operation::new(&[from], to, format!("%r = {name} {from} %a to {to}"))
}

#[test]
fn integer_instructions_match_host() {
    let mut operations = Vec::new();
    for t in INTEGER_TYPES {
        let mut add = |result, body| operations.push(Operation::new(&[t, t], result, body));
        for name in split_names("add sub mul and or xor") {
            add(t, format!("%r = {name} {t} %a, %b"));
        }
        for name in split_names("eq ne ult ule ugt uge slt sle sgt sge") {
            add(I1, format!("%r = icmp {name} {t} %a, %b"));
        }
        add(
            t,
            format!("%is = icmp ult {t} %a, %b\n%r = select i1 %is, {t} %a, {t} %b"),
        );
        if t == I1 {
            continue;
        }
        for name in split_names("shl lshr ashr") {
            add(
                t,
                format!("%n = urem {t} %b, {}\n%r = {name} {t} %a, %n", t.bits()),
            );
        }
        for name in split_names("udiv urem sdiv srem") {
            // The divisor is neither 0 nor -1.
            let divisor = format!(
                "%up = add {t} %b, 1\n%is = icmp ult {t} %up, 2\n%d = select i1 %is, {t} -7, {t} %b"
            );
            add(t, format!("{divisor}\n%r = {name} {t} %a, %d"));
        }
    }
    compare_with_host(&operations);
}

#[test]
fn integer_intrinsics_match_host() {
    let mut operations = Vec::new();
    for t in INTEGER_TYPES.into_iter().skip(1) {
        operations
            .extend(split_names("ctpop bitreverse").map(|name| make_intrinsic(name, &[t], t)));
        operations.extend(
            t.bits()
                .is_multiple_of(16)
                .then(|| make_intrinsic("bswap", &[t], t)),
        );
        let binary = "umin umax smin smax uadd.sat usub.sat sadd.sat ssub.sat";
        operations.extend(split_names(binary).map(|name| make_intrinsic(name, &[t, t], t)));
        operations
            .extend(split_names("ucmp scmp").map(|name| make_intrinsic(name, &[t, t], Integer(8))));
        operations.extend(split_names("fshl fshr").map(|name| make_intrinsic(name, &[t, t, t], t)));
        for name in split_names("abs ctlz cttz") {
            operations.push(Operation::new(
                &[t],
                t,
                format!("%r = call {t} @llvm.{name}({t} %a, i1 false)"),
            ));
        }
        for name in split_names("uadd usub umul sadd ssub smul") {
            operations.extend([t, I1].into_iter().enumerate().map(|(field, result)| {
                let body = format!(
                    "%both = call {{{t}, i1}} @llvm.{name}.with.overflow({t} %a, {t} %b)
                    %r = extractvalue {{{t}, i1}} %both, {field}"
                );
                Operation::new(&[t, t], result, body)
            }));
        }
    }
    compare_with_host(&operations);
}

#[test]
fn float_operations_match_host() {
    let mut operations = Vec::new();
    for t in FLOAT_TYPES {
        operations.push(Operation::new(&[t], t, format!("%r = fneg {t} %a")));
        for name in split_names("fadd fsub fmul fdiv frem") {
            operations.push(Operation::new(
                &[t, t],
                t,
                format!("%r = {name} {t} %a, %b"),
            ));
        }
        for name in split_names("oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno") {
            operations.push(Operation::new(
                &[t, t],
                I1,
                format!("%r = fcmp {name} {t} %a, %b"),
            ));
        }
        let unary = "fabs sqrt floor ceil trunc round roundeven rint nearbyint";
        operations.extend(split_names(unary).map(|name| make_intrinsic(name, &[t], t)));
        let binary = "copysign minimum maximum minimumnum maximumnum";
        operations.extend(split_names(binary).map(|name| make_intrinsic(name, &[t, t], t)));
        for name in split_names("minnum maxnum") {
            // Adding 0 normalizes the sign of a zero, which these intrinsics leave unspecified.
            let body = format!("%m = call {t} @llvm.{name}({t} %a, {t} %b)\n%r = fadd {t} %m, 0.0");
            operations.push(Operation::new(&[t, t], t, body));
        }
        operations.push(make_intrinsic("ldexp", &[t, I32], t));
        for class in 0..10 {
            let body = format!("%r = call i1 @llvm.is.fpclass({t} %a, i32 {})", 1 << class);
            operations.push(Operation::new(&[t], I1, body));
        }
    }
    // The host would round these twice for `half`.
    for t in [FLOAT, DOUBLE] {
        operations.push(make_intrinsic("fma", &[t, t, t], t));
        operations.extend(
            split_names("sin cos tan tanh exp exp2 log log2 log10")
                .map(|name| make_intrinsic(name, &[t], t)),
        );
        operations.push(make_intrinsic("pow", &[t, t], t));
        for (field, result) in [t, I32].into_iter().enumerate() {
            let body = format!(
                "%is_finite = call i1 @llvm.is.fpclass({t} %a, i32 504)
                %x = select i1 %is_finite, {t} %a, {t} 1.0
                %both = call {{{t}, i32}} @llvm.frexp({t} %x)
                %r = extractvalue {{{t}, i32}} %both, {field}"
            );
            operations.push(Operation::new(&[t], result, body));
        }
    }
    compare_with_host(&operations);
}

/// Returns IR that sets `%x` to `%a`, or to 1 unless `low < %a < high`.
fn emit_range_guard(t: Type, low: f64, high: f64) -> String {
    format!(
        "%above = fcmp ogt {t} %a, {low:.1}
        %below = fcmp olt {t} %a, {high:.1}
        %fits = and i1 %above, %below
        %x = select i1 %fits, {t} %a, {t} 1.0\n"
    )
}

#[test]
fn conversions_match_host() {
    let mut operations = vec![make_cast("fpext", BFLOAT, FLOAT)];
    for (index, narrow) in INTEGER_TYPES.into_iter().enumerate() {
        for &wide in &INTEGER_TYPES[index + 1..] {
            operations.extend([
                make_cast("zext", narrow, wide),
                make_cast("sext", narrow, wide),
                make_cast("trunc", wide, narrow),
            ]);
        }
    }
    for (narrow, wide) in [(HALF, FLOAT), (HALF, DOUBLE), (FLOAT, DOUBLE)] {
        operations.extend([
            make_cast("fpext", narrow, wide),
            make_cast("fptrunc", wide, narrow),
        ]);
    }
    for float in [FLOAT, DOUBLE] {
        for t in INTEGER_TYPES {
            operations.extend([make_cast("sitofp", t, float), make_cast("uitofp", t, float)]);
            operations.extend(
                split_names("fptosi.sat fptoui.sat").map(|name| make_intrinsic(name, &[float], t)),
            );
        }
        for t in [Integer(8), I32, I64] {
            let limit = 2f64.powi(t.bits() as i32 - 1);
            let signed = emit_range_guard(float, -limit, limit);
            let bodies = [
                format!("{signed}%r = fptosi {float} %x to {t}"),
                format!(
                    "{}%r = fptoui {float} %x to {t}",
                    emit_range_guard(float, -1.0, 2.0 * limit)
                ),
            ];
            operations.extend(bodies.map(|body| Operation::new(&[float], t, body)));
        }
        for name in split_names("lround llrint") {
            let limit = 2f64.powi(62);
            let body = format!(
                "{}%r = call i64 @llvm.{name}({float} %x)",
                emit_range_guard(float, -limit, limit)
            );
            operations.push(Operation::new(&[float], I64, body));
        }
    }
    operations.extend([
        make_cast("sitofp", I32, HALF),
        make_cast("uitofp", Integer(8), HALF),
    ]);
    compare_with_host(&operations);
}

#[test]
fn vector_aggregate_and_address_operations_match_host() {
    let operands =
        "%x = bitcast i64 %a to <4 x i16>\n%y = bitcast i64 %b to <4 x i16>\n%n = and i64 %c, 3";
    let vectors = [
        "%v = mul <4 x i16> %x, %y",
        "%v = call <4 x i16> @llvm.smax(<4 x i16> %x, <4 x i16> %y)",
        "%v = shufflevector <4 x i16> %x, <4 x i16> %y, <4 x i32> <i32 7, i32 0, i32 5, i32 0>",
        "%is = icmp slt <4 x i16> %x, %y\n%v = select <4 x i1> %is, <4 x i16> %x, <4 x i16> splat (i16 3)",
        "%e = extractelement <4 x i16> %y, i64 %n\n%v = insertelement <4 x i16> %x, i16 %e, i64 2",
        "%e = call i16 @llvm.vector.reduce.umax(<4 x i16> %y)\n%v = insertelement <4 x i16> %x, i16 %e, i64 %n",
        "%bytes = bitcast <4 x i16> %x to <8 x i8>\n%sum = add <8 x i8> %bytes, %bytes\n%v = bitcast <8 x i8> %sum to <4 x i16>",
        "%s = insertvalue {i8, [2 x <4 x i16>]} zeroinitializer, <4 x i16> %y, 1, 1
        %v = extractvalue {i8, [2 x <4 x i16>]} %s, 1, 1",
    ];
    let vectors =
        vectors.map(|body| format!("{operands}\n{body}\n%r = bitcast <4 x i16> %v to i64"));
    let address = "%base = inttoptr i64 %a to ptr
        %short = trunc i64 %b to i16
        %at = getelementptr {i8, [5 x {i16, i32}]}, ptr %base, i16 %short, i32 1, i64 %c, i32 1
        %r = ptrtoint ptr %at to i64";
    let bodies = vectors.into_iter().chain([address.into()]);
    compare_with_host(&Vec::from_iter(
        bodies.map(|body| Operation::new(&[I64; 3], I64, body)),
    ));
}

#[test]
fn atomic_updates_match_host() {
    let integer =
        "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat";
    let cases = [Integer(8), I32, I64]
        .into_iter()
        .flat_map(|t| split_names(integer).map(move |name| (name, t)));
    let float = "fadd fsub fmaximum fminimum";
    let cases = cases.chain(
        [FLOAT, DOUBLE]
            .into_iter()
            .flat_map(|t| split_names(float).map(move |name| (name, t))),
    );
    let updates =
        cases.map(|(name, t)| (format!("atomicrmw {name} ptr %out, {t} %b monotonic"), t));
    let collective_kind =
        "%low = and i32 %a, -2\ncmpxchg ptr %out, i32 %low, i32 %b monotonic monotonic";
    let operations = updates
        .chain([(collective_kind.into(), I32)])
        .map(|(update, t)| {
            Operation::new(
                &[t, t],
                t,
                format!("store {t} %a, ptr %out\n{update}\n%r = load {t}, ptr %out"),
            )
        });
    compare_with_host(&operations.collect::<Vec<_>>());
}

/// The references follow the PTX and AMD instruction set manuals.
#[test]
fn vendor_intrinsics_match_reference() {
    let with_reference = |name: &str, operands: &[Type], result, reference_ir: &str| {
        Operation::with_reference(
            operands,
            result,
            emit_call(name, operands, result),
            reference_ir.into(),
        )
    };
    let high_half = |extend| {
        format!(
            "%x = {extend} i64 %a to i128\n%y = {extend} i64 %b to i128\n%all = mul i128 %x, %y
            %high = lshr i128 %all, 64\n%r = trunc i128 %high to i64"
        )
    };
    let low_24_bits = |shift| {
        format!(
            "%a8 = shl i32 %a, 8\n%b8 = shl i32 %b, 8\n%x = {shift} i32 %a8, 8\n%y = {shift} i32 %b8, 8
            %r = mul i32 %x, %y"
        )
    };
    let mut operations = vec![
        with_reference("nvvm.mulhi.ll", &[I64; 2], I64, &high_half("sext")),
        with_reference("nvvm.mulhi.ull", &[I64; 2], I64, &high_half("zext")),
        with_reference("nvvm.mul24.i", &[I32; 2], I32, &low_24_bits("ashr")),
        with_reference("amdgcn.mul.u24", &[I32; 2], I32, &low_24_bits("lshr")),
        with_reference(
            "amdgcn.alignbyte",
            &[I32; 3],
            I32,
            "%n = shl i32 %c, 3\n%r = call i32 @llvm.fshr(i32 %a, i32 %b, i32 %n)",
        ),
        with_reference(
            "nvvm.d2i.hi",
            &[DOUBLE],
            I32,
            "%x = bitcast double %a to <2 x i32>\n%r = extractelement <2 x i32> %x, i32 1",
        ),
        with_reference(
            "nvvm.fma.rn.d",
            &[DOUBLE; 3],
            DOUBLE,
            &emit_call("fma", &[DOUBLE; 3], DOUBLE),
        ),
        with_reference("nvvm.rcp.rn.f", &[FLOAT], FLOAT, "%r = fdiv float 1.0, %a"),
    ];
    let flushed = "%is_tiny = call i1 @llvm.is.fpclass(float %a, i32 144)
        %zero = call float @llvm.copysign(float 0.0, float %a)
        %x = select i1 %is_tiny, float %zero, float %a
        %r = call float @llvm.floor(float %x)";
    operations.push(with_reference("nvvm.floor.ftz.f", &[FLOAT], FLOAT, flushed));
    for (mode, rounding_intrinsic) in [
        ("rn", "rint"),
        ("rz", "trunc"),
        ("rm", "floor"),
        ("rp", "ceil"),
    ] {
        let reference_ir = format!(
            "%x = call double @llvm.{rounding_intrinsic}(double %a)\n%r = call i32 @llvm.fptosi.sat(double %x)"
        );
        operations.push(with_reference(
            &format!("nvvm.d2i.{mode}"),
            &[DOUBLE],
            I32,
            &reference_ir,
        ));
    }
    // The host uses the dynamic rounding mode. Volatile accesses keep the operation between the
    // mode changes.
    for (mode, number) in [("rz", 0), ("rp", 2), ("rm", 3)] {
        let cases: [(&str, &[Type], Type, &str); 7] = [
            ("rcp.{}.d", &[DOUBLE], DOUBLE, "fdiv double 1.0, %x"),
            ("add.{}.d", &[DOUBLE; 2], DOUBLE, "fadd double %x, %b"),
            ("mul.{}.f", &[FLOAT; 2], FLOAT, "fmul float %x, %b"),
            ("div.{}.d", &[DOUBLE; 2], DOUBLE, "fdiv double %x, %b"),
            (
                "sqrt.{}.d",
                &[DOUBLE],
                DOUBLE,
                "call double @llvm.sqrt(double %x)",
            ),
            ("d2f.{}", &[DOUBLE], FLOAT, "fptrunc double %x to float"),
            ("ll2f.{}", &[I64], FLOAT, "sitofp i64 %x to float"),
        ];
        operations.extend(cases.map(|(name, operands, t, instruction)| {
            let reference_ir = format!(
                "call void @llvm.set.rounding(i32 {number})
                %x = load volatile {}, ptr %in
                %r = {instruction}
                store volatile {t} %r, ptr %out
                call void @llvm.set.rounding(i32 1)",
                operands[0]
            );
            with_reference(
                &format!("nvvm.{}", name.replace("{}", mode)),
                operands,
                t,
                &reference_ir,
            )
        }));
    }
    compare_with_host(&operations);
}
