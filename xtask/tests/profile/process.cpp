// What a process can do under the profiler. The first argument chooses. The test copies this file
// with a byte order mark, CRLF and invalid UTF-8, and builds it without debug information.

#include <cstdio>
#include <cstdlib>
#include <omp.h>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#include "kernels/fill.hpp"

template <typename T> struct Box {
  static T add_one(T value) {
#pragma omp target map(value) // </pre><script>alert("é")</script>
    value += 1;
    return value;
  }
};

static void launch_many_times(int count) {
  for (int i = 0; i < count; i++)
    Box<int>::add_one(i);
}

int main(int, char **arguments) {
  std::string mode = arguments[1];
  if (mode == "streams") {
    int values[64], squares[64];
    fill(values, squares, 64);
    std::printf("%d\n", Box<int>::add_one(std::getchar()) + values[63]);
    return 7;
  } else if (mode == "crash") {
    launch_many_times(2);
    std::abort();
  } else if (mode == "fork") {
    launch_many_times(1);
    if (fork() == 0)
      execl(arguments[0], arguments[0], "threads", nullptr);
    wait(nullptr);
  } else if (mode == "threads") {
    std::thread first(launch_many_times, 20), second(launch_many_times, 30);
    first.join();
    second.join();
  } else if (mode == "copy") {
    static char bytes[5000];
    int device = omp_get_default_device();
    void *block = omp_target_alloc(sizeof bytes, device);
    omp_target_memcpy(block, bytes, sizeof bytes, 0, 0, device, omp_get_initial_device());
  }
}
