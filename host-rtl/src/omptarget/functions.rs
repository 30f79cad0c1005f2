//! libomptarget's functions.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::LazyLock;

use ompdevice_abi::kernel::Ident;
use ompdevice_abi::release::LLVM_RELEASE;

use super::maps::MapArrays;
use super::types::{BinaryDescriptor, KernelArguments};

unsafe extern "C" {
    pub safe fn omp_get_default_device() -> c_int;
    pub safe fn omp_get_uid_from_device(device: c_int) -> *const c_char;
    pub safe fn llvm_omp_target_alloc_host(bytes: usize, device: c_int) -> *mut c_void;
    pub safe fn omp_get_mapped_ptr(address: *const c_void, device: c_int) -> *mut c_void;
    pub fn omp_target_memcpy(
        to: *mut c_void,
        from: *const c_void,
        bytes: usize,
        to_offset: usize,
        from_offset: usize,
        to_device: c_int,
        from_device: c_int,
    ) -> c_int;
    pub safe fn llvm_omp_target_alloc_shared(bytes: usize, device: c_int) -> *mut c_void;
    pub fn llvm_omp_target_free_shared(address: *mut c_void, device: c_int);
    pub fn __kmpc_omp_wait_deps(
        location: *const Ident,
        thread: i32,
        count: i32,
        dependences: *mut c_void,
        unaliased_count: i32,
        unaliased_dependences: *mut c_void,
    );
}

/// Declares libomptarget's versions of the functions that another library also exports.
macro_rules! declare_replaced_functions {
    ($(fn $name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        /// # Safety
        /// The arguments are valid for libomptarget's function of this name.
        #[allow(clippy::too_many_arguments, reason = "libomptarget sets the signature")]
        pub unsafe fn $name($($parameter: $type),*) $(-> $result)? {
            type Function = unsafe extern "C" fn($($type),*) $(-> $result)?;
            static FUNCTION: LazyLock<Function> = LazyLock::new(|| {
                let address = find_symbol(concat!(stringify!($name), "\0"));
                // SAFETY: the type is that of libomptarget's omptarget.h.
                unsafe { std::mem::transmute::<*mut c_void, Function>(address) }
            });
            // SAFETY: the caller guarantees valid arguments.
            unsafe { FUNCTION($($parameter),*) }
        }
    )*};
}

declare_replaced_functions! {
    fn __tgt_register_lib(descriptor: *const BinaryDescriptor);
    fn __tgt_unregister_lib(descriptor: *const BinaryDescriptor);
    fn __tgt_target_kernel(
        location: *const Ident,
        device: i64,
        team_count: i32,
        thread_limit: i32,
        region: usize,
        arguments: *mut KernelArguments
    ) -> c_int;
    fn __tgt_mapper_num_components(handle: *mut c_void) -> i64;
    fn __tgt_interop_init(
        location: *const Ident,
        thread: i32,
        variable: *mut usize,
        interop_type: i32,
        device: i32,
        dependence_count: i32,
        dependences: *mut c_void,
        is_nowait: i32
    );
    fn __tgt_interop_use(
        location: *const Ident,
        thread: i32,
        variable: *mut usize,
        device: i32,
        dependence_count: i32,
        dependences: *mut c_void,
        is_nowait: i32
    );
    fn __tgt_interop_destroy(
        location: *const Ident,
        thread: i32,
        variable: *mut usize,
        device: i32,
        dependence_count: i32,
        dependences: *mut c_void,
        is_nowait: i32
    );
    fn omp_get_interop_ptr(object: usize, property: c_int, status: *mut c_int) -> *mut c_void;
    fn omp_target_free(address: *mut c_void, device: c_int);
    fn omp_target_associate_ptr(
        host: usize,
        device_address: usize,
        size: usize,
        offset: usize,
        device: c_int
    ) -> c_int;
}

/// libomp has a function of this name too, which searches for libomptarget's at each call, and gives
/// zero once the library that loaded them both has been closed.
pub fn omp_get_num_devices() -> c_int {
    declare_replaced_functions! {
        fn omp_get_num_devices() -> c_int;
    }
    // SAFETY: it has no preconditions.
    unsafe { omp_get_num_devices() }
}

/// Allocates the device's own memory, under unified shared memory too.
pub fn omp_target_alloc(bytes: usize, device: c_int) -> *mut c_void {
    declare_replaced_functions! {
        fn omp_target_alloc(bytes: usize, device: c_int) -> *mut c_void;
    }
    // SAFETY: it has no preconditions.
    unsafe { omp_target_alloc(bytes, device) }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DataKind {
    Begin,
    End,
    Update,
}

/// One of the six functions `__tgt_target_data_*_mapper`.
#[derive(Clone, Copy)]
pub struct DataFunction {
    pub kind: DataKind,
    pub is_nowait: bool,
}

impl DataFunction {
    pub const BEGIN: Self = Self {
        kind: DataKind::Begin,
        is_nowait: false,
    };
    pub const END: Self = Self {
        kind: DataKind::End,
        is_nowait: false,
    };

    /// # Safety
    /// The arguments are valid for the function.
    pub unsafe fn call(self, location: *const Ident, device: i64, count: u32, arrays: MapArrays) {
        type Array = *mut usize;
        /// With `nowait`, four more parameters follow, which are unused and which no compiler passes.
        type Function =
            unsafe extern "C" fn(*const Ident, i64, u32, Array, Array, Array, Array, Array, Array);
        static FUNCTIONS: LazyLock<[[Function; 2]; 3]> = LazyLock::new(|| {
            ["begin", "end", "update"].map(|kind| {
                ["", "_nowait"].map(|suffix| {
                    let address =
                        find_symbol(&format!("__tgt_target_data_{kind}{suffix}_mapper\0"));
                    // SAFETY: the type is that of the compilers' declarations.
                    unsafe { std::mem::transmute::<*mut c_void, Function>(address) }
                })
            })
        });
        let function = FUNCTIONS[self.kind as usize][usize::from(self.is_nowait)];
        let MapArrays {
            bases,
            begins,
            sizes,
            types,
            names,
            mappers,
        } = arrays;
        // SAFETY: the caller guarantees this.
        unsafe {
            function(
                location, device, count, bases, begins, sizes, types, names, mappers,
            )
        }
    }
}

/// Ends the program if its libomptarget is of another release, whose structures differ.
pub fn check_release() {
    // SAFETY: zero is valid for each field, and `dladdr` gives the path of a library that is loaded.
    let path = unsafe {
        let mut info = std::mem::zeroed();
        assert_ne!(
            libc::dladdr(find_symbol("__tgt_register_lib\0"), &mut info),
            0
        );
        CStr::from_ptr(info.dli_fname).to_string_lossy()
    };
    let version = path.rsplit_once("libomptarget.so.").map(|it| it.1);
    if let Some(release) = version.and_then(|it| it.split('.').next())
        && release != LLVM_RELEASE
    {
        eprintln!(
            "ompdevice: error: the program uses LLVM {release}, but it has loaded ompdevice's host \
             library for LLVM {LLVM_RELEASE}: remove that library's directory from LD_LIBRARY_PATH, or \
             build the program again with LLVM {LLVM_RELEASE}"
        );
        std::process::exit(1);
    }
}

fn find_symbol(terminated_name: &str) -> *mut c_void {
    let name = CStr::from_bytes_with_nul(terminated_name.as_bytes()).expect("it ends in NUL");
    // SAFETY: both are C strings.
    let address = unsafe { libc::dlvsym(libc::RTLD_DEFAULT, name.as_ptr(), c"VERS1.0".as_ptr()) };
    assert!(
        !address.is_null(),
        "libomptarget's {name:?} is not loaded: link with -fopenmp and --offload-arch"
    );
    address
}
