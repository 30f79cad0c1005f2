//! String attributes that pass facts from one stage of a build to a later one. A link without the
//! plugin ignores them, and the code that carries them is correct either way.

/// On each function of the runtime.
pub const RUNTIME: &str = "ompdevice-runtime";

/// On each kernel and each function of the runtime: the LLVM release that it was compiled for.
pub const RELEASE: &str = "ompdevice-llvm-release";

/// On a runtime function that is `noinline`, or a call that does nothing, only for OpenMPOpt's sake.
pub const OPENMP_OPT_WORKAROUND: &str = "ompdevice-openmp-opt-workaround";

/// On a kernel that OpenMPOpt has not seen, and that the link is to lower.
pub const UNLOWERED_KERNEL: &str = "ompdevice-unlowered-kernel";

/// On a call that starts a loop: the number of the schedule that the link is to use instead.
pub const SCHEDULE: &str = "ompdevice-schedule";

/// On the parallel region of a `distribute parallel for`, if all teams ask for the same threads.
pub const COMBINED_LOOP: &str = "ompdevice-combined-loop";

/// On a reduction: `size:alignment` of each variable in bytes, separated by commas. A `*`
/// precedes a variable that is listed by its Fortran descriptor.
pub const REDUCTION_LAYOUT: &str = "ompdevice-reduction-layout";

/// On a kernel: the indices of the parameters whose object it only copies, separated by commas.
pub const COPIED_PARAMETERS: &str = "ompdevice-copied-parameters";

/// On a copy of a `simd` loop that the threads of a team can run together.
pub const SIMD_LOOP: &str = "ompdevice-simd-loop";

/// On the call that starts a `distribute` loop, if the loop asks the link how to step.
pub const OPTIONAL_CYCLIC: &str = "ompdevice-optional-cyclic";

/// On a lowered kernel that divides a loop among its teams.
pub const DISTRIBUTES_ITERATIONS: &str = "ompdevice-distributes-iterations";
