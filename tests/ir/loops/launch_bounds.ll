; On NVIDIA, MapLoopIterations drops a bound on the block's size that no launch needs.

; RUN: print_module | run_link_stage | check_output

; CHECK-NOT: "nvvm.maxntid"="128"
; CHECK: "nvvm.maxntid"="512"
; CHECK: "nvvm.maxntid"="64" "nvvm.minctasm"="2"
define void @small() "ompdevice-distributes-iterations" "nvvm.maxntid"="128" {
  ret void
}

define void @large() "ompdevice-distributes-iterations" "nvvm.maxntid"="512" {
  ret void
}

define void @tuned() "ompdevice-distributes-iterations" "nvvm.maxntid"="64" "nvvm.minctasm"="2" {
  ret void
}
