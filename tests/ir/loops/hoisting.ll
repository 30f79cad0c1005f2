; On AMD, MapLoopIterations makes the body of a kernel's outermost loop look cold.

; RUN: print_module amdgpu | run_link_stage | check_output
; RUN: print_module amdgpu | without_pass map-loop-iterations run_link_stage | check_output UNCHANGED
; RUN: print_module nvptx | run_link_stage | check_output UNCHANGED

; CHECK: define void @kernel({{.*}} !prof
; CHECK: br i1 {{%.*}}, label %exit, label {{%.*}}, !prof [[WEIGHTS:![0-9]+]]
; CHECK: phi double [ %z, {{%.*}} ], [ poison, %loop ]
; CHECK: [[WEIGHTS]] = !{!"branch_weights", i32 1073741824, i32 1}
; UNCHANGED-NOT: !prof

; A long inner loop is treated alike if threads divide it, and not if its step is constant.
; RUN: { seq 200 | sed 's/.*/store volatile i32 &, ptr %data/'; } >body; print_module amdgpu | sed '/^; BODY/r body' >long.ll
; RUN: test "$(run_link_stage <long.ll | grep -c 'br .*!prof')" = 3
; RUN: test "$(sed 's/%inner, %stride/%inner, 1/' long.ll | run_link_stage | grep -c 'br .*!prof')" = 2

define void @kernel(ptr %data, i32 %count) "kernel" "ompdevice-distributes-iterations" {
entry:
  br label %loop

loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %address = getelementptr double, ptr %data, i32 %index
  %a = load double, ptr %address
  %b = fadd double %a, 1.5
  %c = fmul double %b, 2.5
  %d = fadd double %c, 3.5
  %e = fmul double %d, 4.5
  %f = fadd double %e, 5.5
  %g = fmul double %f, 6.5
  %h = fadd double %g, 7.5
  %i = fmul double %h, 8.5
  %j = fadd double %i, 9.5
  %k = fmul double %j, 10.5
  %l = fadd double %k, 11.5
  %m = fmul double %l, 12.5
  %n = fadd double %m, 13.5
  %o = fmul double %n, 14.5
  %p = fadd double %o, 15.5
  %q = fmul double %p, 16.5
  %r = fadd double %q, 17.5
  %s = fmul double %r, 18.5
  %z = fadd double %s, 19.5
  %next = add i32 %index, 1
  %has_more = icmp ult i32 %next, %count
  br i1 %has_more, label %loop, label %exit

exit:
  store double %z, ptr %data
  ret void
}

define void @nested(ptr %data, i32 %count, i32 %stride) "kernel" "ompdevice-distributes-iterations" {
entry:
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  br label %chunk

chunk:
  %outer = phi i32 [ 0, %entry ], [ %next_outer, %latch ]
  %first = add i32 %outer, %thread
  br label %iteration

iteration:
  %inner = phi i32 [ %first, %chunk ], [ %next_inner, %iteration ]
; BODY
  %next_inner = add i32 %inner, %stride
  %has_iteration = icmp ult i32 %next_inner, %count
  br i1 %has_iteration, label %iteration, label %latch

latch:
  %next_outer = add i32 %outer, %count
  %has_chunk = icmp ne i32 %next_outer, 0
  br i1 %has_chunk, label %chunk, label %exit

exit:
  ret void
}
