//! `complex.h`, and the functions of `math.h` that flang does not take from the vendor's library.
//! Single precision is computed in double precision.

use ompdevice_common::complex::Complex;

use crate::arch::c_abi::{
    SingleComplexResult, build_single_complex, export_complex_functions, if_flang_calls_libm,
};
use crate::libc::complex::{self, Complex64};
use crate::libc::math;

/// Converts a result to the return type of the single-precision function.
trait Narrow {
    type Single;
    fn narrow(self) -> Self::Single;
}

impl Narrow for f64 {
    type Single = f32;
    fn narrow(self) -> f32 {
        self as f32
    }
}

impl Narrow for Complex64 {
    type Single = SingleComplexResult;
    fn narrow(self) -> Self::Single {
        build_single_complex(self.re as f32, self.im as f32)
    }
}

// Each argument has a second name, for a convention that passes its imaginary part separately.
export_complex_functions! {
    creal crealf(z z_im) -> f64 = z.re;
    cimag cimagf(z z_im) -> f64 = z.im;
    cabs cabsf(z z_im) -> f64 = math::hypot(z.re, z.im);
    carg cargf(z z_im) -> f64 = math::atan2(z.im, z.re);
    conj conjf(z z_im) -> Complex64 = Complex::new(z.re, -z.im);
    cproj cprojf(z z_im) -> Complex64 = complex::project(z);
    csqrt csqrtf(z z_im) -> Complex64 = complex::sqrt(z.re, z.im);
    cexp cexpf(z z_im) -> Complex64 = complex::exp(z);
    clog clogf(z z_im) -> Complex64 = complex::log(z);
    csin csinf(z z_im) -> Complex64 = complex::sin(z);
    ccos ccosf(z z_im) -> Complex64 = complex::cos(z);
    ctan ctanf(z z_im) -> Complex64 = complex::tan(z);
    csinh csinhf(z z_im) -> Complex64 = complex::sinh(z);
    ccosh ccoshf(z z_im) -> Complex64 = complex::cosh(z);
    ctanh ctanhf(z z_im) -> Complex64 = complex::tanh(z);
    casin casinf(z z_im) -> Complex64 = complex::asin(z);
    cacos cacosf(z z_im) -> Complex64 = complex::acos(z);
    catan catanf(z z_im) -> Complex64 = complex::atan(z);
    casinh casinhf(z z_im) -> Complex64 = complex::asinh(z);
    cacosh cacoshf(z z_im) -> Complex64 = complex::acosh(z);
    catanh catanhf(z z_im) -> Complex64 = complex::atanh(z);
    cpow cpowf(z z_im, w w_im) -> Complex64 = complex::pow(z, w);
}

if_flang_calls_libm! {
    #[unsafe(no_mangle)]
    extern "unadjusted" fn __divdc3(a: f64, b: f64, c: f64, d: f64) -> Complex64 {
        complex::divide(Complex::new(a, b), Complex::new(c, d))
    }

    #[unsafe(no_mangle)]
    #[allow(improper_ctypes_definitions, reason = "this convention returns an array by value")]
    extern "unadjusted" fn __divsc3(a: f32, b: f32, c: f32, d: f32) -> SingleComplexResult {
        __divdc3(a.into(), b.into(), c.into(), d.into()).narrow()
    }

    super::c::export_c_functions! {
        fn hypot(x: f64, y: f64) -> f64 { math::hypot(x, y) }
        fn hypotf(x: f32, y: f32) -> f32 { math::hypot(x.into(), y.into()) as f32 }
        fn tgamma(x: f64) -> f64 { math::tgamma(x) }
        fn tgammaf(x: f32) -> f32 { math::tgamma(x.into()) as f32 }
        fn lgamma(x: f64) -> f64 { math::lgamma(x) }
        fn lgammaf(x: f32) -> f32 { math::lgamma(x.into()) as f32 }
        fn j0(x: f64) -> f64 { math::j0(x) }
        fn j0f(x: f32) -> f32 { math::j0(x.into()) as f32 }
        fn j1(x: f64) -> f64 { math::j1(x) }
        fn j1f(x: f32) -> f32 { math::j1(x.into()) as f32 }
        fn jn(order: i32, x: f64) -> f64 { math::jn(order, x) }
        fn jnf(order: i32, x: f32) -> f32 { math::jn(order, x.into()) as f32 }
        fn y0(x: f64) -> f64 { math::y0(x) }
        fn y0f(x: f32) -> f32 { math::y0(x.into()) as f32 }
        fn y1(x: f64) -> f64 { math::y1(x) }
        fn y1f(x: f32) -> f32 { math::y1(x.into()) as f32 }
        fn yn(order: i32, x: f64) -> f64 { math::yn(order, x) }
        fn ynf(order: i32, x: f32) -> f32 { math::yn(order, x.into()) as f32 }
    }
}
