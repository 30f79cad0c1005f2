// OpenMP's allocators: the predefined ones, the traits, and each kind of fallback.
// llvm-fails: it has no omp_init_allocator
#include "../openmp/support/check.h"
#include <stdint.h>

#define MAKE(...)                                                                                  \
  ({                                                                                               \
    omp_alloctrait_t traits[] = {__VA_ARGS__};                                                     \
    omp_init_allocator(omp_default_mem_space, LENGTH(traits), traits);                             \
  })

#pragma omp begin declare target
static int is_aligned(void *block, size_t align) {
  void *volatile unknown = block;
  return unknown && (uintptr_t)unknown % align == 0;
}
#pragma omp end declare target

static void test_predefined(void) {
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(45)
  for (int i = 0; i < 90; i++) {
    omp_allocator_handle_t allocator = (omp_allocator_handle_t)(i % 9);
    size_t align = (size_t)1 << i % 13;
    int *plain = omp_alloc(8, allocator), *aligned = omp_aligned_alloc(align, 8, allocator);
    CHECK(is_aligned(plain, 16) && is_aligned(aligned, align));
    plain[1] = aligned[1] = i + 1;
    omp_free(aligned, allocator);
    int *zeros = i % 2 ? omp_calloc(3, 4, allocator) : omp_aligned_calloc(align, 3, 4, allocator);
    CHECK(is_aligned(zeros, i % 2 ? 16 : align) && !(zeros[0] | zeros[1] | zeros[2]));
    omp_free(zeros, omp_null_allocator);
    plain = omp_realloc(plain, 400, omp_null_allocator, allocator);
    CHECK_EQ(plain[1], i + 1);
    CHECK(!omp_realloc(plain, 0, allocator, allocator));
    CHECK(!omp_alloc(0, allocator) && !omp_calloc((size_t)1 << 63, 2, allocator));
    omp_free(NULL, allocator);
  }
}

static void test_a_pool_is_shared_exactly(void) {
  int success_count = 0;
#pragma omp target map(success_count)
  {
    void *blocks[100];
    omp_allocator_handle_t pool =
        MAKE({omp_atk_pool_size, 37 * 24}, {omp_atk_fallback, omp_atv_null_fb},
             {omp_atk_alignment, 256});
    for (int round = 0; round < 2; round++) {
#pragma omp parallel for
      for (int i = 0; i < 100; i++)
        if ((blocks[i] = omp_alloc(24, pool))) {
          CHECK(is_aligned(blocks[i], 256));
          COUNT(success_count);
        }
#pragma omp parallel for
      for (int i = 0; i < 100; i++)
        omp_free(blocks[i], i % 2 ? pool : omp_null_allocator);
    }
    omp_destroy_allocator(pool);
  }
  CHECK_EQ(success_count, 2 * 37);
}

static void test_fallbacks_and_defaults(void) {
#pragma omp target
  {
    omp_allocator_handle_t last =
        MAKE({omp_atk_pool_size, 100}, {omp_atk_fallback, omp_atv_null_fb});
    omp_allocator_handle_t first =
        MAKE({omp_atk_pool_size, 10}, {omp_atk_alignment, 512},
             {omp_atk_fallback, omp_atv_allocator_fb}, {omp_atk_fb_data, last});
    void *block = omp_alloc(80, first);
    CHECK(is_aligned(block, 512) && !omp_alloc(80, first) && !omp_alloc(80, last));
    CHECK(!omp_realloc(block, 200, omp_null_allocator, omp_null_allocator));
    omp_free(block, first);

    omp_set_default_allocator(last);
    CHECK(omp_get_default_allocator() == last && !omp_alloc(101, omp_null_allocator));
    CHECK(block = omp_alloc(100, omp_null_allocator));
    omp_free(block, last);
    omp_set_default_allocator(omp_default_mem_alloc);

    omp_allocator_handle_t lenient =
        MAKE({omp_atk_pool_size, 10}, {omp_atk_sync_hint, omp_atv_private},
             {omp_atk_access, omp_atv_all}, {omp_atk_alignment, omp_atv_default});
    CHECK(block = omp_alloc(1000, lenient));
    omp_free(block, lenient);
    omp_destroy_allocator(lenient), omp_destroy_allocator(first), omp_destroy_allocator(last);

    CHECK(!MAKE({omp_atk_alignment, 24}) && !MAKE({omp_atk_fallback, omp_atv_allocator_fb}));
    omp_destroy_allocator(omp_null_allocator);
  }
}

#pragma omp begin declare target
void *__kmpc_alloc(int, size_t, void *), *__kmpc_aligned_alloc(int, size_t, size_t, void *);
void *__kmpc_init_allocator(int, void *, int, omp_alloctrait_t *);
void __kmpc_free(int, void *, void *), __kmpc_destroy_allocator(int, void *);
#pragma omp end declare target

// clang 22 resolves most allocate directives itself, and so never calls some of these.
static void test_entry_points_of_directives(void) {
#pragma omp target
  {
    omp_alloctrait_t trait = {omp_atk_alignment, 128};
    void *allocator = __kmpc_init_allocator(0, NULL, 1, &trait);
    void *empty = __kmpc_alloc(0, 0, allocator),
         *wide = __kmpc_aligned_alloc(0, 1024, 5, allocator);
    CHECK(is_aligned(empty, 128) && is_aligned(wide, 1024));
    __kmpc_free(0, empty, allocator), __kmpc_free(0, wide, allocator);
    __kmpc_destroy_allocator(0, allocator);
  }
}

int main(void) {
  RUN(test_predefined);
  RUN(test_a_pool_is_shared_exactly);
  RUN(test_fallbacks_and_defaults);
  RUN(test_entry_points_of_directives);
  return failures != 0;
}
