// A histogram: each team counts into bins of its own, then adds them to the total.
#include <math.h>
#include <stdio.h>

enum { SAMPLES = 20000, BINS = 16, TEAMS = 8 };

// The square root of a uniform distribution, so the counts rise from bin to bin.
static int get_bin_index(int sample) { return (int)(BINS * sqrt((sample + 0.5) / SAMPLES)); }

int main(void) {
  int total[BINS] = {0};

#pragma omp target teams distribute num_teams(TEAMS) map(tofrom : total)
  for (int part = 0; part < TEAMS; part++) {
    int counts[BINS] = {0};
#pragma omp parallel for
    for (int sample = part; sample < SAMPLES; sample += TEAMS) {
      const int bin = get_bin_index(sample);
#pragma omp atomic
      counts[bin]++;
    }
#pragma omp parallel for
    for (int bin = 0; bin < BINS; bin++) {
#pragma omp atomic
      total[bin] += counts[bin];
    }
  }

  int expected[BINS] = {0}, mismatch_count = 0;
  for (int sample = 0; sample < SAMPLES; sample++)
    expected[get_bin_index(sample)]++;
  for (int bin = 0; bin < BINS; bin++) {
    printf("%2d %5d %.*s\n", bin, total[bin], total[bin] / 100,
           "########################################");
    mismatch_count += total[bin] != expected[bin];
  }
  printf("%d bins are wrong\n", mismatch_count);
  return mismatch_count != 0;
}
