//! The vendors' C calling conventions for complex numbers. The `unadjusted` ABI gives exactly the IR
//! types that clang and flang use in their calls.

cfg_select! {
    target_arch = "amdgpu" => {
        /// Exports each function in double and single precision. A `double complex` is passed as two
        /// doubles and returned as a struct. A `float complex` is `[2 x float]` in both directions.
        macro_rules! export_complex_functions {
            ($($double:ident $single:ident($($z:ident $im:ident),*) -> $result:ident = $body:expr;)*) => {$(
                #[unsafe(no_mangle)]
                extern "unadjusted" fn $double($($z: f64, $im: f64),*) -> $result {
                    $(let $z = Complex::new($z, $im);)*
                    $body
                }

                #[unsafe(no_mangle)]
                #[allow(improper_ctypes_definitions, reason = "this convention passes arrays by value")]
                extern "unadjusted" fn $single($($z: [f32; 2]),*) -> <$result as Narrow>::Single {
                    $double($($z[0].into(), $z[1].into()),*).narrow()
                }
            )*};
        }

        /// Keeps exports that only this vendor needs: flang calls them by their C names, and does
        /// not route them to the vendor's math library.
        macro_rules! if_flang_calls_libm {
            ($($item:item)*) => { $($item)* };
        }

        pub type SingleComplexResult = [f32; 2];

        pub fn build_single_complex(re: f32, im: f32) -> SingleComplexResult {
            [re, im]
        }
    }
    _ => {
        /// Exports each function in double and single precision. A complex number is passed as a
        /// `byval` pointer and returned as a struct.
        macro_rules! export_complex_functions {
            ($($double:ident $single:ident($($z:ident $im:ident),*) -> $result:ident = $body:expr;)*) => {$(
                #[unsafe(no_mangle)]
                extern "unadjusted" fn $double($(&$z: &Complex<f64>),*) -> $result {
                    $crate::arch::c_abi::pass_double_pairs_by_value();
                    $body
                }

                #[unsafe(no_mangle)]
                extern "unadjusted" fn $single($($z: &Complex<f32>),*) -> <$result as Narrow>::Single {
                    $crate::arch::c_abi::pass_float_pairs_by_value();
                    $(let $z = Complex::<f64>::new($z.re.into(), $z.im.into());)*
                    $body.narrow()
                }
            )*};
        }

        /// Drops the exports: the compiler plugin routes flang's calls to libdevice.
        macro_rules! if_flang_calls_libm {
            ($($item:item)*) => {};
        }

        unsafe extern "C" {
            #[link_name = "mark.pairs_by_value.double"]
            pub safe fn pass_double_pairs_by_value();
            #[link_name = "mark.pairs_by_value.float"]
            pub safe fn pass_float_pairs_by_value();
        }

        pub type SingleComplexResult = ompdevice_common::complex::Complex<f32>;

        pub fn build_single_complex(re: f32, im: f32) -> SingleComplexResult {
            SingleComplexResult::new(re, im)
        }
    }
}

pub(crate) use {export_complex_functions, if_flang_calls_libm};
