; Precedes each test file.

; Whether the kernel uses the state machine, whether it may nest regions, its mode (1 is generic and
; 2 is SPMD), its least and most threads, its least and most teams, and the size and the number of
; its reduction records.
%Configuration = type { i8, i8, i8, i32, i32, i32, i32, i32, i32 }
%Environment = type { %Configuration, ptr, ptr }

declare i32 @__kmpc_target_init(ptr, ptr)
declare void @__kmpc_target_deinit()
declare void @__kmpc_parallel_60(ptr, i32, i32, i32, i32, ptr, ptr, ptr, i64, i32)
declare ptr @__kmpc_alloc_shared(i64)
declare void @__kmpc_free_shared(ptr, i64)
declare i32 @__kmpc_nvptx_parallel_reduce_nowait_v2(ptr, i64, ptr, ptr, ptr)
declare i32 @__kmpc_nvptx_teams_reduce_nowait_v2(ptr, ptr, i32, i64, ptr, ptr, ptr, ptr, ptr, ptr, ptr)
declare i32 @omp_get_level()
declare i32 @omp_get_thread_num()

; A kernel after the translation-unit stage, from clang and from flang.
attributes #0 = { "kernel" "ompdevice-unlowered-kernel"="clang" }
attributes #1 = { "kernel" "ompdevice-unlowered-kernel"="flang" }

!llvm.module.flags = !{!997, !998}
!997 = !{i32 7, !"openmp", i32 52}
!998 = !{i32 7, !"openmp-device", i32 52}
