//! The names of the runtime's symbols that the passes know, and what they know of each.

use crate::context::Features;

pub const TARGET_INIT: &str = "__kmpc_target_init";
pub const TARGET_DEINIT: &str = "__kmpc_target_deinit";
pub const PARALLEL: &str = "__kmpc_parallel_60";
pub const PARALLEL_SPMD: &str = "__kmpc_parallel_spmd";
pub const ALLOC_SHARED: &str = "__kmpc_alloc_shared";
pub const FREE_SHARED: &str = "__kmpc_free_shared";
pub const PARALLEL_REDUCE: &str = "__kmpc_nvptx_parallel_reduce_nowait_v2";
pub const TEAMS_REDUCE: &str = "__kmpc_nvptx_teams_reduce_nowait_v2";
/// LLVM 23's compilers call this instead, and the first stage replaces it with [`TEAMS_REDUCE`].
pub const CROSS_TEAM_REDUCE: &str = "__kmpc_gpu_xteam_reduce_nowait";
pub const GET_REDUCTION_BUFFER: &str = "__kmpc_reduction_get_fixed_buffer";
pub const SHUFFLE_INT32: &str = "__kmpc_shuffle_int32";
pub const GET_THREAD_ID: &str = "__kmpc_get_hardware_thread_id_in_block";
pub const GET_BLOCK_SIZE: &str = "__kmpc_get_hardware_num_threads_in_block";
pub const GET_WARP_SIZE: &str = "__kmpc_get_warp_size";
pub const GET_ACTIVE_LANES: &str = "__kmpc_warp_active_thread_mask";
pub const SYNC_WARP: &str = "__kmpc_syncwarp";
pub const FOR_STATIC_FINI: &str = "__kmpc_for_static_fini";
pub const BARRIER: &str = "__kmpc_barrier";
pub const ALIGNED_BARRIER: &str = "__kmpc_barrier_simple_spmd";
pub const CRITICAL: [&str; 2] = ["__kmpc_critical", "__kmpc_critical_with_hint"];
pub const END_CRITICAL: &str = "__kmpc_end_critical";

/// Only the passes call these.
pub const BEGIN_TEAM_REGION: &str = "__ompdevice_begin_team_region";
pub const BEGIN_REGION: &str = "__ompdevice_begin_region";
pub const DISPATCH_REGION: &str = "__ompdevice_dispatch_region";
pub const END_REGION: &str = "__ompdevice_end_region";
pub const REALLOCATE_TEAM_VARIABLE: &str = "__ompdevice_reallocate_team_variable";
pub const GATHER_WARP_PARTIALS: &str = "__ompdevice_gather_warp_partials";
pub const REDUCE_TEAM_TOTALS: &str = "__ompdevice_reduce_team_totals";
pub const REDUCE_SCALAR: &str = "__ompdevice_reduce_scalar";
pub const BEGIN_LANE_GROUPS: &str = "__ompdevice_begin_lane_groups";
pub const BEGIN_SINGLE_LANES: &str = "__ompdevice_begin_single_lanes";
pub const GET_GROUP_INDEX: &str = "__ompdevice_get_group_index";
pub const GET_MEMBER_ID: &str = "__ompdevice_get_member_id";
pub const SYNCHRONIZE_MEMBERS: &str = "__ompdevice_synchronize_members";
pub const GET_THREAD_NUM: &str = "__ompdevice_get_thread_num";
pub const GET_TEAM_SIZE: &str = "__ompdevice_get_team_size";
pub const SYNCHRONIZE_TEAM: &str = "__ompdevice_synchronize_team";
pub const BEGIN_CYCLIC_LOOP: &str = "__ompdevice_begin_cyclic_loop";
pub const ALLOCATE_LOCAL: &str = "__ompdevice_allocate_local";
pub const RELEASE_LOCALS: &str = "__ompdevice_release_locals";

/// Only the passes call these, and only for lanes in lock step.
pub const REQUEST_LOCK: &str = "__ompdevice_request_lock";
pub const POLL_LOCK: &str = "__ompdevice_poll_lock";
pub const TEST_LOCK: &str = "__ompdevice_test_lock";
pub const TEST_NEST_LOCK: &str = "__ompdevice_test_nest_lock";
pub const POLL_ORDERED: &str = "__ompdevice_poll_ordered";

/// Maps the host's address of an `indirect` function, or in a virtual table, to the device's.
pub const FIND_DEVICE_ADDRESS: &str = "__llvm_omp_indirect_call_lookup";

/// What the passes may add calls of. A link has those that it needs as soon as it has the entry
/// point that they replace, since they share its archive member.
pub const ADDED_BY_PASSES: [&str; 21] = [
    FIND_DEVICE_ADDRESS,
    ALLOCATE_LOCAL,
    RELEASE_LOCALS,
    BEGIN_TEAM_REGION,
    BEGIN_REGION,
    DISPATCH_REGION,
    END_REGION,
    REALLOCATE_TEAM_VARIABLE,
    GATHER_WARP_PARTIALS,
    REDUCE_TEAM_TOTALS,
    GET_REDUCTION_BUFFER,
    REDUCE_SCALAR,
    BEGIN_LANE_GROUPS,
    BEGIN_SINGLE_LANES,
    GET_GROUP_INDEX,
    GET_MEMBER_ID,
    SYNCHRONIZE_MEMBERS,
    GET_THREAD_NUM,
    GET_TEAM_SIZE,
    SYNCHRONIZE_TEAM,
    BEGIN_CYCLIC_LOOP,
];

/// Marks the body of one of flang's loops with its chunk sizes, for teams and for threads. Nothing
/// defines it, since the first stage removes each call.
pub const CHUNK_SIZES: &str = "__ompdevice_chunk_sizes";

/// A constant that holds an encoded [`KnownContext`](crate::context::KnownContext), or zero.
pub const KNOWN_CONTEXT: &str = "__ompdevice_known_context";

/// The shared memory of the data-sharing stack.
pub const STACK_ARENA: &str = "__ompdevice_rs_allocator_stack_ARENA";

/// The shared variable that holds the base-2 logarithm of a lane group's size.
pub const GROUP_SIZE_SHIFT: &str = "__ompdevice_rs_mapping_group_SIZE_SHIFT_0";

/// libomptarget starts its RPC server for an image that has this variable.
pub const RPC_CLIENT: &str = "__llvm_rpc_client";

/// Begins the name of a variable that holds a translation unit's IR, for the simulator.
pub const EMBEDDED_IR_PREFIX: &str = "__ompdevice_ir_";

/// The entry points that come in one variant for each type of loop index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopEntry {
    ForStaticInit,
    DistributeStaticInit,
    DispatchInit,
    /// These three are flang's, and call the loop's body.
    ForLoop,
    DistributeLoop,
    DistributeForLoop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexType {
    I32,
    U32,
    I64,
    U64,
}

impl LoopEntry {
    pub fn parse(name: &str) -> Option<(Self, IndexType)> {
        let (stem, suffix) = name.rsplit_once('_')?;
        let entry = match stem {
            "__kmpc_for_static_init" => Self::ForStaticInit,
            "__kmpc_distribute_static_init" => Self::DistributeStaticInit,
            "__kmpc_dispatch_init" => Self::DispatchInit,
            "__kmpc_for_static_loop" => Self::ForLoop,
            "__kmpc_distribute_static_loop" => Self::DistributeLoop,
            "__kmpc_distribute_for_static_loop" => Self::DistributeForLoop,
            _ => return None,
        };
        let index_type = match suffix {
            "4" => IndexType::I32,
            "4u" => IndexType::U32,
            "8" => IndexType::I64,
            "8u" => IndexType::U64,
            _ => return None,
        };
        Some((entry, index_type))
    }
}

/// The features that a call of the entry point `name` needs.
pub fn get_required_features(name: &str) -> Features {
    match name {
        "__kmpc_omp_task_alloc" => Features::TASKS | Features::DATA_SHARING_STACK,
        "__kmpc_task_allow_completion_event" | "omp_fulfill_event" => Features::DETACHED_TASKS,
        "omp_set_num_threads"
        | "omp_set_dynamic"
        | "omp_set_max_active_levels"
        | "omp_set_nested"
        | "omp_set_schedule"
        | "omp_set_default_allocator" => Features::ICV_SETTERS,
        "__kmpc_doacross_init" => Features::DOACROSS,
        GET_ACTIVE_LANES | END_CRITICAL => Features::CRITICAL,
        ALLOC_SHARED | "__kmpc_begin_sharing_variables" => Features::DATA_SHARING_STACK,
        "omp_get_level"
        | "omp_get_ancestor_thread_num"
        | "omp_get_team_size"
        | "__kmpc_parallel_level" => Features::LEVEL_QUERIES,
        BARRIER
        | SYNCHRONIZE_TEAM
        | "__kmpc_cancel_barrier"
        | "__kmpc_copyprivate"
        | PARALLEL_REDUCE
        | REDUCE_SCALAR => Features::BARRIERS,
        "omp_set_lock" | "omp_test_lock" | "omp_set_nest_lock" | "omp_test_nest_lock" => {
            Features::LOCKS
        }
        "__kmpc_ordered" => Features::ORDERED,
        _ if CRITICAL.contains(&name) => Features::CRITICAL,
        _ => match LoopEntry::parse(name) {
            Some((LoopEntry::DispatchInit | LoopEntry::ForLoop, _)) => Features::BARRIERS,
            _ => Features::empty(),
        },
    }
}

/// Whether the entry point `name` calls the functions among its arguments, in its caller's context.
pub fn runs_callbacks(name: &str) -> bool {
    use LoopEntry::{DistributeForLoop, DistributeLoop, ForLoop};
    matches!(
        name,
        PARALLEL_REDUCE
            | TEAMS_REDUCE
            | CROSS_TEAM_REDUCE
            | REDUCE_TEAM_TOTALS
            | "__kmpc_copyprivate"
            | "__kmpc_omp_task_alloc"
            | "__kmpc_taskloop"
            | "__kmpc_taskloop_5"
    ) || matches!(
        LoopEntry::parse(name),
        Some((ForLoop | DistributeLoop | DistributeForLoop, _))
    )
}

/// Whether, outside a region, `name` has the same result in all threads of a team, and accesses
/// only the memory that its arguments point to. All threads may then repeat a call of it.
pub fn is_team_uniform(name: &str) -> bool {
    matches!(
        name,
        GET_BLOCK_SIZE
            | GET_WARP_SIZE
            | GET_REDUCTION_BUFFER
            | BARRIER
            | BEGIN_CYCLIC_LOOP
            | "__kmpc_global_thread_num"
            | "__kmpc_distribute_static_fini"
            | FOR_STATIC_FINI
            | "__kmpc_push_proc_bind"
            | "__kmpc_push_num_teams"
            | "omp_get_team_num"
            | "omp_get_num_teams"
            | "omp_get_thread_num"
            | "omp_get_num_threads"
            | "omp_get_thread_limit"
            | "omp_is_initial_device"
    ) || matches!(
        LoopEntry::parse(name),
        Some((
            LoopEntry::DistributeStaticInit | LoopEntry::ForStaticInit,
            _
        ))
    )
}

/// Whether `name` is a function of a C library or a driver, which neither calls the program back
/// nor depends on the context.
pub fn is_stateless_library_function(name: &str) -> bool {
    const PREFIXES: [&str; 6] = [
        "llvm.",
        "__nv_",
        "__ocml_",
        "__ockl_",
        "__atomic_",
        "_FortranA",
    ];
    const NAMES: &str = "__assert_fail __assertfail __cxa_pure_virtual _Znwm _Znam _ZdlPv _ZdaPv \
        _ZdlPvm _ZdaPvm abort aligned_alloc calloc exit fprintf free malloc memcmp memcpy memmove \
        memset printf putchar puts realloc strcmp strcpy strlen strncmp vprintf";
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || NAMES.split(' ').any(|listed| listed == name)
}

/// Whether `name` is in a vendor's math library. It accesses memory only through its arguments.
pub fn is_math_function(name: &str) -> bool {
    name.starts_with("__nv_") || name.starts_with("__ocml_")
}

/// Whether `name` is an intrinsic or a vendor's function that tells a thread its position in the
/// grid, or the grid's size.
pub fn reads_thread_position(name: &str) -> bool {
    const PREFIXES: [&str; 7] = [
        "llvm.nvvm.read.ptx.sreg.",
        "llvm.amdgcn.workitem.",
        "llvm.amdgcn.workgroup.",
        "llvm.amdgcn.mbcnt.",
        "llvm.amdgcn.implicitarg.",
        "llvm.amdgcn.dispatch.",
        "__ockl_",
    ];
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether the entry point `name` works in a team that is a lane group, and does not reveal that.
pub fn supports_lane_groups(name: &str) -> bool {
    matches!(
        name,
        TARGET_INIT
            | TARGET_DEINIT
            | ALLOC_SHARED
            | FREE_SHARED
            | BARRIER
            | PARALLEL_REDUCE
            | GET_REDUCTION_BUFFER
            | GET_BLOCK_SIZE
            | "__kmpc_global_thread_num"
            | "__kmpc_distribute_static_fini"
            | FOR_STATIC_FINI
            | "__kmpc_push_proc_bind"
            | "__kmpc_single"
            | "__kmpc_end_single"
            | "__kmpc_master"
            | "__kmpc_end_master"
            | "__kmpc_masked"
            | "__kmpc_end_masked"
            | "omp_is_initial_device"
    )
}

/// Whether `name` is an intrinsic that generates no code, though LLVM gives it effects on memory.
pub fn is_optimizer_hint(name: &str) -> bool {
    [
        "llvm.lifetime.",
        "llvm.assume",
        "llvm.experimental.noalias.scope.decl",
    ]
    .iter()
    .any(|it| name.starts_with(it))
}
