// Computes pi with MPI: each rank integrates a subinterval on a device of its own.
//
//   cmake -S examples/mpi -B build -DCMAKE_C_COMPILER=clang-22 -DCMAKE_PREFIX_PATH=<prefix>
//   cmake --build build
//   mpirun -n 2 build/ranks                                 # on two GPUs
//   mpirun -n 2 ompdevice sim --devices 2 -- build/ranks    # on the simulator
#include <math.h>
#include <mpi.h>
#include <omp.h>
#include <stdio.h>

enum { STEPS = 20000 };

// A rank's index among the ranks of its node, which is also the number of its device.
static int get_local_rank(void) {
  MPI_Comm node;
  int rank;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &rank);
  MPI_Comm_free(&node);
  return rank;
}

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  const int device = get_local_rank();
  if (device >= omp_get_num_devices()) {
    fprintf(stderr, "rank %d has no device of its own: this node has %d\n", rank,
            omp_get_num_devices());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }

  double partial_sum = 0;
  int used = -1;
#pragma omp target teams distribute parallel for device(device) reduction(+ : partial_sum)         \
    reduction(max : used)
  for (int step = rank; step < STEPS; step += ranks) {
    const double x = (step + 0.5) / STEPS;
    partial_sum += 4 / (1 + x * x) / STEPS;
    used = omp_get_device_num();
  }
  printf("rank %d ran on device %d\n", rank, used);

  double pi;
  MPI_Allreduce(&partial_sum, &pi, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0)
    printf("pi is %.9f\n", pi);
  MPI_Finalize();
  return used == device && fabs(pi - M_PI) < 1e-9 ? 0 : 1;
}
