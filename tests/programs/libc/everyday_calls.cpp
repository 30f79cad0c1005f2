// Library calls that need more than their own names: fortified strings, shared pointers and <random>.
// flags: -D_FORTIFY_SOURCE=2
// needs-passes: the back ends crash on the long double in std::generate_canonical
// levels: 2
#include "../openmp/support/check.h"
#include <cmath>
#include <memory>
#include <random>

static void test_fortified_strings(int size) {
  char source[] = "hello";
#pragma omp target
  {
    char text[16];
    memset(text, 'x', size + 2);
    memcpy(text, source, size);
    memmove(text + 1, text, size);
    CHECK(!strcmp(text, "hhello") && text[size + 1] == 'x');
    CHECK(mempcpy(text, source, size) == text + size && stpcpy(text, source + 1) == text + 4);
    CHECK(stpncpy(text, source, size + 3) == text + 5 && text[size + 2] == 0);
    strncpy(text, source, size);
    CHECK(!strcmp(strncat(strcat(strcpy(text, source), source), source, size - 4), "hellohellohe"));
    CHECK(std::isnan(nan(source + 5)) && std::isnan(nanf(source + 5)));
  }
}

static void test_shared_pointer() {
#pragma omp target
  {
    auto owner = std::make_shared<int>(4);
#pragma omp parallel num_threads(8)
    CHECK_EQ(*std::shared_ptr<int>(owner), 4);
    CHECK_EQ(owner.use_count(), 1);
  }
}

// These ranges have 31 bits less two values, 24 bits and 64 bits.
static double draw_samples(unsigned seed) {
  std::minstd_rand narrow(seed);
  std::ranlux24_base exact(seed);
  std::linear_congruential_engine<unsigned long, 6364136223846793005, 1, 0> wide(seed);
  std::uniform_real_distribution<double> distribution;
  return distribution(narrow) + distribution(wide) + distribution(exact) +
         std::uniform_real_distribution<float>()(exact) + std::normal_distribution<>()(wide);
}

static void test_distributions() {
  double samples[8];
#pragma omp target teams distribute parallel for map(from : samples)
  for (int index = 0; index < 8; index++)
    samples[index] = draw_samples(index + 1);
  for (int index = 0; index < 8; index++)
    CHECK(std::fabs(samples[index] - draw_samples(index + 1)) < 1e-13);
}

int main() {
  RUN_FOR(test_fortified_strings, 6);
  RUN(test_shared_pointer);
  RUN(test_distributions);
  return failures != 0;
}
