// A local table of constants with a varying subscript. For NVPTX, LLVM 22 replaces the table with
// its initializer and leaves the loads in the stack's address space, unless our flags prevent it.
int main(void) {
  int values[64], error_count = 0;
#pragma omp target teams distribute parallel for map(from : values)
  for (int i = 0; i < 64; i++) {
    int table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    values[i] = table[i % 8];
  }
  for (int i = 0; i < 64; i++)
    error_count += values[i] != i % 8 + 1;
  return error_count != 0;
}
