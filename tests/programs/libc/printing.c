// A kernel's output appears complete and once, and each kind of termination reports its cause.
// llvm-fails: it has no puts, fprintf or exit
#undef NDEBUG
#include "support/child.h"
#include <assert.h>
#include <omp.h>
#include <stdint.h>

enum { LINES = 150 };

#define LONG_STRING                                                                                \
  "a string that takes more than one packet, as a packet holds just sixty-four bytes"
#define MIXED(i)                                                                                   \
  "%d %c %5.2f %ld %s|%hhd %g %s\n", i, 'a' + i % 26, i / 8.0, -1L << i % 60,                      \
      &LONG_STRING[i % 80], i % 100, 1e3f * i, "end"

#pragma omp begin declare target
#if !defined(__NVPTX__) && !defined(__AMDGPU__)
// The host's copy of a target region must link too.
__attribute__((weak))
#endif
uint64_t __llvm_omp_host_call(void *function, void *data, size_t size);
#pragma omp end declare target

static uint64_t compute_sum(void *data) {
  const int *numbers = data;
  uint64_t sum = 0;
  for (int i = 1; i <= numbers[0]; i++)
    sum += numbers[i];
  return sum;
}

static int call_each_print_function(void) {
  int mismatch_count = 0;
  // On NVIDIA so large a team links only if no function uses more than 64 registers.
#pragma omp target parallel thread_limit(1024) map(mismatch_count)
#pragma omp masked
  {
    const char *volatile word = "word";
    mismatch_count |= printf("%s %d%%\n", word, 100) != 10;
    mismatch_count |= printf("plain\n") != 6;
    mismatch_count |= puts(word) < 0 || puts("") < 0;
    mismatch_count |=
        putchar('x') != 'x' || putc('y', stdout) != 'y' || fputc('\n', stdout) != '\n';
    mismatch_count |= fputs(word, stdout) < 0 || fwrite(word, 2, 2, stdout) != 2 || fflush(stdout);
    mismatch_count |= fprintf(stdout, "|%*d|%.*s|\n", 4, 7, 2, word) != 10;
    mismatch_count |= fprintf(stderr, "%s %.1f\n", word, 2.5) != 9 || fputs(word, stderr) < 0;
  }
  return mismatch_count;
}

// Lanes of one warp choose different streams, formats and lengths.
static int print_from_each_thread(void) {
  int mismatch_count = 0;
  uintptr_t function = (uintptr_t)compute_sum;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(75)                     \
    reduction(| : mismatch_count)
  for (int i = 0; i < LINES; i++) {
    if (i % 3)
      fprintf(i % 2 ? stderr : stdout, MIXED(i));
    else
      printf("line %d\n", i);
    int numbers[20] = {i % 20};
    for (int k = 1; k < 20; k++)
      numbers[k] = i;
    mismatch_count |=
        __llvm_omp_host_call((void *)function, numbers, 4 + 4 * (i % 20)) != i % 20 * i;
  }
  return mismatch_count;
}

static int terminate_by(char how) {
  printf("from the host\n");
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(70)
  for (int i = 0; i < 140; i++) {
    if (how == 'x' && i == 77)
      puts("final message"), exit(42);
    if (how == 'b')
      abort();
    if (how == 'f' && i == 3)
      fprintf((FILE *)&how, "%d", i);
    assert(how != 's' || i % 2);
  }
  return 0;
}

static int has_every_line(ChildResult result) {
  int whole =
      count_occurrences(result.output, "\n") + count_occurrences(result.errors, "\n") == LINES;
  for (int i = 0; i < LINES; i++) {
    char line[200];
    i % 3 ? sprintf(line, MIXED(i)) : sprintf(line, "line %d\n", i);
    if (count_occurrences(i % 3 && i % 2 ? result.errors : result.output, line) != 1)
      whole = 0, printf("not printed once: %s", line);
  }
  return whole;
}

int main(int argc, char **argv) {
  if (argc > 1)
    return !strcmp(argv[1], "calls")     ? call_each_print_function()
           : !strcmp(argv[1], "threads") ? print_from_each_thread()
                                         : terminate_by(argv[1][1]);
  ChildResult calls = run_child("calls"), threads = run_child("threads"),
              exited = run_child("exit");
  const char *output = "word 100%\nplain\nword\n\nxy\nwordword|   7|wo|\n";
  int failures = check_child_result(!calls.status && !strcmp(calls.output, output) &&
                                        !strcmp(calls.errors, "word 2.5\nword"),
                                    "calls", calls);
  failures += check_child_result(!threads.status && has_every_line(threads), "threads", threads);
  failures += check_child_result(exited.status == 42 &&
                                     !strcmp(exited.output, "from the host\nfinal message\n"),
                                 "exit", exited);
  failures += expect_abort("abort", "abort was called");
  failures += expect_abort("assert", "how != 's' || i % 2");
  return failures + expect_abort("-file", "only to stdout and stderr");
}
