// malloc and free, in every one of n iterations.
#include "bench.h"

// One kernel allocates blocks of 16 to 512 bytes, and the next frees them.
static void blocks(int n) {
  int **blocks = NEW(int *, n), *seen = NEW(int, n);
#pragma omp target data map(alloc : blocks[:n]) map(from : seen[:n])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) {
      blocks[i] = malloc(16 + 16 * (hash_index(i) % 32));
      *blocks[i] = i;
    }
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) {
      seen[i] = *blocks[i];
      free(blocks[i]);
    }
  }
  for (int i = 0; i < n; i++)
    check(seen[i], i);
}

struct node {
  struct node *next;
  int value;
};

static int get_list_length(int i) { return 1 + hash_index(i) % 6; }

// Builds a short list, then sums it and frees it.
static void lists(int n) {
  int *sums = NEW(int, n);
#pragma omp target data map(from : sums[:n])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) {
      struct node *head = NULL;
      for (int k = get_list_length(i); k > 0; k--) {
        struct node *node = malloc(sizeof *node);
        *node = (struct node){head, i + k};
        head = node;
      }
      int sum = 0;
      while (head) {
        struct node *next = head->next;
        sum += head->value;
        free(head);
        head = next;
      }
      sums[i] = sum;
    }
  }
  for (int i = 0; i < n; i++)
    check(sums[i], get_list_length(i) * i + get_list_length(i) * (get_list_length(i) + 1) / 2);
}

// Appends to an array that doubles when it is full.
static void grow(int n) {
  int *sums = NEW(int, n);
#pragma omp target data map(from : sums[:n])
  while (should_repeat()) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) {
      int count = 2 * get_list_length(i), capacity = 4, sum = 0;
      int *items = malloc(capacity * sizeof(int));
      for (int k = 0; k < count; k++) {
        if (k == capacity) {
          capacity *= 2;
          int *larger = malloc(capacity * sizeof(int));
          for (int old = 0; old < k; old++)
            larger[old] = items[old];
          free(items);
          items = larger;
        }
        items[k] = i + k;
      }
      for (int k = 0; k < count; k++)
        sum += items[k];
      free(items);
      sums[i] = sum;
    }
  }
  for (int i = 0; i < n; i++)
    check(sums[i], get_list_length(i) * (2 * i + 2 * get_list_length(i) - 1));
}

MAIN(BENCHMARK(blocks), BENCHMARK(lists), BENCHMARK(grow))
