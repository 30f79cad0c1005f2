//! `dot_product` and `matmul`, for operands of any two types that Fortran can multiply.

use ompdevice_common::complex::Complex;

use crate::descriptor::{Descriptor, ElementType};
use crate::elements::Elements;
use crate::error::{Result, SourceFile, UnwrapOrAbort, ensure};
use crate::type_code::{Category, TypeCode};
use crate::value::{Integer, Number, with_number};

/// Accumulates in 8 bytes a part whatever the kinds, as on the host.
fn compute_dot_product<T: Number>(x: Descriptor, y: Descriptor) -> Result<T> {
    out_of_line!();
    let (x, y) = (Elements::from_descriptor(x), Elements::from_descriptor(y));
    x.element.category().and(y.element.category())?;
    ensure!(
        x.count == y.count,
        "the vectors of DOT_PRODUCT differ in size"
    );
    let term =
        |index| T::convert(x.load_value(index)).conjugate() * T::convert(y.load_value(index));
    Ok((0..x.count).fold(T::default(), |sum, index| sum + term(index)))
}

/// The type of `x * y`, or of `x .and. y`.
fn promote_types(x: ElementType, y: ElementType) -> Result<ElementType> {
    let (low, high) = if (x.category()?, x.len) < (y.category()?, y.len) {
        (x, y)
    } else {
        (y, x)
    };
    Ok(match (low.code, high.code) {
        (TypeCode::REAL_8, TypeCode::COMPLEX_4) => ElementType::intrinsic(TypeCode::COMPLEX_8, 16),
        _ => high,
    })
}

#[derive(Clone, Copy)]
enum LeftOperand {
    AsGiven,
    Transposed,
}

fn matmul(
    result: Descriptor,
    x: Descriptor,
    y: Descriptor,
    left: LeftOperand,
    file: SourceFile,
    line: i32,
) {
    out_of_line!();
    multiply(result, x, y, left).unwrap_or_abort(file, line)
}

fn multiply(result: Descriptor, x: Descriptor, y: Descriptor, left: LeftOperand) -> Result {
    // A vector is one row on the left, and one column on the right.
    let (inner, columns) = (y.extent(0), if y.rank() == 2 { y.extent(1) } else { 1 });
    let (rows, x_inner, row_step, inner_step) = match (x.rank(), left) {
        (1, _) => (1, x.extent(0), 0, 1),
        (_, LeftOperand::AsGiven) => (x.extent(0), x.extent(1), 1, x.extent(0)),
        (_, LeftOperand::Transposed) => (x.extent(1), x.extent(0), x.extent(0), 1),
    };
    ensure!(
        x_inner == inner,
        "the shapes of MATMUL's operands do not match"
    );
    let element = promote_types(x.element_type(), y.element_type())?;
    let extent = |index| {
        if index == 0 && x.rank() == 2 {
            rows
        } else {
            columns
        }
    };
    result.allocate_result(element, extent)?;

    let (out, x, y) = (
        Elements::from_descriptor(result),
        Elements::from_descriptor(x),
        Elements::from_descriptor(y),
    );
    for index in 0..out.count {
        let (row, column, output) = (index % rows, index / rows, out.get(index));
        let pairs = (0..inner).map(|k| {
            (
                x.load_value(row * row_step + k * inner_step),
                y.load_value(k + column * inner),
            )
        });
        if element.category()? == Category::Logical {
            let mut terms = pairs.map(|(x, y)| Integer::convert(x) & Integer::convert(y));
            output.write_integer(terms.any(|term| term.0 != 0).into());
        } else {
            with_number!(element.code, T => {
                pairs.fold(T::default(), |sum, (x, y)| sum + T::convert(x) * T::convert(y)).store(output)
            })
        }
    }
    Ok(())
}

/// Exports `_FortranAMatmulXY` and `_FortranAMatmulTransposeXY` for each pair of the given types.
/// The descriptors carry the types, so all are the same function.
macro_rules! matmul_entries {
    ($($x:ident)*) => { matmul_entries!(@rows [$($x)*] $($x)*); };
    (@rows $all:tt $($x:ident)*) => { $(matmul_entries!(@row $x $all);)* };
    (@row $x:ident [$($y:ident)*]) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("_FortranAMatmul", stringify!($x), stringify!($y)))]
            extern "C" fn plain(result: Descriptor, x: Descriptor, y: Descriptor, file: SourceFile, line: i32) {
                matmul(result, x, y, LeftOperand::AsGiven, file, line)
            }

            #[unsafe(export_name = concat!("_FortranAMatmulTranspose", stringify!($x), stringify!($y)))]
            extern "C" fn transposed(result: Descriptor, x: Descriptor, y: Descriptor, file: SourceFile, line: i32) {
                matmul(result, x, y, LeftOperand::Transposed, file, line)
            }
        };
    )*};
}

matmul_entries!(Integer1 Integer2 Integer4 Integer8 Real4 Real8 Complex4 Complex8);
matmul_entries!(Logical1 Logical2 Logical4 Logical8);

macro_rules! dot_entries {
    ($($name:ident -> $result:ty = $finish:expr;)*) => {
        export_entry_points! {$(
            fn $name(x: Descriptor, y: Descriptor, file: SourceFile, line: i32) -> $result {
                compute_dot_product(x, y).map($finish).unwrap_or_abort(file, line)
            }
        )*}
    };
}

dot_entries! {
    _FortranADotProductInteger1 -> i8 = |sum: Integer| sum.0 as i8;
    _FortranADotProductInteger2 -> i16 = |sum: Integer| sum.0 as i16;
    _FortranADotProductInteger4 -> i32 = |sum: Integer| sum.0 as i32;
    _FortranADotProductInteger8 -> i64 = |sum: Integer| sum.0;
    _FortranADotProductLogical -> bool = |sum: Integer| sum.0 != 0;
    _FortranADotProductReal4 -> f32 = |sum: f64| sum as f32;
    _FortranADotProductReal8 -> f64 = |sum: f64| sum;
}

export_entry_points! {
    fn _FortranACppDotProductComplex4(result: &mut Complex<f32>, x: Descriptor, y: Descriptor, file: SourceFile, line: i32) {
        let Complex::<f64> { re, im } = compute_dot_product(x, y).unwrap_or_abort(file, line);
        *result = Complex { re: re as f32, im: im as f32 }
    }

    fn _FortranACppDotProductComplex8(result: &mut Complex<f64>, x: Descriptor, y: Descriptor, file: SourceFile, line: i32) {
        *result = compute_dot_product(x, y).unwrap_or_abort(file, line)
    }
}
