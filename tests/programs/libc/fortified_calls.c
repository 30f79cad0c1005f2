// The functions that _FORTIFY_SOURCE substitutes, called by name so that no compiler folds them.
// llvm-fails: it has no C library
// flags: -fno-builtin -U_FORTIFY_SOURCE
// levels: 2
// expect-output: vprintf 1
// expect-output: vfprintf 2
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#pragma omp begin declare target
void *__memcpy_chk(void *, const void *, size_t, size_t), *__memset_chk(void *, int, size_t, size_t);
void *__mempcpy_chk(void *, const void *, size_t, size_t);
void *__memmove_chk(void *, const void *, size_t, size_t);
char *__strcpy_chk(char *, const char *, size_t), *__stpcpy_chk(char *, const char *, size_t);
char *__strcat_chk(char *, const char *, size_t), *__strncat_chk(char *, const char *, size_t, size_t);
char *__strncpy_chk(char *, const char *, size_t, size_t);
char *__stpncpy_chk(char *, const char *, size_t, size_t);
int __vprintf_chk(int, const char *, va_list), __vfprintf_chk(FILE *, int, const char *, va_list);
int __vsprintf_chk(char *, int, size_t, const char *, va_list);
int __vsnprintf_chk(char *, size_t, int, size_t, const char *, va_list);
double nan(const char *);
float nanf(const char *);

enum { CAPACITY = 16 };
enum Function { VPRINTF, VFPRINTF, VSPRINTF, VSNPRINTF };

static int call_with_list(enum Function function, char *text, const char *format, ...) {
  va_list list;
  va_start(list, format);
  int length = function == VPRINTF    ? __vprintf_chk(1, format, list)
               : function == VFPRINTF ? __vfprintf_chk(stdout, 1, format, list)
               : function == VSPRINTF ? __vsprintf_chk(text, 1, CAPACITY, format, list)
                                      : __vsnprintf_chk(text, 3, 1, CAPACITY, format, list);
  va_end(list);
  return length;
}
#pragma omp end declare target

#define CHECK(condition, expected) failed_line = (condition) && !strcmp(text, expected) ? failed_line : __LINE__

int main(void) {
  int failed_line = 0;
#pragma omp target map(tofrom : failed_line)
  {
    char text[CAPACITY];
    CHECK(__memcpy_chk(text, "abcd", 5, CAPACITY) == text, "abcd");
    CHECK(__memmove_chk(text + 1, text, 2, CAPACITY - 1) == text + 1, "aabd");
    CHECK(__mempcpy_chk(text, "xy", 2, CAPACITY) == text + 2, "xybd");
    CHECK(__memset_chk(text, 'z', 3, CAPACITY) == text, "zzzd");
    CHECK(__strncpy_chk(text, "12345", 2, CAPACITY) == text, "12zd");
    CHECK(__stpncpy_chk(text, "7", 3, CAPACITY) == text + 1, "7");
    CHECK(__stpcpy_chk(text, "abc", CAPACITY) == text + 3, "abc");
    CHECK(__strcpy_chk(text, "de", CAPACITY) == text, "de");
    CHECK(__strcat_chk(text, "f", CAPACITY) == text, "def");
    CHECK(__strncat_chk(text, "ghi", 2, CAPACITY) == text, "defgh");
    CHECK(call_with_list(VSPRINTF, text, "<%d>", 42) == 4, "<42>");
    CHECK(call_with_list(VSNPRINTF, text, "<%d>", 57) == 4, "<5");
    CHECK(__builtin_isnan(nan("")) && __builtin_isnan(nanf("1")), "<5");
    call_with_list(VPRINTF, text, "vprintf %d\n", 1);
    call_with_list(VFPRINTF, text, "vfprintf %d\n", 2);
  }
  printf("last failed line: %d\n", failed_line);
  return failed_line != 0;
}
