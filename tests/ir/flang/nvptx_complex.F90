#if 0
; RUN: run_flang_front_end nvptx -emit-llvm | check_output
#endif

! CHECK: define {{.*}}{ double, double } @raise_(ptr {{.*}}byval({ double, double })
! CHECK: call {{.*}}{ double, double } @cpow(ptr byval({ double, double }) {{.*}}, ptr byval({ double, double })
complex(8) function raise(z)
  complex(8), value :: z
  !$omp declare target
  raise = z**z
end function
