// The string and character functions and snprintf match the host's C library.
// llvm-fails: it has none of these functions
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { STRING_COUNT = 8, MAX_RESULTS = 80 };

typedef struct {
  int count, line[MAX_RESULTS];
  long value[MAX_RESULTS];
} ResultLog;

#define LOG(result)                                                                                \
  (results->line[results->count] = __LINE__, results->value[results->count++] = (long)(result))
#define LOG_SIGN(order) LOG(get_sign(order))
#define LOG_OFFSET(found) LOG(get_offset(found, a))
#define WRITE(call)                                                                                \
  (memset(buffer, '.', sizeof buffer), call, LOG(hash_bytes(buffer, sizeof buffer)))
#define FORMAT(size, ...) WRITE(LOG(snprintf(buffer, size, __VA_ARGS__)))

#pragma omp begin declare target
char strings[STRING_COUNT][24] = {
    "", "a", "abcabd", "ABCabd", "abd", " -0x7fZ", "99999999999999999999", "\t+017 \xe9"};

static int get_sign(int order) { return (order > 0) - (order < 0); }
static long get_offset(const char *found, const char *start) { return found ? found - start : -1; }

__attribute__((noinline)) static unsigned long hash_bytes(const char *bytes, int length) {
  unsigned long sum = 0;
  for (int i = 0; i < length; i++)
    sum = sum * 131 + (unsigned char)bytes[i];
  return sum;
}

static void call_string_functions(int pair, ResultLog *results) {
  const char *a = strings[pair / STRING_COUNT], *b = strings[pair % STRING_COUNT];
  int n = pair % 7;
  char buffer[64], *end;
  results->count = 0;
  LOG(strlen(a)), LOG(strnlen(a, n));
  LOG_SIGN(strcmp(a, b)), LOG_SIGN(strncmp(a, b, n)), LOG_SIGN(memcmp(a, b, n)),
      LOG(!bcmp(a, b, n));
  LOG_SIGN(strcasecmp(a, b)), LOG_SIGN(strncasecmp(a, b, n));
  LOG_OFFSET(strchr(a, *b)), LOG_OFFSET(strrchr(a, *b)), LOG_OFFSET(memchr(a, *b, n));
  LOG_OFFSET(strstr(a, b)), LOG_OFFSET(strpbrk(a, b)), LOG(strspn(a, b)), LOG(strcspn(a, b));
  WRITE(strcat(strcpy(buffer, a), b));
  WRITE(strncat(stpcpy(buffer, a), b, n));
  WRITE(strncpy(buffer, a, n));
  WRITE(memmove(buffer + n, (char *)memcpy(buffer, a, 16 + n) + 4, 8 + pair % 5));
  WRITE(memset(buffer + pair % 9, pair, 4 * n));
  LOG(strtol(a, &end, pair % 2 ? 0 : 16)), LOG_OFFSET(end);
  LOG(strtoul(a, NULL, 10)), LOG(strtoll(a, NULL, 36)), LOG(strtoull(a, NULL, 8));
  LOG(atoi(strings[7] + n)), LOG(atol(strings[7] + n)), LOG(atoll(strings[7] + n));
  LOG(abs(n - 3)), LOG(labs(n - 3L)), LOG(llabs(n - 3LL));

  // The parentheses call the function, where the bare name reads glibc's table.
#define BOTH(test) (sum = sum * 5 + !test(c) + 2 * !(test)(c))
  unsigned long sum = 0;
  for (int c = 4 * pair - 1; c < 4 * pair + 4; c++) {
    BOTH(isalnum), BOTH(isalpha), BOTH(isblank), BOTH(iscntrl), BOTH(isdigit), BOTH(isgraph);
    BOTH(islower), BOTH(isprint), BOTH(ispunct), BOTH(isspace), BOTH(isupper), BOTH(isxdigit);
    sum = sum * 1000003 + tolower(c) + 3 * (tolower)(c) + 301 * toupper(c) + 907 * (toupper)(c);
  }
  LOG(sum);

  // The arguments' layout differs between the vendors. Formatting is slow, so few lanes do it.
  FORMAT(9 * n, "%c%ld|%-*d|%.*s|%#x", 'a' + n, -1L << pair, n, pair, n, a, pair);
  if (pair % 32 == 5) {
    FORMAT(sizeof buffer, "%d %.3f %d %e %g %a", n, pair / 7.0, n, 1e100 / pair, 0.5 * pair,
           0.1 * pair);
    WRITE(LOG(sprintf(buffer, "%s=%08.2f", b, -2.5 * n)));
  }
}
#pragma omp end declare target

static int rand_repeats_from_a_seed(void) {
  int random_numbers[3][2];
#pragma omp target map(from : random_numbers)
  for (int run = 0; run < 3; run++) {
    if (run)
      srand(run);
    random_numbers[run][0] = rand(), random_numbers[run][1] = rand();
  }
  return !memcmp(random_numbers[0], random_numbers[1], sizeof *random_numbers) &&
         random_numbers[1][0] != random_numbers[2][0] &&
         random_numbers[0][0] != random_numbers[0][1] &&
         (random_numbers[0][0] | random_numbers[0][1] | random_numbers[2][0]) >= 0;
}

int main(void) {
  static ResultLog actual[STRING_COUNT * STRING_COUNT], expected;
  // On NVIDIA so large a team links only if no function uses more than 64 registers.
#pragma omp target parallel for thread_limit(1024) map(from : actual)
  for (int pair = 0; pair < STRING_COUNT * STRING_COUNT; pair++)
    call_string_functions(pair, &actual[pair]);
  int mismatch_count = !rand_repeats_from_a_seed();
  for (int pair = 0; pair < STRING_COUNT * STRING_COUNT; pair++) {
    call_string_functions(pair, &expected);
    for (int i = 0; i < expected.count; i++)
      if (actual[pair].value[i] != expected.value[i] && ++mismatch_count < 20)
        printf("line %d, pair %d, result %d: actual %ld, expected %ld\n", expected.line[i], pair, i,
               actual[pair].value[i], expected.value[i]);
  }
  return mismatch_count != 0;
}
