// The hand-written kernels as `ompx_bare` regions, for the simulator. They call no OpenMP runtime
// on the device. Build with -fopenmp-cuda-mode, which keeps local variables on the stack.
#include <algorithm>
#include <functional>
#include <omp.h>

#include "bench.h"

#define DEVICE __attribute__((always_inline)) static inline
#define KERNEL DEVICE void

typedef double double2 __attribute__((ext_vector_type(2)));

constexpr int BLOCK_SIZE = 256;

#if defined(__NVPTX__) || defined(__AMDGPU__)
#include <gpuintrin.h>

#pragma omp begin declare target device_type(nohost)
[[clang::loader_uninitialized]] static __gpu_local double shared_memory[128];
#pragma omp end declare target

DEVICE double *get_shared_memory() { return (double *)shared_memory; }
DEVICE int get_thread_index() { return __gpu_thread_id_x(); }
DEVICE int get_block_index() { return __gpu_block_id_x(); }
DEVICE int get_block_count() { return __gpu_num_blocks_x(); }

#ifdef __NVPTX__
constexpr int WARP_SIZE = 32;
DEVICE void synchronize_block() { __syncthreads(); }
DEVICE int shuffle_word_xor(int word, int mask) {
  return __nvvm_shfl_sync_bfly_i32(~0u, word, mask, WARP_SIZE - 1);
}
#else
constexpr int WARP_SIZE = 64;
// `__gpu_sync_threads` lacks the release fence.
DEVICE void synchronize_block() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
DEVICE int shuffle_word_xor(int word, int mask) {
  return __builtin_amdgcn_ds_bpermute(4 * (get_thread_index() % WARP_SIZE ^ mask), word);
}
#endif

DEVICE double shuffle_xor(double value, int mask) {
  typedef int int2 __attribute__((ext_vector_type(2)));
  int2 words = __builtin_bit_cast(int2, value);
  words = int2{shuffle_word_xor(words.x, mask), shuffle_word_xor(words.y, mask)};
  return __builtin_bit_cast(double, words);
}
#else
// The host compiles the regions too, but OMP_TARGET_OFFLOAD=mandatory never runs them there.
constexpr int WARP_SIZE = 32;
DEVICE double *get_shared_memory() { abort(); }
DEVICE int get_thread_index() { abort(); }
DEVICE int get_block_index() { abort(); }
DEVICE int get_block_count() { abort(); }
DEVICE void synchronize_block() { abort(); }
DEVICE double shuffle_xor(double, int) { abort(); }
#endif

template <class T> DEVICE void add_atomically(T *address, T value) {
  __scoped_atomic_fetch_add(address, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

static void copy_bytes(void *to, const void *from, size_t byte_count, bool is_upload) {
  int device = omp_get_default_device(), host = omp_get_initial_device();
  check(omp_target_memcpy(to, from, byte_count, 0, 0, is_upload ? device : host,
                          is_upload ? host : device),
        0);
}

template <class T> static T *copy_to_device(size_t count, const T *values = nullptr) {
  T *device = (T *)omp_target_alloc(count * sizeof(T), omp_get_default_device());
  if (values)
    copy_bytes(device, values, count * sizeof(T), true);
  return device;
}

// OpenMP has no query for this.
static int get_multiprocessor_count() {
  const char *count = getenv("OMPDEVICE_SIM_MULTIPROCESSORS");
  if (count)
    return atoi(count);
  fprintf(stderr, "set OMPDEVICE_SIM_MULTIPROCESSORS to the GPU's number of multiprocessors\n");
  exit(2);
}

// The limit on a grid's size, and whether it applied to the last launch.
static int max_block_count;
static bool was_grid_limited;

// Launches at most `thread_count` threads, rounded up to blocks.
template <auto kernel, class... Arguments>
static void launch(int thread_count, Arguments... arguments) {
  int block_count = std::min((thread_count + BLOCK_SIZE - 1) / BLOCK_SIZE, max_block_count);
  was_grid_limited = block_count * BLOCK_SIZE < thread_count;
#pragma omp target teams ompx_bare num_teams(block_count) thread_limit(BLOCK_SIZE)
  kernel(arguments...);
}

enum ResultKind { OVERWRITTEN, ACCUMULATED };

template <class T> struct Result {
  T *device;
  size_t count;
  Result(size_t count, ResultKind) : device(copy_to_device<T>(count)), count(count) {}
};

#define WITH_CUB(call) nullptr

// Runs and checks every combination once. The cost model's estimates then decide between them.
template <class T, class Check, class... Launches>
static void run_alternatives(Result<T> result, Check check_result, Launches... alternatives) {
  T *zeros = NEW(T, result.count), *values = NEW(T, result.count);
  for (auto alternative : {std::function<void()>(alternatives)...}) {
    if (!alternative)
      continue;
    for (int blocks_per_multiprocessor : {2, 4, 8, 1 << 20}) {
      max_block_count = blocks_per_multiprocessor * get_multiprocessor_count();
      copy_bytes(result.device, zeros, result.count * sizeof(T), true);
      alternative();
      copy_bytes(values, result.device, result.count * sizeof(T), false);
      check_result(values);
      if (!was_grid_limited)
        break;
    }
  }
}

#include "handwritten.h"

MAIN(HANDWRITTEN_BENCHMARKS)
