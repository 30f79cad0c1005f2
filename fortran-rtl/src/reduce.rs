//! Reductions that combine values: sums, products, `norm2`, and the bitwise and logical ones.

use core::num::Wrapping;
use core::ops::Sub;

use ompdevice_common::complex::Complex;
use ompdevice_common::float::power_of_two;

use crate::descriptor::{Descriptor, ElementType};
use crate::elements::{Axis, Elements};
use crate::error::{Result, SourceFile, UnwrapOrAbort, ensure};
use crate::memory::{Bytes, PlainData};
use crate::numeric::hardware;
use crate::type_code::TypeCode;
use crate::value::{Integer, Number, Value, with_number};

pub type Mask = Option<Descriptor>;

/// The operand of a reduction: the unmasked elements of a whole array, or of one line of it.
#[derive(Clone, Copy)]
pub struct Line {
    pub values: Elements,
    mask: Option<Elements>,
    first: usize,
    step: usize,
    len: usize,
}

impl Line {
    pub fn from_array(array: Descriptor, mask: Mask) -> Result<Self> {
        out_of_line!();
        ensure!(
            mask.is_none_or(|mask| array.conforms(mask)),
            "MASK has another shape than the array"
        );
        let values = Elements::from_descriptor(array);
        values.element.category()?;
        Ok(Self {
            values,
            mask: mask.map(Elements::from_descriptor),
            first: 0,
            step: 1,
            len: values.count,
        })
    }

    pub fn bytes(&self, offset: usize) -> Bytes {
        self.values.get(self.first + offset * self.step)
    }

    /// The value at `offset`, unless it is masked.
    fn load_if_selected(&self, offset: usize) -> Option<Value> {
        out_of_line!();
        let index = self.first + offset * self.step;
        self.mask
            .is_none_or(|mask| mask.is_true(index))
            .then(|| self.values.load_value(index))
    }

    /// The unmasked values, with their offsets on the line.
    pub fn selected(&self) -> impl DoubleEndedIterator<Item = (usize, Value)> {
        (0..self.len).filter_map(|offset| Some((offset, self.load_if_selected(offset)?)))
    }

    fn numbers<T: Number>(&self) -> impl Iterator<Item = T> {
        self.selected().map(|(_, value)| T::convert(value))
    }
}

/// Allocates `result`, and has `reduce` store a value for each line along `dim`.
pub fn reduce_along_dimension(
    result: Descriptor,
    element: ElementType,
    array: Descriptor,
    dim: i32,
    mask: Mask,
    reduce: impl Fn(&Line, Bytes),
) -> Result {
    let (entire_array, axis) = (
        Line::from_array(array, mask)?,
        Axis::from_dim(array, dim.into())?,
    );
    result.allocate_result(element, |index| axis.get_other_extent(array, index))?;
    let out = Elements::from_descriptor(result);
    for line in 0..out.count {
        let first = axis.get_array_index(line, 0);
        reduce(
            &Line {
                first,
                step: axis.step,
                len: axis.len,
                ..entire_array
            },
            out.get(line),
        );
    }
    Ok(())
}

trait Summand: Number {
    fn sum(line: &Line) -> Self;
}

/// Kahan's summation, as on the host.
fn sum_compensated<T: Number + Sub<Output = T> + PartialOrd>(terms: impl Iterator<Item = T>) -> T {
    let (mut sum, mut compensation) = (T::default(), T::default());
    for term in terms {
        let corrected = term - compensation;
        // An infinite sum makes the correction a NaN.
        (sum, compensation) = match corrected.partial_cmp(&corrected) {
            Some(_) => (sum + corrected, (sum + corrected - sum) - corrected),
            None => (sum + term, T::default()),
        };
    }
    sum
}

impl Summand for Integer {
    fn sum(line: &Line) -> Self {
        line.numbers::<Self>().sum()
    }
}

macro_rules! float_summands {
    ($($real:ty),*) => {$(
        impl Summand for $real {
            fn sum(line: &Line) -> Self {
                sum_compensated(line.numbers())
            }
        }

        impl Summand for Complex<$real> {
            fn sum(line: &Line) -> Self {
                let parts = || line.numbers::<Self>();
                Self { re: sum_compensated(parts().map(|z| z.re)), im: sum_compensated(parts().map(|z| z.im)) }
            }
        }
    )*};
}
float_summands!(f32, f64);

fn sum<T: Summand>(line: &Line) -> T {
    T::sum(line)
}

fn product<T: Number>(line: &Line) -> T {
    line.numbers()
        .fold(T::convert(Value::Integer(1)), |product, factor| {
            product * factor
        })
}

fn reduce_and(line: &Line) -> Integer {
    line.numbers()
        .fold(Wrapping(-1), |bits, next: Integer| bits & next)
}

fn reduce_or(line: &Line) -> Integer {
    line.numbers()
        .fold(Wrapping(0), |bits, next: Integer| bits | next)
}

fn reduce_xor(line: &Line) -> Integer {
    line.numbers()
        .fold(Wrapping(0), |bits, next: Integer| bits ^ next)
}

/// Logicals load as 0 or 1, so they reduce as bits do once the others are dropped.
fn all(line: &Line) -> Integer {
    reduce_and(line) & Wrapping(1)
}

/// flang calls this at every level of optimisation, often on three elements in a hot loop, so the
/// usual case is a plain sum of squares.
fn norm2(count: usize, element: impl Fn(usize) -> f64) -> f64 {
    let squares = |scale: f64| {
        let scaled = (0..count).map(|index| element(index) * scale);
        scaled.fold(0.0, |sum, x| sum + x * x)
    };
    let plain = squares(1.0);
    // Scaling by a power of two is exact. It undoes an overflow, or an underflow that mattered.
    let scale = match plain {
        f64::INFINITY => power_of_two(-600),
        ..1e-270 => power_of_two(600),
        _ => return hardware::sqrt(plain),
    };
    hardware::sqrt(squares(scale)) / scale
}

fn compute_array_norm2<T: PlainData + Into<f64>>(array: Descriptor) -> f64 {
    let values = Elements::from_descriptor_inline(array);
    norm2(values.count, |index| values.get(index).read::<T>().into())
}

fn store_line_norm2(line: &Line, out: Bytes) {
    let code = line.values.element.code;
    let norm = norm2(line.len, |offset| {
        f64::convert(Value::load(line.bytes(offset), code))
    });
    if code == TypeCode::REAL_4 {
        out.write(norm as f32)
    } else {
        out.write(norm)
    }
}

/// Entry points that reduce a whole array. Their `dim` is 0, or 1 for a vector.
macro_rules! export_array_reductions {
    ($($name:ident -> $result:ty = $reduce:expr;)*) => {
        export_entry_points! {$(
            fn $name(array: Descriptor, file: SourceFile, line: i32, _dim: i32, mask: Mask) -> $result {
                ($reduce)(&Line::from_array(array, mask).unwrap_or_abort(file, line)) as $result
            }
        )*}
    };
}
pub(crate) use export_array_reductions;

macro_rules! export_integer_reductions {
    ($($reduce:expr => $one:ident $two:ident $four:ident $eight:ident;)*) => {$(
        $crate::reduce::export_array_reductions! {
            $one -> i8 = $reduce;
            $two -> i16 = $reduce;
            $four -> i32 = $reduce;
            $eight -> i64 = $reduce;
        }
    )*};
}
pub(crate) use export_integer_reductions;

export_integer_reductions! {
    |line| sum::<Integer>(line).0 =>
        _FortranASumInteger1 _FortranASumInteger2 _FortranASumInteger4 _FortranASumInteger8;
    |line| product::<Integer>(line).0 =>
        _FortranAProductInteger1 _FortranAProductInteger2
        _FortranAProductInteger4 _FortranAProductInteger8;
    |line| reduce_and(line).0 => _FortranAIAll1 _FortranAIAll2 _FortranAIAll4 _FortranAIAll8;
    |line| reduce_or(line).0 => _FortranAIAny1 _FortranAIAny2 _FortranAIAny4 _FortranAIAny8;
    |line| reduce_xor(line).0 =>
        _FortranAIParity1 _FortranAIParity2 _FortranAIParity4 _FortranAIParity8;
}

export_array_reductions! {
    _FortranASumReal4 -> f32 = sum::<f32>;
    _FortranASumReal8 -> f64 = sum::<f64>;
    _FortranAProductReal4 -> f32 = product::<f32>;
    _FortranAProductReal8 -> f64 = product::<f64>;
}

macro_rules! export_complex_reductions {
    ($($name:ident: $part:ty = $reduce:ident;)*) => {
        export_entry_points! {$(
            fn $name(result: *mut Complex<$part>, array: Descriptor, file: SourceFile, line: i32, _dim: i32, mask: Mask) {
                let value = $reduce(&Line::from_array(array, mask).unwrap_or_abort(file, line));
                // SAFETY: flang passes the address of the result.
                unsafe { result.write(value) }
            }
        )*}
    };
}

export_complex_reductions! {
    _FortranACppSumComplex4: f32 = sum;
    _FortranACppSumComplex8: f64 = sum;
    _FortranACppProductComplex4: f32 = product;
    _FortranACppProductComplex8: f64 = product;
}

/// Entry points that reduce along `dim` to the array's own type.
macro_rules! export_dim_reductions {
    ($($name:ident = $reduce:expr;)*) => {
        export_entry_points! {$(
            fn $name(result: Descriptor, array: Descriptor, dim: i32, file: SourceFile, line: i32, mask: Mask) {
                reduce_along_dimension(result, array.element_type(), array, dim, mask, $reduce).unwrap_or_abort(file, line)
            }
        )*}
    };
}
pub(crate) use export_dim_reductions;

export_dim_reductions! {
    _FortranASumDim = |line, out| with_number!(line.values.element.code, T => sum::<T>(line).store(out));
    _FortranAProductDim = |line, out| with_number!(line.values.element.code, T => product::<T>(line).store(out));
    _FortranAIAllDim = |line, out| reduce_and(line).store(out);
    _FortranAIAnyDim = |line, out| reduce_or(line).store(out);
    _FortranAIParityDim = |line, out| reduce_xor(line).store(out);
}

macro_rules! export_logical_reductions {
    ($($array_name:ident $dim_name:ident = $reduce:ident;)*) => {
        export_entry_points! {$(
            fn $array_name(array: Descriptor, file: SourceFile, line: i32, _dim: i32) -> bool {
                $reduce(&Line::from_array(array, None).unwrap_or_abort(file, line)).0 != 0
            }

            fn $dim_name(result: Descriptor, array: Descriptor, dim: i32, file: SourceFile, line: i32) {
                reduce_along_dimension(result, array.element_type(), array, dim, None, |line, out| $reduce(line).store(out))
                    .unwrap_or_abort(file, line)
            }
        )*}
    };
}

export_logical_reductions! {
    _FortranAAll _FortranAAllDim = all;
    _FortranAAny _FortranAAnyDim = reduce_or;
    _FortranAParity _FortranAParityDim = reduce_xor;
}

export_entry_points! {
    fn _FortranACount(array: Descriptor, file: SourceFile, line: i32, _dim: i32) -> i64 {
        sum::<Integer>(&Line::from_array(array, None).unwrap_or_abort(file, line)).0
    }

    fn _FortranACountDim(result: Descriptor, array: Descriptor, dim: i32, kind: i32, file: SourceFile, line: i32) {
        let count = |line: &Line, out| sum::<Integer>(line).store(out);
        reduce_along_dimension(result, ElementType::integer(kind), array, dim, None, count).unwrap_or_abort(file, line)
    }

    fn _FortranANorm2_4(array: Descriptor, _file: SourceFile, _line: i32, _dim: i32) -> f32 {
        compute_array_norm2::<f32>(array) as f32
    }

    fn _FortranANorm2_8(array: Descriptor, _file: SourceFile, _line: i32, _dim: i32) -> f64 {
        compute_array_norm2::<f64>(array)
    }

    fn _FortranANorm2Dim(result: Descriptor, array: Descriptor, dim: i32, file: SourceFile, line: i32) {
        reduce_along_dimension(result, array.element_type(), array, dim, None, store_line_norm2).unwrap_or_abort(file, line)
    }
}
