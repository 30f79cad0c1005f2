//! The named constants of the modules that come with flang 22.
//!
//! flang folds every use of a scalar one, but at -O0 still declares them all, and nvlink rejects a
//! declaration without a definition. An array is read at run time when its subscript is not constant.

/// Exports `_QMmoduleECname` for each name.
macro_rules! constants {
    ($($module:ident: $type:ty { $($name:ident = $value:expr,)* })*) => {$($(
        const _: () = {
            #[unsafe(export_name = concat!("_QM", stringify!($module), "EC", stringify!($name)))]
            static VALUE: $type = $value;
        };
    )*)*};
}

constants! {
    __fortran_builtins: usize { __builtin_c_null_funptr=0, __builtin_c_null_ptr=0, }
    iso_c_binding: u8 {
        c_alert=7, c_backspace=8, c_carriage_return=13, c_form_feed=12, c_horizontal_tab=9,
        c_new_line=10, c_null_char=0, c_vertical_tab=11,
    }
    iso_fortran_env: [i32; 3] { character_kinds=[1, 2, 4], }
    iso_fortran_env: i32 { iostat_end=-1, iostat_eor=-2, numeric_storage_size=32, }
    iso_fortran_env_impl: [i32; 4] { __builtin_logical_kinds=[1, 2, 4, 8], }
    iso_fortran_env_impl: [i32; 5] {
        __builtin_integer_kinds=[1, 2, 4, 8, 16], __builtin_real_kinds=[2, 3, 4, 8, 10],
    }
    __fortran_builtins: i32 {
        __builtin_atomic_int_kind=8, __builtin_atomic_logical_kind=8,
    }
    iso_c_binding: i32 {
        c_bool=1, c_char=1, c_double=8, c_double_complex=8, c_float128=16, c_float128_complex=16,
        c_float=4, c_float_complex=4, c_int128_t=16, c_int16_t=2, c_int32_t=4, c_int64_t=8,
        c_int8_t=1, c_int=4, c_int_fast128_t=16, c_int_fast16_t=2, c_int_fast32_t=4,
        c_int_fast64_t=8, c_int_fast8_t=1, c_int_least128_t=16, c_int_least16_t=2,
        c_int_least32_t=4, c_int_least64_t=8, c_int_least8_t=1, c_intmax_t=8, c_intptr_t=8,
        c_long=8, c_long_double=10, c_long_double_complex=10, c_long_long=8, c_ptrdiff_t=8,
        c_short=2, c_signed_char=1, c_size_t=8, c_uint128_t=16, c_uint16_t=2, c_uint32_t=4,
        c_uint64_t=8, c_uint8_t=1, c_uint_fast128_t=16, c_uint_fast16_t=2, c_uint_fast32_t=4,
        c_uint_fast64_t=8, c_uint_fast8_t=1, c_uint_least128_t=16, c_uint_least16_t=2,
        c_uint_least32_t=4, c_uint_least64_t=8, c_uint_least8_t=1, c_uintmax_t=16, c_unsigned=4,
        c_unsigned_char=1, c_unsigned_long=8, c_unsigned_long_long=8, c_unsigned_short=2,
    }
    iso_fortran_env: i32 {
        character_storage_size=8, current_team=-1, error_unit=0, file_storage_size=8,
        initial_team=-2, input_unit=5, iostat_inquire_internal_unit=256, output_unit=6,
        parent_team=-3, stat_failed_image=101, stat_locked=102, stat_locked_other_image=103,
        stat_stopped_image=104, stat_unlocked=105, stat_unlocked_failed_image=106,
    }
    iso_fortran_env_impl: i32 {
        bfloat16=3, int128=16, int16=2, int32=4, int64=8, int8=1, logical16=2, logical32=4,
        logical64=8, logical8=1, real128=-1, real16=2, real32=4, real64=8, real64x2=-1, real80=10,
        safebfloat16=3, safeint128=16, safeint16=2, safeint32=4, safeint64=8, safeint8=1,
        safereal128=2, safereal16=2, safereal32=4, safereal64=8, safereal64x2=2, safereal80=10,
        safeuint128=16, safeuint16=2, safeuint32=4, safeuint64=8, safeuint8=1, selectedbfloat16=3,
        selectedint128=16, selectedint16=2, selectedint32=4, selectedint64=8, selectedint8=1,
        selectedreal128=-1, selectedreal16=2, selectedreal32=4, selectedreal64=8,
        selectedreal64x2=-1, selectedreal80=10, selecteduint128=16, selecteduint16=2,
        selecteduint32=4, selecteduint64=8, selecteduint8=1, uint128=16, uint16=2, uint32=4,
        uint64=8, uint8=1,
    }
    omp_lib: i32 {
        kmp_cancel_loop=2, kmp_cancel_parallel=1, kmp_cancel_sections=3, kmp_cancel_taskgroup=4,
        kmp_lock_hint_adaptive=262144, kmp_lock_hint_hle=65536, kmp_lock_hint_rtm=131072,
        kmp_version_build=20140926, kmp_version_major=5, kmp_version_minor=0, omp_atk_access=3,
        omp_atk_alignment=2, omp_atk_atomic_scope=13, omp_atk_device_access=11, omp_atk_fallback=5,
        omp_atk_fb_data=6, omp_atk_part_size=14, omp_atk_partition=8, omp_atk_pin_device=9,
        omp_atk_pinned=7, omp_atk_pool_size=4, omp_atk_preferred_device=10, omp_atk_sync_hint=1,
        omp_atk_target_access=12, omp_control_tool_end=4, omp_control_tool_flush=3,
        omp_control_tool_ignored=1, omp_control_tool_nocallback=-1, omp_control_tool_notool=-2,
        omp_control_tool_pause=2, omp_control_tool_start=1, omp_control_tool_success=0,
        omp_ifr_cuda=1, omp_ifr_cuda_driver=2, omp_ifr_hip=5, omp_ifr_last=7, omp_ifr_level_zero=6,
        omp_ifr_opencl=3, omp_ifr_sycl=4, omp_lock_hint_contended=2, omp_lock_hint_none=0,
        omp_lock_hint_nonspeculative=4, omp_lock_hint_speculative=8, omp_lock_hint_uncontended=1,
        omp_pause_hard=2, omp_pause_resume=0, omp_pause_soft=1, omp_pause_stop_tool=3,
        omp_proc_bind_close=3, omp_proc_bind_false=0, omp_proc_bind_master=2,
        omp_proc_bind_spread=4, omp_proc_bind_true=1, omp_sched_auto=4, omp_sched_dynamic=2,
        omp_sched_guided=3, omp_sched_monotonic=-2147483648, omp_sched_static=1,
        omp_sync_hint_contended=2, omp_sync_hint_none=0, omp_sync_hint_nonspeculative=4,
        omp_sync_hint_speculative=8, omp_sync_hint_uncontended=1, openmp_version=201611,
    }
    omp_lib: i64 {
        llvm_omp_target_device_mem_alloc=102, llvm_omp_target_device_mem_space=102,
        llvm_omp_target_host_mem_alloc=100, llvm_omp_target_host_mem_space=100,
        llvm_omp_target_shared_mem_alloc=101, llvm_omp_target_shared_mem_space=101,
        omp_atv_abort_fb=13, omp_atv_all=19, omp_atv_allocator_fb=14, omp_atv_blocked=17,
        omp_atv_cgroup=10, omp_atv_contended=3, omp_atv_default=-1, omp_atv_default_mem_fb=11,
        omp_atv_device=7, omp_atv_environment=15, omp_atv_false=0, omp_atv_interleaved=18,
        omp_atv_memspace=22, omp_atv_multiple=21, omp_atv_nearest=16, omp_atv_null_fb=12,
        omp_atv_private=6, omp_atv_pteam=9, omp_atv_sequential=5, omp_atv_serialized=5,
        omp_atv_single=20, omp_atv_thread=8, omp_atv_true=1, omp_atv_uncontended=4,
        omp_cgroup_mem_alloc=6, omp_const_mem_alloc=3, omp_const_mem_space=2,
        omp_default_mem_alloc=1, omp_default_mem_space=99, omp_high_bw_mem_alloc=4,
        omp_high_bw_mem_space=3, omp_interop_none=0, omp_large_cap_mem_alloc=2,
        omp_large_cap_mem_space=1, omp_low_lat_mem_alloc=5, omp_low_lat_mem_space=4,
        omp_null_allocator=0, omp_null_mem_space=0, omp_pteam_mem_alloc=7, omp_thread_mem_alloc=8,
    }
    omp_lib_kinds: i32 {
        kmp_affinity_mask_kind=8, kmp_cancel_kind=4, kmp_double_kind=8, kmp_pointer_kind=8,
        kmp_size_t_kind=8, omp_allocator_handle_kind=8, omp_alloctrait_key_kind=4,
        omp_alloctrait_val_kind=8, omp_control_tool_kind=4, omp_control_tool_result_kind=4,
        omp_depend_kind=8, omp_event_handle_kind=8, omp_integer_kind=4, omp_interop_fr_kind=4,
        omp_interop_kind=8, omp_lock_hint_kind=4, omp_lock_kind=8, omp_logical_kind=4,
        omp_memspace_handle_kind=8, omp_nest_lock_kind=8, omp_pause_resource_kind=4,
        omp_proc_bind_kind=4, omp_real_kind=4, omp_sched_kind=4, omp_sync_hint_kind=4,
    }
}
