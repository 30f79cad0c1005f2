//! Intrinsic types, and their values widened so that one piece of code serves every kind.

use core::cmp::Ordering;
use core::num::Wrapping;
use core::ops::{Add, Mul};

use ompdevice_common::complex::Complex;

use crate::memory::Bytes;
use crate::string::FortranString;
use crate::type_code::{Category, TypeCode};

/// Every kind widens exactly, so comparing values here is the same as comparing them in memory.
#[derive(Clone, Copy)]
pub enum Value {
    Integer(i64),
    /// A real has no imaginary part.
    Float(Complex<f64>),
    FortranString(FortranString),
}

impl Value {
    pub fn real(re: f64) -> Self {
        Self::Float(Complex { re, im: 0.0 })
    }

    /// The type's category has been checked. A logical loads as the integer 0 or 1.
    pub fn load(bytes: Bytes, code: TypeCode) -> Self {
        out_of_line!();
        match code {
            TypeCode::REAL_4 => Self::real(bytes.read::<f32>().into()),
            TypeCode::REAL_8 => Self::real(bytes.read()),
            TypeCode::COMPLEX_4 => {
                let [re, im] = bytes.read::<[f32; 2]>();
                Self::Float(Complex {
                    re: re.into(),
                    im: im.into(),
                })
            }
            TypeCode::COMPLEX_8 => Self::Float(bytes.read()),
            _ => match code.category() {
                Some(Category::Character) => Self::FortranString(FortranString::new(bytes, code)),
                Some(Category::Logical) => Self::Integer((bytes.read_integer() != 0).into()),
                _ => Self::Integer(bytes.read_integer()),
            },
        }
    }

    fn float(self) -> Complex<f64> {
        match self {
            Self::Integer(integer) => Complex {
                re: integer as f64,
                im: 0.0,
            },
            Self::Float(float) => float,
            Self::FortranString(_) => unreachable!(),
        }
    }

    /// `None` for a NaN, and for complex numbers that differ in their imaginary parts.
    pub fn compare(self, other: Self) -> Option<Ordering> {
        out_of_line!();
        match (self, other) {
            (Self::Integer(x), Self::Integer(y)) => Some(x.cmp(&y)),
            (Self::FortranString(x), Self::FortranString(y)) => Some(x.compare(y)),
            _ => {
                let (x, y) = (self.float(), other.float());
                x.re.partial_cmp(&y.re).filter(|_| x.im == y.im)
            }
        }
    }
}

/// A type to do arithmetic in. The default is zero.
pub trait Number: Copy + Default + Add<Output = Self> + Mul<Output = Self> {
    fn convert(value: Value) -> Self;

    fn conjugate(self) -> Self {
        self
    }

    fn store(self, bytes: Bytes) {
        bytes.write(self)
    }
}

/// Serves every integer kind: truncating at the end is the same as wrapping at each step.
pub type Integer = Wrapping<i64>;

impl Number for Integer {
    fn convert(value: Value) -> Self {
        let Value::Integer(integer) = value else {
            unreachable!()
        };
        Self(integer)
    }

    fn store(self, bytes: Bytes) {
        bytes.write_integer(self.0)
    }
}

impl Number for f32 {
    fn convert(value: Value) -> Self {
        value.float().re as f32
    }
}

impl Number for f64 {
    fn convert(value: Value) -> Self {
        value.float().re
    }
}

impl Number for Complex<f32> {
    fn convert(value: Value) -> Self {
        let Complex { re, im } = value.float();
        Self {
            re: re as f32,
            im: im as f32,
        }
    }

    fn conjugate(self) -> Self {
        Self {
            im: -self.im,
            ..self
        }
    }
}

impl Number for Complex<f64> {
    fn convert(value: Value) -> Self {
        value.float()
    }

    fn conjugate(self) -> Self {
        Self {
            im: -self.im,
            ..self
        }
    }
}

/// Evaluates `$body` with `$number` naming the [`Number`] for a type code.
macro_rules! with_number {
    ($code:expr, $number:ident => $body:expr) => {{
        use ompdevice_common::complex::Complex;
        use $crate::type_code::TypeCode;
        use $crate::value::Integer;
        match $code {
            TypeCode::REAL_4 => {
                type $number = f32;
                $body
            }
            TypeCode::REAL_8 => {
                type $number = f64;
                $body
            }
            TypeCode::COMPLEX_4 => {
                type $number = Complex<f32>;
                $body
            }
            TypeCode::COMPLEX_8 => {
                type $number = Complex<f64>;
                $body
            }
            _ => {
                type $number = Integer;
                $body
            }
        }
    }};
}

pub(crate) use with_number;
