// A nested region with a taskloop gets all of its six captures. The program is generated and
// reduced, and further reduction hides the miscompilation: the second kernel never runs, but must
// be present.
// needs-passes: with OpenMPOpt the nested region loses captures
#include <stdint.h>

#define OUTPUT_LENGTH 8192
typedef struct {
  uint32_t atomic_sums[8], critical_sum, padding, output[OUTPUT_LENGTH];
} Results;
typedef struct {
  uint32_t sum;
  unsigned char maximum;
  uint64_t parity;
} Record;
#pragma omp declare target
static inline uint32_t mix_hash(uint32_t h, uint32_t j) {
  h = (h ^ j) * 2654435761u + 12345u;
  return h ^ (h >> 15);
}
static inline void combine_records(Record *out, const Record *in) {
  out->sum += in->sum;
  if (in->maximum > out->maximum)
    out->maximum = in->maximum;
  out->parity ^= in->parity;
}
#pragma omp end declare target
#pragma omp declare reduction(combine:Record : combine_records(&omp_out, &omp_in))                 \
    initializer(omp_priv = (Record){0, 0, 0})
static Results host_results;
static volatile int opaque_zero = 0;
static uint64_t checksum;
static void set_checksum(uint64_t r) {
  uint32_t output_sum = 0;
  for (int i = 0; i < OUTPUT_LENGTH; i++)
    output_sum += host_results.output[i];
  checksum = r + output_sum;
}

#pragma omp declare target
void run_orphaned_loop(Results *results, uint32_t h, uint32_t x, int zero) {
#pragma omp for schedule(static)
  for (int index39 = 10; index39 < 23 + zero; index39 += 2) {
    uint32_t hash40 = mix_hash(h, (uint32_t)(((long)index39 - (10)) / (2))),
             offset41 = x + 1 * (uint32_t)(((long)index39 - (10)) / (2));
    results->output[(OUTPUT_LENGTH / 2 - 1) & (offset41)] += hash40 | 1;
  }
}
#pragma omp end declare target
static void run_nested_region(void) {
  Results *results = &host_results;
  int zero = opaque_zero;
  uint64_t reduced37 = 3;
#pragma omp target map(tofrom : results[0 : 1], reduced37)
#pragma omp parallel num_threads(3)
  {
    run_orphaned_loop(results, 8u, 0, zero);
#pragma omp for reduction(* : reduced37) collapse(2)
    for (short index42 = 1; index42 <= 3 + zero; index42++)
      for (short index43 = 0; index43 < 2 + zero; index43 += 2) {
        uint32_t hash44 = mix_hash(mix_hash(8u, (uint32_t)(((long)index42 - (1)) / (1))),
                                   (uint32_t)(((long)index43 - (0)) / (2))),
                 offset45 = 0 + 1 * (uint32_t)(((long)index42 - (1)) / (1)) +
                            3 * (uint32_t)(((long)index43 - (0)) / (2));
        reduced37 *= mix_hash(hash44, 10) | 1;
        results->output[(OUTPUT_LENGTH / 2 - 1) & (offset45)] += hash44 | 1;
        {
          uint32_t copied46 = mix_hash(hash44, 5);
#pragma omp parallel for reduction(* : reduced37) firstprivate(copied46)
          for (uint32_t index47 = 10; index47 <= 10 + zero; index47++) {
            uint32_t hash48 = mix_hash(hash44, (uint32_t)(((long)index47 - (10)) / (1))) + copied46,
                     offset49 = offset45 + 3 * (uint32_t)(((long)index47 - (10)) / (1));
            reduced37 *= mix_hash(hash48, 11) | 1;
            results->output[(OUTPUT_LENGTH / 2 - 1) & (offset49)] += hash48 | 1;
            {
              unsigned short reduced50 = 3;
#pragma omp taskloop reduction(* : reduced37) reduction(max : reduced50)
              for (int index51 = 10; index51 <= 17 + zero; index51 += 7) {
                uint32_t hash53 = hash48 + index51;
                reduced37 *= mix_hash(hash53, 20) | 1;
                if ((unsigned short)mix_hash(hash53, 9) > reduced50)
                  reduced50 = (unsigned short)mix_hash(hash53, 9);
              }
              results->output[OUTPUT_LENGTH / 2 + ((OUTPUT_LENGTH / 2 - 1) & (offset49))] +=
                  (uint32_t)(reduced50 ^ ((uint64_t)reduced50 >> 32));
            }
          }
        }
      }
  }
  uint64_t r = 0;
  r = r * 1000003 + (uint32_t)(reduced37 ^ ((uint64_t)reduced37 >> 32));
  set_checksum(r);
}
static void run_unrelated_reductions(void) {
  Results *results = &host_results;
  int zero = opaque_zero;
  uint32_t reduced55[6];
  for (int element = 0; element < 6; element++)
    reduced55[element] = element;
  Record reduced56 = {1, 2, 3};
  uint32_t reduced57 = 3;
#pragma omp target parallel for schedule(dynamic)                                                  \
    map(tofrom : results[0 : 1], reduced55, reduced56, reduced57) reduction(^ : reduced55[0 : 3])  \
    reduction(combine : reduced56) reduction(^ : reduced57) collapse(3)
  for (uint32_t index58 = 8; index58 < 11 + zero; index58++)
    for (int index59 = 1; index59 <= 3 + zero; index59++)
      for (int index60 = 18; index60 >= 10 + zero; index60 -= 2) {
        uint32_t hash61 = mix_hash(mix_hash(mix_hash(9u, (uint32_t)(((long)index58 - (8)) / (1))),
                                            (uint32_t)(((long)index59 - (1)) / (1))),
                                   (uint32_t)(((long)index60 - (18)) / (-2))),
                 offset62 = 0 + 1 * (uint32_t)(((long)index58 - (8)) / (1)) +
                            3 * (uint32_t)(((long)index59 - (1)) / (1)) +
                            9 * (uint32_t)(((long)index60 - (18)) / (-2));
        reduced55[0 + mix_hash(hash61, 35) % 3] ^= mix_hash(hash61, 35);
        {
          Record t = {mix_hash(hash61, 47), mix_hash(hash61, 47) & 255,
                      (uint64_t)mix_hash(hash61, 47) << 7};
          combine_records(&reduced56, &t);
        }
        reduced57 ^= mix_hash(hash61, 41);
      }
  uint64_t r = 0;
  r = r * 1000003 + (reduced55[0] * 1u + reduced55[1] * 3u + reduced55[2] * 5u + reduced55[3] * 7u +
                     reduced55[4] * 9u + reduced55[5] * 11u);
  r = r * 1000003 + (reduced56.sum + reduced56.maximum + (uint32_t)(reduced56.parity >> 5));
  r = r * 1000003 + (uint32_t)(reduced57 ^ ((uint64_t)reduced57 >> 32));
  set_checksum(r);
}
int main(void) {
  run_nested_region();
  return checksum != 6475751559ull;
}
void keep_second_kernel() { run_unrelated_reductions(); }
