/* The passes leave notes for the profiler in a variable for each kernel.
; RUN: lower_c_module | grep _ompdevice_notes | check_output
*/

void keep_address(double *address);

// A note reaches the kernel although its function has been inlined.
static void fill(int count, double *data) {
#pragma omp simd
  for (int i = 0; i < count; i++)
    keep_address(&data[i]);
}

// CHECK-DAG: call_serial_loop_l{{.*}}notes.c:9\1Fone thread runs this `simd` loop, because it calls
void call_serial_loop(int count, double *data) {
#pragma omp target
  fill(count, data);
}

static void publish_address(double **slot) {
  double values[100];
  *slot = values;
  keep_address(*slot);
}

// CHECK-DAG: let_escape_l{{.*}}a variable of 800 bytes is globalized
void let_escape(double **slot) {
#pragma omp target parallel
  publish_address(slot);
}

// CHECK-DAG: share_array_l{{.*}}\1F2400 variables that a team shares\1E
void share_array(double *data) {
#pragma omp target
  {
    double row[300];
#pragma omp parallel for
    for (int i = 0; i < 300; i++)
      row[i] = data[i];
    data[0] = row[(int)data[1]];
  }
}
