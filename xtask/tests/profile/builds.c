// Two builds for `ompdevice report` to compare. In the new one, the kernels' lines differ too.

#define REVERSE(COUNT)                                                                             \
  _Pragma("omp target teams num_teams(2) map(a[0 : 2000])") {                                      \
    double row[COUNT];                                                                             \
    _Pragma("omp parallel for") for (int i = 0; i < COUNT; i++) row[i] = a[i];                     \
    _Pragma("omp parallel for") for (int i = 0; i < COUNT; i++) a[1000 + i] = row[COUNT - 1 - i];  \
  }

#ifndef NEW
void reverse(double *a) { REVERSE(100) }

void clear(double *a) {
#pragma omp target map(a[0])
  a[0] = 0;
}
#else
void reverse(double *a) { REVERSE(500) }

void sum(double *a) {
#pragma omp target teams distribute parallel for map(a[1 : 999]) reduction(+ : a[0])
  for (int i = 1; i < 1000; i++)
    a[0] += a[i];
}
#endif

int main(void) {}
