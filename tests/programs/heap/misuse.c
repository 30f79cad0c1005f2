// In a program built for debugging, each misuse of the heap aborts with a message.
// flags: -fopenmp-target-debug
// llvm-fails: it checks none of these
#include "../libc/support/child.h"
#include <omp.h>
#include <stdint.h>

#pragma omp begin declare target
char global[64];
char *volatile kept[2];
#pragma omp end declare target

static void run_misuse_case(char how, size_t size) {
  omp_allocator_handle_t host_allocator = (omp_allocator_handle_t)(uintptr_t)malloc(64);
#pragma omp target
  for (int i = 0; i < 2; i++)
    kept[i] = malloc(size);
#pragma omp target parallel num_threads(how == 'w' ? 2 : 1)
  switch (how) {
  case 'd':
    free(kept[0]);
    // Falls through.
  case 'w':
    free(kept[0]);
    break;
  case 'r':
    free(kept[0]);
    kept[0] = realloc(kept[0], 1);
    break;
  case 'i':
    free(kept[0] + 16);
    break;
  case 'g':
    kept[0] = global;
    free(kept[0]);
    break;
  case 'h':
    kept[0] = omp_alloc(8, host_allocator);
    break;
  case 'a': {
    omp_alloctrait_t traits[] = {{omp_atk_pool_size, 4}, {omp_atk_fallback, omp_atv_abort_fb}};
    kept[0] = omp_alloc(8, omp_init_allocator(omp_default_mem_space, 2, traits));
    break;
  }
  default:
    free(kept[0]), free(realloc(kept[1], 1));
  }
}

int main(int argc, char **argv) {
  if (argc > 1)
    return run_misuse_case(argv[1][0], strstr(argv[1], "large") ? 50000 : 100), 0;
  static const char *const bad_frees[] = {
      "double free",      "double free, large",      "warp frees one block", "realloc after free",
      "interior pointer", "interior pointer, large", "global variable"};
  int failures = 0;
  for (int i = 0; i < sizeof bad_frees / sizeof *bad_frees; i++)
    failures += expect_abort(bad_frees[i], "already free, or a pointer that did not come from");
  failures += expect_abort("host's allocator", "this allocator was not made on this device");
  failures += expect_abort("abort_fb", "raise its pool_size");
  ChildResult control = run_child("no misuse");
  return failures + check_child_result(control.status == 0, "no misuse", control);
}
