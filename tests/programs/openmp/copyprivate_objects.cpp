// `copyprivate` assigns from the source's own object, which may point into itself.
// needs-passes: the runtime can only copy the object to unconstructed memory
// levels: 2
// llvm-fails: it has no __kmpc_copyprivate
#include "support/check.h"

struct Cursor {
  int values[3] = {};
  int *current = &values[1];
  Cursor &operator=(const Cursor &other) {
    *current = *other.current;
    return *this;
  }
};

static void test_self_referential_object() {
#pragma omp target teams num_teams(3) thread_limit(40)
#pragma omp parallel
  {
    Cursor cursor;
    int number = 0;
#pragma omp single copyprivate(cursor, number)
    number = *cursor.current = 7 + omp_get_team_num();
    CHECK(cursor.values[1] == 7 + omp_get_team_num() && number == cursor.values[1]);
  }
}

struct alignas(128) AlignedCursor : Cursor {};

static void broadcast(Cursor &cursor) {
  Cursor &copy = cursor;
#pragma omp single copyprivate(copy)
  *copy.current = 11;
}

static void test_aligned_object_and_object_of_caller() {
#pragma omp target parallel num_threads(40)
  {
    AlignedCursor aligned;
    Cursor cursor;
#pragma omp single copyprivate(aligned)
    *aligned.current = 9;
    broadcast(cursor);
    CHECK(aligned.values[1] == 9 && cursor.values[1] == 11);
  }
}

int main() {
  RUN(test_self_referential_object);
  RUN(test_aligned_object_and_object_of_caller);
  return failures != 0;
}
