// Usage: memory launches COUNT | memory temporaries
#include <malloc.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void mark_trace(const char *text) {
  FILE *trace = fopen(getenv("OMPDEVICE_SIM_CALLS"), "a");
  fprintf(trace, "# %s\n", text);
  fclose(trace);
}

// Every hundredth region is a `nowait` reduction. The others have objects with ever new contents.
static int run_regions(int count) {
  for (int number = 0; number < count; number++) {
    int result = 0, table[2] = {number / 1000, 1};
    if (number % 100 == 0) {
#pragma omp target teams distribute reduction(+ : result) num_teams(2) nowait
      for (int i = 0; i < 2; i++)
        result += table[i];
#pragma omp taskwait
    } else {
#pragma omp target map(from : result) thread_limit(1)
      result = table[0] + table[1];
    }
    if (result != number / 1000 + 1)
      return printf("region %d gives %d\n", number, result);
  }
  return 0;
}

static int check_launches(int count) {
  if (run_regions(1000))
    return 1;
  size_t initial_bytes = mallinfo2().uordblks;
  mark_trace("launches");
  if (run_regions(count))
    return 1;
  mark_trace("");
  long growth = mallinfo2().uordblks - initial_bytes;
  printf("the host's heap has grown by %ld bytes\n", growth);
  return growth > count;
}

// The device has 64 MiB, which the cached temporaries fill several times over.
static int check_temporaries(void) {
  enum { MIB = 1 << 20 };
  char *data = calloc(48, MIB);
  for (int bytes = 5000; bytes < 48 * MIB; bytes += bytes / 2) {
    char value = 0;
    data[bytes - 1] = 1;
#pragma omp target map(to : data[ : bytes]) map(from : value)
    value = data[bytes - 1];
    if (value != 1)
      return printf("wrong value with %d bytes\n", bytes);
  }
  return omp_target_alloc(60 * MIB, omp_get_default_device()) == NULL;
}

int main(int argc, char **argv) {
  return (strcmp(argv[1], "launches") ? check_temporaries() : check_launches(atoi(argv[2]))) != 0;
}
