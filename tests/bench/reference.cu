// The hand-written kernels in CUDA, with CUB's algorithms as alternatives, and `blocks` of heap.c.
#include <algorithm>
#include <functional>
#include <unistd.h>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "shapes.h"

constexpr int BLOCK_SIZE = 256, WARP_SIZE = 32;

#define DEVICE __device__ __forceinline__ static
#define KERNEL __global__ __launch_bounds__(BLOCK_SIZE) void

DEVICE double *get_shared_memory() {
  __shared__ double shared_memory[128];
  return shared_memory;
}
DEVICE int get_thread_index() { return threadIdx.x; }
DEVICE int get_block_index() { return blockIdx.x; }
DEVICE int get_block_count() { return gridDim.x; }
DEVICE void synchronize_block() { __syncthreads(); }
DEVICE double shuffle_xor(double value, int mask) { return __shfl_xor_sync(~0u, value, mask); }
template <class T> DEVICE void add_atomically(T *address, T value) { atomicAdd(address, value); }

static void check_cuda_status(cudaError_t status) {
  if (status == cudaSuccess)
    return;
  fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
  exit(1);
}

template <class T> static T *copy_to_device(size_t count, const T *values = nullptr) {
  T *device;
  check_cuda_status(cudaMalloc(&device, count * sizeof(T)));
  if (values)
    check_cuda_status(cudaMemcpy(device, values, count * sizeof(T), cudaMemcpyHostToDevice));
  return device;
}

static int get_multiprocessor_count() {
  static int count;
  if (!count)
    check_cuda_status(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
  return count;
}

// The limit on a grid's size, which `find_fastest` tunes.
constexpr int UNLIMITED_BLOCKS = 1 << 20;
static int blocks_per_multiprocessor = UNLIMITED_BLOCKS;

// Launches at most `thread_count` threads, rounded up to blocks.
template <auto kernel, class... Arguments>
static void launch(int thread_count, Arguments... arguments) {
  int block_count = std::min((thread_count + BLOCK_SIZE - 1) / BLOCK_SIZE,
                             blocks_per_multiprocessor * get_multiprocessor_count());
  kernel<<<block_count, BLOCK_SIZE>>>(arguments...);
}

typedef std::function<void()> Launch;

// Returns a launch's seconds as xtask/timer measures them: between events, queued behind a delay.
static double time_launch(const Launch &launch) {
  cudaEvent_t start, stop;
  check_cuda_status(cudaEventCreate(&start));
  check_cuda_status(cudaEventCreate(&stop));
  check_cuda_status(cudaLaunchHostFunc(0, [](void *) { usleep(300); }, nullptr));
  check_cuda_status(cudaEventRecord(start));
  launch();
  check_cuda_status(cudaGetLastError());
  check_cuda_status(cudaEventRecord(stop));
  check_cuda_status(cudaEventSynchronize(stop));
  float milliseconds;
  check_cuda_status(cudaEventElapsedTime(&milliseconds, start, stop));
  check_cuda_status(cudaEventDestroy(start));
  check_cuda_status(cudaEventDestroy(stop));
  return milliseconds * 1e-3;
}

static void print_launch_time(const Launch &launch) {
  fprintf(stderr, "kernel %.9f\n", time_launch(launch));
}

// An accumulated result must be zero before each launch, and the host reads it after each.
enum ResultKind { OVERWRITTEN, ACCUMULATED };

template <class T> struct Result {
  T *device;
  size_t count;
  ResultKind kind;
  Result(size_t count, ResultKind kind)
      : device(copy_to_device<T>(count)), count(count), kind(kind) {}

  void clear() const { check_cuda_status(cudaMemsetAsync(device, 0, count * sizeof(T))); }
  void copy_to(T *values) const {
    check_cuda_status(cudaMemcpy(values, device, count * sizeof(T), cudaMemcpyDeviceToHost));
  }
};

#define WITH_CUB(call) [&] { call; }

// Returns the alternative with the lowest median time, and leaves its grid limit set.
static Launch find_fastest(std::initializer_list<Launch> alternatives) {
  Launch fastest;
  double lowest_seconds = INFINITY;
  int best_limit = 0;
  for (const Launch &alternative : alternatives)
    for (int limit : {2, 4, 6, 8, 16, 32, UNLIMITED_BLOCKS}) {
      blocks_per_multiprocessor = limit;
      double seconds[5];
      for (double &sample : seconds)
        sample = time_launch(alternative);
      std::sort(seconds, seconds + 5);
      if (seconds[2] < lowest_seconds) {
        lowest_seconds = seconds[2];
        fastest = alternative;
        best_limit = limit;
      }
    }
  blocks_per_multiprocessor = best_limit;
  return fastest;
}

// As under xtask/timer, every second repetition is timed on the device. The rest give wall times.
template <class T, class Check, class... Launches>
static void run_alternatives(Result<T> result, Check check_result, Launches... alternatives) {
  Launch fastest = find_fastest({Launch(alternatives)...});
  T *values = NEW(T, result.count);
  // The check must not see what another alternative wrote.
  result.clear();
  for (bool is_timed = false; should_repeat(); is_timed = !is_timed) {
    if (result.kind == ACCUMULATED)
      result.clear();
    is_timed ? print_launch_time(fastest) : fastest();
    if (result.kind == ACCUMULATED)
      result.copy_to(values);
    else
      check_cuda_status(cudaDeviceSynchronize());
  }
  result.copy_to(values);
  check_result(values);
}

// Calls a CUB algorithm with temporary storage that is allocated only once.
template <class Algorithm> static void run_cub(Algorithm algorithm) {
  static size_t byte_count;
  static char *storage;
  if (!storage) {
    check_cuda_status(algorithm(nullptr, byte_count));
    storage = copy_to_device<char>(byte_count);
  }
  check_cuda_status(algorithm(storage, byte_count));
}

static void sum_with_cub(int n, const double *a, double *sum) {
  run_cub([&](void *storage, size_t &byte_count) {
    return cub::DeviceReduce::Sum(storage, byte_count, a, sum, n);
  });
}

struct Product {
  const double *a, *b;
  __host__ __device__ double operator()(int i) const { return a[i] * b[i]; }
};

static void dot_with_cub(int n, const double *a, const double *b, double *sum) {
  auto products = thrust::make_transform_iterator(thrust::counting_iterator<int>(0), Product{a, b});
  run_cub([&](void *storage, size_t &byte_count) {
    return cub::DeviceReduce::Sum(storage, byte_count, products, sum, n);
  });
}

static void histogram_with_cub(int n, const double *a, int *counts) {
  run_cub([&](void *storage, size_t &byte_count) {
    return cub::DeviceHistogram::HistogramEven(storage, byte_count, a, counts, BIN_COUNT + 1, 0.5,
                                               1.5, n);
  });
}

#include "handwritten.h"

__global__ void allocate_kernel(int **blocks, int n) {
  for (int i = get_global_index(); i < n; i += get_grid_size()) {
    blocks[i] = (int *)malloc(16 + 16 * (hash_index(i) % 32));
    *blocks[i] = i;
  }
}

__global__ void free_kernel(int **blocks, int *seen, int n) {
  for (int i = get_global_index(); i < n; i += get_grid_size()) {
    seen[i] = *blocks[i];
    free(blocks[i]);
  }
}

static void blocks(int n) {
  check_cuda_status(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1 << 30));
  int **pointers = copy_to_device<int *>(n), *seen = NEW(int, n);
  Result<int> result(n, OVERWRITTEN);
  while (should_repeat()) {
    print_launch_time([&] { launch<allocate_kernel>(n, pointers, n); });
    print_launch_time([&] { launch<free_kernel>(n, pointers, result.device, n); });
  }
  result.copy_to(seen);
  for (int i = 0; i < n; i++)
    check(seen[i], i);
}

MAIN(HANDWRITTEN_BENCHMARKS, BENCHMARK(blocks))
