#if 0
; RUN: print_hlfir host -fdo-concurrent-to-openmp=device | check_output
#endif

! CHECK-DAG: map_clauses(implicit) capture(ByCopy) {{.*}}Efactor"
! CHECK-DAG: map_clauses(implicit) capture(ByCopy) {{.*}}Etemporary"
! CHECK-DAG: map_clauses(implicit, tofrom) capture(ByRef) {{.*}}Etotal"
! CHECK: omp.loop_nest
! CHECK-NEXT: %[[COPY:.*]] = fir.alloca f32
! CHECK: hlfir.assign %{{.*}} to %[[COPY]]
subroutine add_squares(factor, temporary, total)
  do concurrent (i = 1:9) reduce(+: total)
    temporary = factor * i
    total = total + temporary * temporary
  end do
end subroutine
