// An object with a mapper has a reference count like any other.
// llvm-fails: libomptarget counts no reference for the object
#include <stdlib.h>

#include "../openmp/support/check.h"

struct particle {
  double mass;
  long host_tag;
  double force;
};
#pragma omp declare mapper(struct particle p) map(to : p.mass) map(from : p.force)

struct vector {
  int length, *data;
};
#pragma omp declare mapper(struct vector v) map(v, v.data[ : v.length])

#define IS_PRESENT(address) omp_target_is_present(address, omp_get_default_device())

static void check_sections_are_unmapped(void) {
  struct particle particles[24];
  for (int count = 1; count <= LENGTH(particles); count += 8) {
    for (int i = 0; i < count; i++)
      particles[i] = (struct particle){i + count, 7, -1};
#pragma omp target teams distribute parallel for map(tofrom : particles[0 : count])
    for (int i = 0; i < count; i++)
      particles[i].force = 10 * particles[i].mass;
    for (int i = 0; i < count; i++) {
      CHECK_EQ(particles[i].force, 10 * (i + count));
      CHECK_EQ(particles[i].host_tag, 7);
    }
    CHECK(!IS_PRESENT(particles));
  }
}

static void check_present_array_is_not_copied(void) {
  struct particle particles[2] = {{1, 7, -1}, {2, 7, -1}};
#pragma omp target data map(tofrom : particles[0 : 2])
  {
    particles[1].mass = 100;
#pragma omp target map(tofrom : particles[0 : 2])
    particles[1].force = particles[1].mass;
    CHECK_EQ(particles[1].force, -1);
  }
  CHECK_EQ(particles[1].force, 2);
#pragma omp target enter data map(to : particles[0 : 2])
#pragma omp target enter data map(to : particles[0 : 2])
#pragma omp target exit data map(release : particles[0 : 2])
  CHECK(IS_PRESENT(particles));
#pragma omp target enter data map(to : particles[0 : 2])
#pragma omp target exit data map(delete : particles[0 : 2])
  CHECK(!IS_PRESENT(particles));
}

static void check_single_object(void) {
  int data[3] = {1, 2, 3};
  struct vector vector = {3, data};
  for (int round = 1; round <= 2; round++) {
#pragma omp target map(vector)
    vector.data[vector.length - 1] += 10;
    CHECK_EQ(data[2], 3 + 10 * round);
    CHECK(vector.data == data && !IS_PRESENT(&vector) && !IS_PRESENT(data));
  }
}

// It has more components than the 16 bits of a map type can number.
static void check_long_array(void) {
  enum { LONG_COUNT = 22000 };
  struct particle *particles = calloc(LONG_COUNT, sizeof *particles);
  particles[LONG_COUNT - 1].mass = 5;
  int mass;
#pragma omp target map(to : particles[0 : LONG_COUNT]) map(from : mass)
  mass = particles[LONG_COUNT - 1].mass;
  CHECK_EQ(mass, 5);
  free(particles);
}

int main(void) {
  check_sections_are_unmapped();
  report_check("sections");
  check_present_array_is_not_copied();
  report_check("present array");
  check_single_object();
  report_check("single object");
  check_long_array();
  report_check("long array");
  return failures;
}
