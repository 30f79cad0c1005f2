//! A kernel's entry and exit.

use ompdevice_abi::kernel::{KernelEnvironment, LaunchEnvironment};

use super::{state_machine, task};
use crate::allocator::stack;
use crate::arch::environment::WHOLE_PROGRAM;
use crate::arch::{Backend, Target};
use crate::mapping::state::{self, Features, KernelFlags, RegionState};
use crate::rpc::debug;
use crate::synchronization::{critical, team};
use crate::{icv, mapping, reduction, workshare};

/// What a thread does after the kernel's entry.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    RunsKernel,
    Worker,
    Idle,
}

/// The features whose state one thread initializes for others.
const TEAM_WIDE_STATE: Features = Features::ICV_SETTERS
    .union(Features::DETACHED_TASKS)
    .union(Features::DOACROSS)
    .union(Features::CRITICAL);

#[inline(always)]
fn read_kernel_flags(environment: &KernelEnvironment) -> KernelFlags {
    let mut flags = KernelFlags::new(
        environment.execution_mode,
        environment.max_threads,
        environment.reduction_record_size,
    );
    let is_custom =
        !flags.contains(KernelFlags::SPMD) && environment.use_generic_state_machine == 0;
    flags.set(KernelFlags::CUSTOM_STATE_MACHINE, is_custom);
    flags
}

/// Every thread of the block calls this first. It initializes only the state that the kernel may use.
#[inline(always)]
pub fn enter(environment: &KernelEnvironment, launch: *mut LaunchEnvironment) -> Role {
    let flags = state::get_known_context().map_or_else(
        || read_kernel_flags(environment),
        |known| known.kernel_flags,
    );
    let is_spmd = flags.contains(KernelFlags::SPMD);
    // OpenMPOpt folds the flags at the link only if a barrier follows their store. Without LTO
    // nothing folds but a load that follows its store with no barrier between.
    if WHOLE_PROGRAM.get() {
        state::set_kernel_flags(flags);
    }
    icv::initialize();
    if flags.contains(KernelFlags::REDUCES_ACROSS_TEAMS) {
        reduction::initialize(launch);
    }
    stack::initialize();
    critical::initialize();
    task::initialize();
    workshare::initialize();
    let has_software_barrier =
        state::may_use(Features::PARTIAL_TEAMS) && state::may_use(Features::BARRIERS);
    if mapping::get_thread_id() == 0 {
        if has_software_barrier {
            team::initialize();
        }
        if !is_spmd {
            state_machine::initialize();
            super::query::initialize(environment.max_threads as u32);
        }
        debug::trace(c"the kernel starts");
    }
    if !is_spmd || has_software_barrier || state::may_use(TEAM_WIDE_STATE) {
        Target::aligned_block_barrier();
    }
    if !WHOLE_PROGRAM.get() {
        state::set_kernel_flags(flags);
    }
    state::set_region_state(RegionState::OUTSIDE);

    if is_spmd || mapping::get_thread_id() == mapping::get_main_thread_id() {
        Role::RunsKernel
    } else if mapping::get_thread_id() < mapping::get_worker_count() {
        Role::Worker
    } else {
        Role::Idle
    }
}

/// Called by the threads that ran the kernel.
#[inline(always)]
pub fn exit() {
    if !state::get_kernel_flags().contains(KernelFlags::SPMD) {
        state_machine::terminate_workers();
    }
}
