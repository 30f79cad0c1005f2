//! The routines of `omp.h`, other than locks, events and allocators.

use core::ffi::c_char;
use core::sync::atomic::Ordering::Relaxed;

use crate::arch::atomic::AtomicU32;
use crate::arch::environment::{get_device_environment, get_device_numbers};
use crate::arch::{Backend, Scope, Target, annotations};
use crate::icv::{self, SettingFlags, TaskFlags};
use crate::mapping;
use crate::parallelism::query;
use crate::rpc::debug;
use crate::rpc::report;
use crate::synchronization::team::Team;

/// OpenMPOpt merges calls to many of these within a function, which would be wrong across an
/// inlined region or a setter. Inlining them first leaves it none to merge.
macro_rules! routines {
    ($($(#[$doc:meta])* fn $name:ident($($parameter:ident: $kind:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$doc])*
        #[unsafe(no_mangle)]
        pub extern "C" fn $name($($parameter: $kind),*) $(-> $result)? {
            annotations::inline_always();
            $body
        }
    )*};
}

/// What `omp_set_num_teams` and `omp_set_teams_thread_limit` were last given; zero before that.
/// The host launches the teams, and does not read these.
static MAX_TEAMS: AtomicU32 = AtomicU32::new(0);
static TEAMS_THREAD_LIMIT: AtomicU32 = AtomicU32::new(0);

#[inline(always)]
fn set_flag(flag: SettingFlags, is_on: bool) {
    icv::update_settings(|settings| settings.flags.set(flag, is_on));
}

routines! {
    fn omp_get_thread_num() -> i32 { Team::get_current().thread_num as i32 }
    fn omp_get_num_threads() -> i32 { Team::get_current().size as i32 }
    fn omp_get_max_threads() -> i32 { query::get_max_threads() as i32 }
    fn omp_get_thread_limit() -> i32 { query::get_thread_limit() as i32 }
    fn omp_get_level() -> i32 { query::get_level() }
    fn omp_get_active_level() -> i32 { query::get_active_level() }
    fn omp_in_parallel() -> i32 { query::get_active_level() }
    fn omp_get_ancestor_thread_num(level: i32) -> i32 { query::get_ancestor_thread_num(level) }
    fn omp_get_team_size(level: i32) -> i32 { query::get_team_size(level) }
    fn omp_get_team_num() -> i32 { mapping::get_team_id() as i32 }
    fn omp_get_num_teams() -> i32 { mapping::get_team_count() as i32 }
    fn omp_in_final() -> i32 { icv::get_task_flags().contains(TaskFlags::FINAL).into() }
    fn omp_in_explicit_task() -> i32 { icv::get_task_flags().is_explicit().into() }
    fn omp_get_max_task_priority() -> i32 { 0 }
    fn omp_get_cancellation() -> i32 { 0 }

    fn omp_set_num_threads(threads: i32) {
        debug::assert(|| threads > 0, c"omp_set_num_threads needs a positive number");
        icv::update_settings(|settings| settings.max_threads = threads.clamp(1, u16::MAX.into()) as u16);
    }
    fn omp_get_dynamic() -> i32 { icv::get_settings().flags.contains(SettingFlags::DYNAMIC).into() }
    fn omp_set_dynamic(is_on: i32) { set_flag(SettingFlags::DYNAMIC, is_on != 0) }
    fn omp_get_supported_active_levels() -> i32 { 1 }
    fn omp_get_max_active_levels() -> i32 { icv::get_settings().allows_active_region().into() }
    fn omp_set_max_active_levels(levels: i32) {
        if levels >= 0 {
            set_flag(SettingFlags::NO_ACTIVE_LEVELS, levels == 0);
        }
    }
    fn omp_get_nested() -> i32 { 0 }
    fn omp_set_nested(is_on: i32) {
        if is_on != 0 {
            set_flag(SettingFlags::NO_ACTIVE_LEVELS, false);
        }
    }
    fn omp_set_schedule(kind: u32, chunk: i32) {
        icv::update_settings(|settings| settings.set_schedule(kind, chunk));
    }
    fn omp_get_default_allocator() -> usize { icv::get_default_allocator() }
    fn omp_set_default_allocator(allocator: usize) { icv::set_default_allocator(allocator) }

    fn omp_get_max_teams() -> i32 { MAX_TEAMS.load(Relaxed, Scope::Device) as i32 }
    fn omp_set_num_teams(teams: i32) { MAX_TEAMS.store(teams.max(0) as u32, Relaxed, Scope::Device) }
    fn omp_get_teams_thread_limit() -> i32 { TEAMS_THREAD_LIMIT.load(Relaxed, Scope::Device) as i32 }
    fn omp_set_teams_thread_limit(limit: i32) { TEAMS_THREAD_LIMIT.store(limit.max(0) as u32, Relaxed, Scope::Device) }

    /// There are no places, and threads are not bound.
    fn omp_get_proc_bind() -> i32 { 0 }
    fn omp_get_num_places() -> i32 { 0 }
    fn omp_get_place_num_procs(_place: i32) -> i32 { 0 }
    fn omp_get_place_proc_ids(_place: i32, _ids: *mut i32) {}
    fn omp_get_place_num() -> i32 { -1 }
    fn omp_get_partition_num_places() -> i32 { 0 }
    fn omp_get_partition_place_nums(_places: *mut i32) {}

    /// The warps that can be resident.
    fn omp_get_num_procs() -> i32 { get_device_environment().hardware_parallelism as i32 }
    fn omp_is_initial_device() -> i32 { 0 }
    fn omp_get_num_devices() -> i32 { get_device_numbers().count as i32 }
    fn omp_get_initial_device() -> i32 { get_device_numbers().count as i32 }
    fn omp_get_device_num() -> i32 { get_device_numbers().number as i32 }
    /// A device can start no target region, so its default is itself, and stays so.
    fn omp_get_default_device() -> i32 { get_device_numbers().number as i32 }
    fn omp_set_default_device(_device: i32) {}
    /// Returns `omp_invalid_device`: only the host knows devices' names.
    fn omp_get_device_from_uid(_uid: *const c_char) -> i32 { -2 }
    fn omp_get_uid_from_device(_device: i32) -> *const c_char { core::ptr::null() }
    /// Fails: a running kernel cannot give up its resources.
    fn omp_pause_resource(_kind: i32, _device: i32) -> i32 { -1 }
    fn omp_pause_resource_all(_kind: i32) -> i32 { -1 }
    /// Returns `omp_control_tool_notool`.
    fn omp_control_tool(_command: i32, _modifier: i32, _argument: *mut core::ffi::c_void) -> i32 { -2 }
    fn omp_display_env(_verbose: i32) {
        report::print_note(c"environment", c"_OPENMP='202111' OMP_MAX_ACTIVE_LEVELS='1' OMP_DYNAMIC='false' OMP_SCHEDULE='static,1' OMP_CANCELLATION='false' OMP_PROC_BIND='false' OMP_MAX_TASK_PRIORITY='0' OMP_ALLOCATOR='omp_default_mem_alloc'");
    }

    fn omp_get_wtick() -> f64 { 1.0 / get_device_environment().clock_frequency as f64 }
    fn omp_get_wtime() -> f64 { Target::clock() as f64 / get_device_environment().clock_frequency as f64 }
}

/// # Safety
/// Both pointers are writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_get_schedule(kind: *mut u32, chunk: *mut i32) {
    annotations::inline_always();
    let settings = icv::get_settings();
    // SAFETY: both pointers are writable.
    unsafe { (*kind, *chunk) = (settings.get_omp_schedule_kind(), settings.schedule_chunk) };
}
