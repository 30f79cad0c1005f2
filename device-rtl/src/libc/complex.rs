//! The functions of `complex.h`, in double precision. Most infinite and NaN arguments do not follow
//! Annex G of the C standard.

use ompdevice_common::complex::Complex;

use super::math;

pub type Complex64 = Complex<f64>;

/// Smith's method, which does not overflow where the quotient fits.
pub fn divide(x: Complex64, y: Complex64) -> Complex64 {
    if y.re == 0.0 && y.im == 0.0 {
        Complex64 {
            re: x.re / y.re,
            im: x.im / y.re,
        }
    } else if y.re.abs() >= y.im.abs() {
        let ratio = y.im / y.re;
        let scale = y.re + y.im * ratio;
        Complex64 {
            re: (x.re + x.im * ratio) / scale,
            im: (x.im - x.re * ratio) / scale,
        }
    } else {
        let ratio = y.re / y.im;
        let scale = y.im + y.re * ratio;
        Complex64 {
            re: (x.re * ratio + x.im) / scale,
            im: (x.im * ratio - x.re) / scale,
        }
    }
}

fn multiply_by_i(z: Complex64) -> Complex64 {
    Complex64 {
        re: -z.im,
        im: z.re,
    }
}

fn divide_by_i(z: Complex64) -> Complex64 {
    Complex64 {
        re: z.im,
        im: -z.re,
    }
}

/// The principal square root. The sign of a zero `im` picks the side of the branch cut.
pub fn sqrt(re: f64, im: f64) -> Complex64 {
    let larger = math::sqrt(0.5 * re.abs() + 0.5 * math::hypot(re, im));
    let smaller = if larger == 0.0 {
        0.0
    } else {
        0.5 * im.abs() / larger
    };
    let (re, magnitude) = if re >= 0.0 {
        (larger, smaller)
    } else {
        (smaller, larger)
    };
    Complex64 {
        re,
        im: magnitude.copysign(im),
    }
}

pub fn sinh(z: Complex64) -> Complex64 {
    Complex64 {
        re: math::sinh(z.re) * math::cos(z.im),
        im: math::cosh(z.re) * math::sin(z.im),
    }
}

pub fn cosh(z: Complex64) -> Complex64 {
    Complex64 {
        re: math::cosh(z.re) * math::cos(z.im),
        im: math::sinh(z.re) * math::sin(z.im),
    }
}

// The inverses use Kahan's formulas, which stay accurate near zero and on the branch cuts.

pub fn asin(z: Complex64) -> Complex64 {
    let (a, b) = (sqrt(1.0 - z.re, -z.im), sqrt(1.0 + z.re, z.im));
    let re = math::atan2(z.re, a.re * b.re - a.im * b.im);
    Complex64 {
        re,
        im: math::asinh(a.re * b.im - a.im * b.re),
    }
}

pub fn acos(z: Complex64) -> Complex64 {
    let (a, b) = (sqrt(1.0 - z.re, -z.im), sqrt(1.0 + z.re, z.im));
    Complex64 {
        re: 2.0 * math::atan2(a.re, b.re),
        im: math::asinh(b.re * a.im - b.im * a.re),
    }
}

pub fn acosh(z: Complex64) -> Complex64 {
    let angle = acos(z);
    Complex64 {
        re: angle.im.abs(),
        im: angle.re.copysign(z.im),
    }
}

pub fn atanh(z: Complex64) -> Complex64 {
    let (x, y) = (z.re.abs(), z.im);
    let re = 0.25 * math::log1p(4.0 * x / ((1.0 - x) * (1.0 - x) + y * y));
    let im = 0.5 * math::atan2(2.0 * y, (1.0 - x) * (1.0 + x) - y * y);
    Complex64 {
        re: re.copysign(z.re),
        im,
    }
}

pub fn exp(z: Complex64) -> Complex64 {
    let length = math::exp(z.re);
    // An infinite length must not turn a zero angle into a NaN.
    let im = if z.im == 0.0 {
        z.im
    } else {
        length * math::sin(z.im)
    };
    Complex64 {
        re: length * math::cos(z.im),
        im,
    }
}

pub fn log(z: Complex64) -> Complex64 {
    let (large, small) = (z.re.abs().max(z.im.abs()), z.re.abs().min(z.im.abs()));
    let re = if (0.5..2.0).contains(&large) {
        0.5 * math::log1p((large - 1.0) * (large + 1.0) + small * small)
    } else {
        math::log(math::hypot(z.re, z.im))
    };
    Complex64 {
        re,
        im: math::atan2(z.im, z.re),
    }
}

pub fn pow(base: Complex64, exponent: Complex64) -> Complex64 {
    match (
        base == Complex64::default(),
        exponent == Complex64::default(),
    ) {
        (_, true) => Complex64 { re: 1.0, im: 0.0 },
        (true, _) if exponent.re > 0.0 => Complex64::default(),
        _ => exp(exponent * log(base)),
    }
}

pub fn tanh(z: Complex64) -> Complex64 {
    // Past this the real part is one to the last bit, and `cosh` would soon overflow.
    if z.re.abs() > 20.0 {
        let im = 2.0 * math::sin(2.0 * z.im) * math::exp(-2.0 * z.re.abs());
        return Complex64 {
            re: 1f64.copysign(z.re),
            im,
        };
    }
    divide(sinh(z), cosh(z))
}

pub fn project(z: Complex64) -> Complex64 {
    if z.re.is_infinite() || z.im.is_infinite() {
        return Complex64 {
            re: f64::INFINITY,
            im: 0f64.copysign(z.im),
        };
    }
    z
}

pub fn sin(z: Complex64) -> Complex64 {
    divide_by_i(sinh(multiply_by_i(z)))
}

pub fn tan(z: Complex64) -> Complex64 {
    divide_by_i(tanh(multiply_by_i(z)))
}

pub fn atan(z: Complex64) -> Complex64 {
    divide_by_i(atanh(multiply_by_i(z)))
}

pub fn asinh(z: Complex64) -> Complex64 {
    divide_by_i(asin(multiply_by_i(z)))
}

pub fn cos(z: Complex64) -> Complex64 {
    cosh(multiply_by_i(z))
}
