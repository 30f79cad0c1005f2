// The host cannot dereference a device pointer: on a discrete GPU, that faults.
// only: nvptx
// levels: 2
// expect-failure: ompdevice-sim: bounds: the host accessed device memory
#include <omp.h>

int main(void) {
  int *value = omp_target_alloc(sizeof *value, 0);
#pragma omp target is_device_ptr(value)
  *value = 7;
  return *value != 7;
}
