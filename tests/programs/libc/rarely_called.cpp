// The library functions that only some headers and options lead to, called by their own names.
// flags: -fopenmp-offload-mandatory
// llvm-fails: it lacks most of these functions
#include <cstddef>
#include <new>

#include "../openmp/support/check.h"
#include "support/child.h"

#define STOPS(X)                                                                                   \
  X(_ZSt9terminatev, "std::terminate")                                                             \
  X(_ZSt16__throw_bad_castv, "std::bad_cast")                                                      \
  X(_ZSt25__throw_bad_function_callv, "std::bad_function_call")                                    \
  X(__cxa_bad_cast, "std::bad_cast")                                                               \
  X(__cxa_bad_typeid, "std::bad_typeid")                                                           \
  X(__cxa_deleted_virtual, "a deleted virtual function")                                           \
  X(__cxa_throw_bad_array_new_length, "std::bad_array_new_length")
#define THROWS(X)                                                                                  \
  X(_ZSt19__throw_logic_errorPKc, "std::logic_error")                                              \
  X(_ZSt19__throw_range_errorPKc, "std::range_error")                                              \
  X(_ZSt20__throw_domain_errorPKc, "std::domain_error")                                            \
  X(_ZSt20__throw_out_of_rangePKc, "std::out_of_range")                                            \
  X(_ZSt21__throw_runtime_errorPKc, "std::runtime_error")                                          \
  X(_ZSt22__throw_overflow_errorPKc, "std::overflow_error")                                        \
  X(_ZSt23__throw_underflow_errorPKc, "std::underflow_error")                                      \
  X(_ZSt24__throw_invalid_argumentPKc, "std::invalid_argument")

// Labels keep the compiler from treating any of these as a built-in function.
#define DECLARE(result, name, ...) result call_##name(__VA_ARGS__) asm(#name);
#define DECLARE_STOP(name, message) DECLARE(void, name)
#define DECLARE_THROW(name, message) DECLARE(void, name, const char *)
STOPS(DECLARE_STOP)
THROWS(DECLARE_THROW)
DECLARE(void, _ZSt21__glibcxx_assert_failPKciS0_S0_, const char *, int, const char *, const char *)
DECLARE(void *, _ZnwmSt11align_val_tRKSt9nothrow_t, size_t, size_t, const void *)
DECLARE(void, _ZdlPvSt11align_val_t, void *, size_t)
DECLARE(void, _ZdaPvmSt11align_val_t, void *, size_t, size_t)
DECLARE(bool, __atomic_is_lock_free, size_t, void *)
DECLARE(const int **, __ctype_tolower_loc)
DECLARE(const int **, __ctype_toupper_loc)
DECLARE(int, __cxa_atexit, void *, void *, void *)
DECLARE(int, __cxa_guard_acquire, long *)
DECLARE(void, __cxa_guard_abort, long *)
DECLARE(int, atexit, void *)
DECLARE(void, _Exit, int)
DECLARE(int, __printf_chk, int, const char *, ...)
DECLARE(int, __fprintf_chk, FILE *, int, const char *, ...)
DECLARE(int, __sprintf_chk, char *, int, size_t, const char *, ...)
DECLARE(int, __snprintf_chk, char *, size_t, int, size_t, const char *, ...)
DECLARE(int, vprintf, const char *, const void *)
DECLARE(int, vfprintf, FILE *, const char *, const void *)
DECLARE(int, vsprintf, char *, const char *, const void *)
DECLARE(int, vsnprintf, char *, size_t, const char *, const void *)

static void test_values() {
#pragma omp target
  {
    void *first = call__ZnwmSt11align_val_tRKSt9nothrow_t(10, 512, nullptr);
    void *second = call__ZnwmSt11align_val_tRKSt9nothrow_t(10, 512, nullptr);
    CHECK(first && second && first != second && (size_t)first % 512 == 0);
    call__ZdlPvSt11align_val_t(first, 512);
    call__ZdaPvmSt11align_val_t(second, 10, 512);
    CHECK(call___atomic_is_lock_free(4, nullptr) && !call___atomic_is_lock_free(24, nullptr));
    CHECK((*call___ctype_tolower_loc())['Q'] == 'q' && (*call___ctype_toupper_loc())['q'] == 'Q');
    CHECK(!call_atexit(nullptr) && !call___cxa_atexit(nullptr, nullptr, nullptr));

    static long guard;
    for (int again = 0; again < 2; again++) {
      CHECK(call___cxa_guard_acquire(&guard));
      call___cxa_guard_abort(&guard);
    }

    char text[4][8];
    const int number = 42;
    call___sprintf_chk(text[0], 1, 8, "%d", number);
    call___snprintf_chk(text[1], 8, 1, 8, "%d", number);
    call_vsprintf(text[2], "%d", &number);
    call_vsnprintf(text[3], 8, "%d", &number);
    for (char *each : text)
      CHECK(each[0] == '4' && each[1] == '2' && !each[2]);
  }
}

#define AS_CASE(name, message) case_##name,
enum { STOPS(AS_CASE) THROWS(AS_CASE) ASSERTS, PRINTS };

static void end(int how) {
#pragma omp target
  switch (how) {
#define STOP(name, message) case case_##name: call_##name(); break;
#define THROW(name, message) case case_##name: call_##name("detail"); break;
    STOPS(STOP)
    THROWS(THROW)
  case ASSERTS:
    call__ZSt21__glibcxx_assert_failPKciS0_S0_("file", 7, "function", "a < b");
    break;
  case PRINTS:
    call___printf_chk(1, "<%d>", how);
    call_vprintf("<%d>", &how);
    call___fprintf_chk(stderr, 1, "<%d>", how);
    call_vfprintf(stderr, "<%d>", &how);
    call__Exit(3);
  }
}

static const char *get_case_name(int how) {
  static char name[8];
  snprintf(name, sizeof name, "%d", how);
  return name;
}

int main(int argc, char **argv) {
  if (argc > 1)
    return end(atoi(argv[1])), 0;
  RUN(test_values);
#define EXPECT(name, message) failures += expect_abort(get_case_name(case_##name), message);
  STOPS(EXPECT)
  THROWS(EXPECT)
  failures += expect_abort(get_case_name(ASSERTS), "a < b");
  ChildResult result = run_child(get_case_name(PRINTS));
  bool printed = count_occurrences(result.output, "<16>") == 2 &&
                 count_occurrences(result.errors, "<16>") == 2;
  return failures + check_child_result(printed && result.status == 3, "prints", result);
}
