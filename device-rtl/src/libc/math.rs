//! Real functions, from the `libm` crate. They stay out of line, so that the complex functions
//! share one copy of each and do not add up their registers.

use crate::arch::out_of_line;

macro_rules! define_out_of_line {
    ($($name:ident($($parameter:ident: $type:ty),*);)*) => {$(
        pub fn $name($($parameter: $type),*) -> f64 {
            out_of_line!();
            libm::$name($($parameter),*)
        }
    )*};
}

define_out_of_line! {
    sin(x: f64);
    cos(x: f64);
    sinh(x: f64);
    cosh(x: f64);
    asinh(x: f64);
    exp(x: f64);
    log(x: f64);
    log1p(x: f64);
    tgamma(x: f64);
    lgamma(x: f64);
    j0(x: f64);
    j1(x: f64);
    y0(x: f64);
    y1(x: f64);
    atan2(y: f64, x: f64);
    hypot(x: f64, y: f64);
    jn(order: i32, x: f64);
    yn(order: i32, x: f64);
}

/// The hardware's square root, which `core` has only as an intrinsic.
#[inline(always)]
pub fn sqrt(x: f64) -> f64 {
    cfg_select! {
        gpu => { core::intrinsics::sqrtf64(x) }
        _ => { x.sqrt() }
    }
}
