//! The OpenMP routines as a program sees them when it declares them `external`, or includes no
//! interface: with a trailing underscore, and every argument by reference.

type Address = *mut ();

/// Exports `NAME_` for each `NAME`. Arguments before the semicolon are values in C, and those
/// after it are addresses in both languages.
macro_rules! by_reference {
    ($($name:ident($($value:ident: $type:ty),* $(; $($address:ident),+)?) $(-> $result:ty)?,)*) => {$(
        const _: () = {
            unsafe extern "C" {
                fn $name($($value: $type,)* $($($address: Address),+)?) $(-> $result)?;
            }

            #[unsafe(export_name = concat!(stringify!($name), "_"))]
            extern "C" fn wrapper($($value: &$type,)* $($($address: Address),+)?) $(-> $result)? {
                // SAFETY: the caller meets the routine's own contract.
                unsafe { $name($(*$value,)* $($($address),+)?) }
            }
        };
    )*};
}

by_reference! {
    omp_get_thread_num() -> i32,
    omp_get_num_threads() -> i32,
    omp_get_max_threads() -> i32,
    omp_set_num_threads(count: i32),
    omp_get_thread_limit() -> i32,
    omp_get_num_procs() -> i32,
    omp_in_parallel() -> i32,
    omp_get_dynamic() -> i32,
    omp_set_dynamic(enabled: i32),
    omp_get_nested() -> i32,
    omp_set_nested(enabled: i32),
    omp_get_cancellation() -> i32,
    omp_get_schedule(; kind, chunk),
    omp_set_schedule(kind: i32, chunk: i32),

    omp_get_level() -> i32,
    omp_get_active_level() -> i32,
    omp_get_ancestor_thread_num(level: i32) -> i32,
    omp_get_team_size(level: i32) -> i32,
    omp_get_max_active_levels() -> i32,
    omp_set_max_active_levels(levels: i32),
    omp_get_supported_active_levels() -> i32,

    omp_get_proc_bind() -> i32,
    omp_get_num_places() -> i32,
    omp_get_place_num() -> i32,
    omp_get_place_num_procs(place: i32) -> i32,
    omp_get_place_proc_ids(place: i32; ids),
    omp_get_partition_num_places() -> i32,
    omp_get_partition_place_nums(; places),

    omp_get_team_num() -> i32,
    omp_get_num_teams() -> i32,
    omp_get_max_teams() -> i32,
    omp_set_num_teams(count: i32),
    omp_get_teams_thread_limit() -> i32,
    omp_set_teams_thread_limit(limit: i32),

    omp_in_final() -> i32,
    omp_in_explicit_task() -> i32,
    omp_get_max_task_priority() -> i32,

    omp_is_initial_device() -> i32,
    omp_get_initial_device() -> i32,
    omp_get_device_num() -> i32,
    omp_get_num_devices() -> i32,
    omp_get_default_device() -> i32,
    omp_set_default_device(device: i32),

    omp_get_wtime() -> f64,
    omp_get_wtick() -> f64,

    omp_init_lock(; lock),
    omp_destroy_lock(; lock),
    omp_set_lock(; lock),
    omp_unset_lock(; lock),
    omp_test_lock(; lock) -> i32,
    omp_init_nest_lock(; lock),
    omp_destroy_nest_lock(; lock),
    omp_set_nest_lock(; lock),
    omp_unset_nest_lock(; lock),
    omp_test_nest_lock(; lock) -> i32,

    // `omp_lib` itself declares this one without `bind(c)`.
    omp_init_allocator(space: usize, count: i32; traits) -> usize,
    omp_destroy_allocator(allocator: usize),
    omp_get_default_allocator() -> usize,
    omp_set_default_allocator(allocator: usize),
}

// These take an address before a value, which the table cannot express.
unsafe extern "C" {
    fn omp_init_lock_with_hint(lock: Address, hint: i32);
    fn omp_init_nest_lock_with_hint(lock: Address, hint: i32);
}

export_entry_points! {
    fn omp_init_lock_with_hint_(lock: Address, hint: &i32) {
        // SAFETY: the caller passes a lock.
        unsafe { omp_init_lock_with_hint(lock, *hint) }
    }

    fn omp_init_nest_lock_with_hint_(lock: Address, hint: &i32) {
        // SAFETY: the caller passes a lock.
        unsafe { omp_init_nest_lock_with_hint(lock, *hint) }
    }
}
