//! The compiler's constant description of a kernel.

use core::ffi::{c_char, c_void};
use core::mem::offset_of;
use core::sync::atomic::AtomicU32;

use bitflags::bitflags;
use static_assertions::{assert_eq_size, const_assert_eq};

use crate::release::select_for_release;

/// A source location (`ident_t`).
#[repr(C)]
pub struct Ident {
    pub reserved: [i32; 4],
    /// `;file;function;line;column;;`
    pub source: *const c_char,
}
assert_eq_size!(Ident, [u8; 24]);

bitflags! {
    /// The host reads this to choose the size of a launch. With both `GENERIC` and `SPMD`, the
    /// source has serial code, and yet all threads of a team run the kernel's body.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[repr(transparent)]
    pub struct ExecutionMode: u8 {
        const GENERIC = 1;
        const SPMD = 2;
        const NO_LOOP = 4;
    }
}

/// Follows a kernel's name in that of its [`KernelEnvironment`].
pub const ENVIRONMENT_SUFFIX: &str = "_kernel_environment";

#[repr(C)]
pub struct KernelEnvironment {
    /// Zero if OpenMPOpt has built the state machine into the kernel.
    pub use_generic_state_machine: u8,
    pub may_use_nested_parallelism: u8,
    pub execution_mode: ExecutionMode,
    pub min_threads: i32,
    /// Zero or negative if the limit is known only at the launch.
    pub max_threads: i32,
    pub min_teams: i32,
    pub max_teams: i32,
    /// Zero unless the kernel reduces across teams.
    pub reduction_record_size: i32,
    #[cfg(not(llvm_release = "23"))]
    pub reduction_record_count: i32,
    pub ident: *const Ident,
    pub dynamic: *mut c_void,
}
assert_eq_size!(KernelEnvironment, [u8; select_for_release([48, 40])]);
const_assert_eq!(offset_of!(KernelEnvironment, reduction_record_size), 20);

impl KernelEnvironment {
    /// The offset of the number of records, if the compiler chooses that.
    pub const RECORD_COUNT_OFFSET: Option<usize> = cfg_select! {
        llvm_release = "23" => None,
        _ => Some(offset_of!(Self, reduction_record_count)),
    };
}

/// Indices of [`KernelEnvironment`]'s fields in IR, where they form its first member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConfigurationField {
    UseGenericStateMachine = 0,
    ExecutionMode = 2,
    MaxThreads = 4,
    MaxTeams = 6,
    ReductionRecordSize = 7,
}

/// The most records that a reduction across teams uses, unless clang 22's option sets their number.
/// libomptarget 23 allocates one for each team, which is never too few.
pub const DEFAULT_RECORD_COUNT: u32 = 1024;

/// Whether a kernel's [`LaunchEnvironment`] follows the compiler's parameters. Otherwise it precedes them.
pub const IS_ENVIRONMENT_LAST: bool = select_for_release([false, true]);

/// Each launch of a kernel that reduces across teams has its own.
#[cfg(not(llvm_release = "23"))]
#[repr(C)]
pub struct LaunchEnvironment {
    /// Both words start at zero.
    pub finished_count: AtomicU32,
    pub first_record_state: AtomicU32,
    /// The records, uninitialized.
    pub reduction_buffer: *mut c_void,
}

/// Each launch of a kernel that reduces across teams has its own.
#[cfg(llvm_release = "23")]
#[repr(C)]
pub struct LaunchEnvironment {
    /// The records, uninitialized.
    pub reduction_buffer: *mut c_void,
    /// The low half of an address for `dyn_groupprivate`, which the runtime does not implement. So it
    /// starts at a multiple of four, which is zero in most launches.
    pub first_record_state: AtomicU32,
    pub unused: u32,
    /// It starts at zero.
    pub finished_count: AtomicU32,
}
