// Checks a device printf while another host thread is blocked reading a FILE, and so holds its lock.
// expect-output: from the device
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

static void *read_character(void *stream) { return (void *)(long)fgetc(stream); }

static void wait_until_locked(FILE *stream) {
  while (ftrylockfile(stream) == 0) {
    funlockfile(stream);
    sched_yield();
  }
}

int main(void) {
  int descriptors[2];
  if (pipe(descriptors))
    return 2;
  FILE *stream = fdopen(descriptors[0], "r");
  pthread_t reader;
  if (!stream || pthread_create(&reader, NULL, read_character, stream))
    return 2;
  wait_until_locked(stream);
#pragma omp target
  printf("from the %s\n", "device");
  close(descriptors[1]);
  return pthread_join(reader, NULL);
}
