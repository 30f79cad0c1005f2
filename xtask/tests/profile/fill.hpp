inline void fill(int *values, int *squares, int count) {
#pragma omp target teams distribute parallel for map(from : values[0 : count], squares[0 : count])
  for (int i = 0; i < count; i++)
    squares[i] = (values[i] = i) * i;
}
