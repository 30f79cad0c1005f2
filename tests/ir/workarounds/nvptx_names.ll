; The lock of flang's `critical` gets clang's name, which ptxas accepts. Unused declarations, which
; nvlink would want defined, are removed. No switch disables either.

; RUN: print_flang_module | run_flang_codegen | check_output CHECK --implicit-check-not=@unused
; RUN: print_flang_module | without_pass all run_flang_codegen | check_output

; CHECK: @"_gomp_critical_user_queue$var" = common global
@.gomp_critical_user_queue.var = common global [8 x i32] zeroinitializer

; CHECK: @other.variable = global
@other.variable = global i32 0

@unused = external constant i32
