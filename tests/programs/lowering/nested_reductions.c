// A generated kernel with nested reductions of arrays and structs links within the timeout.
// needs-passes: with OpenMPOpt the link for gfx90a takes minutes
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

static void run_nested_reductions(void) {
  Results *results = &host_results;
  int zero = opaque_zero;
  uint32_t reduced4[20];
  for (int element = 0; element < 20; element++)
    reduced4[element] = element;
  Record reduced5 = {1, 2, 3};
#pragma omp target teams map(tofrom : results[0 : 1], reduced4, reduced5)                          \
    reduction(^ : reduced4[0 : 17]) reduction(combine : reduced5) num_teams(2) thread_limit(7)
  {
#pragma omp distribute collapse(2)
    for (short index6 = -9; index6 < 281; index6 += 3)
      for (int index7 = -9; index7 < -1; index7 += 3) {
        uint32_t hash8 = mix_hash(mix_hash(1u, (uint32_t)(((long)index6 - (-9)) / (3))),
                                  (uint32_t)(((long)index7 - (-9)) / (3))),
                 offset9 = 0 + 1 * (uint32_t)(((long)index6 - (-9)) / (3)) +
                           97 * (uint32_t)(((long)index7 - (-9)) / (3));
        reduced4[0 + mix_hash(hash8, 97) % 17] ^= mix_hash(hash8, 97);
        {
          Record t = {mix_hash(hash8, 51), mix_hash(hash8, 51) & 255,
                      (uint64_t)mix_hash(hash8, 51) << 7};
          combine_records(&reduced5, &t);
        }
        results->output[(OUTPUT_LENGTH / 2 - 1) & (offset9)] += hash8 | 1;
#pragma omp atomic
        results->atomic_sums[4] += hash8;
        {
          uint64_t reduced10 = 3;
          uint32_t copied11 = mix_hash(hash8, 5);
#pragma omp taskloop grainsize(3) reduction(^ : reduced4[0 : 17]) reduction(combine : reduced5)    \
    reduction(| : reduced10) firstprivate(copied11)
          for (short index12 = 10; index12 < 28 + zero; index12 += 7) {
            uint32_t hash13 = mix_hash(hash8, (uint32_t)(((long)index12 - (10)) / (7))) + copied11,
                     offset14 = offset9 + 291 * (uint32_t)(((long)index12 - (10)) / (7));
            reduced4[0 + mix_hash(hash13, 74) % 17] ^= mix_hash(hash13, 74);
            {
              Record t = {mix_hash(hash13, 96), mix_hash(hash13, 96) & 255,
                          (uint64_t)mix_hash(hash13, 96) << 7};
              combine_records(&reduced5, &t);
            }
            reduced10 |= 1u << (mix_hash(hash13, 90) & 31);
            results->output[(OUTPUT_LENGTH / 2 - 1) & (offset14)] += hash13 | 1;
          }
          results->output[OUTPUT_LENGTH / 2 + ((OUTPUT_LENGTH / 2 - 1) & (offset9))] +=
              (uint32_t)(reduced10 ^ ((uint64_t)reduced10 >> 32));
        }
        {
          unsigned char reduced15 = (unsigned char)-3;
          uint32_t last16 = 7;
#pragma omp parallel for reduction(^ : reduced4[0 : 17]) reduction(combine : reduced5)             \
    reduction(min : reduced15) lastprivate(last16)
          for (int index17 = 9; index17 >= 9; index17--) {
            uint32_t hash18 = mix_hash(hash8, (uint32_t)(((long)index17 - (9)) / (-1))),
                     offset19 = offset9 + 291 * (uint32_t)(((long)index17 - (9)) / (-1));
            last16 = hash18;
            reduced4[0 + mix_hash(hash18, 15) % 17] ^= mix_hash(hash18, 15);
            {
              Record t = {mix_hash(hash18, 48), mix_hash(hash18, 48) & 255,
                          (uint64_t)mix_hash(hash18, 48) << 7};
              combine_records(&reduced5, &t);
            }
            if ((unsigned char)mix_hash(hash18, 18) < reduced15)
              reduced15 = (unsigned char)mix_hash(hash18, 18);
            {
#pragma omp parallel if (parallel : 0)
              {
#pragma omp for nowait reduction(^ : reduced4[0 : 17]) reduction(combine : reduced5)               \
    reduction(min : reduced15) collapse(2)
                for (int index20 = 0; index20 <= 0 + zero; index20++)
                  for (int index21 = 0; index21 <= 0 + zero; index21 += 7) {
                    uint32_t hash22 =
                                 mix_hash(mix_hash(hash18, (uint32_t)(((long)index20 - (0)) / (1))),
                                          (uint32_t)(((long)index21 - (0)) / (7))),
                             offset23 = offset19 + 291 * (uint32_t)(((long)index20 - (0)) / (1)) +
                                        291 * (uint32_t)(((long)index21 - (0)) / (7));
                    reduced4[0 + mix_hash(hash22, 0) % 17] ^= mix_hash(hash22, 0);
                    {
                      Record t = {mix_hash(hash22, 85), mix_hash(hash22, 85) & 255,
                                  (uint64_t)mix_hash(hash22, 85) << 7};
                      combine_records(&reduced5, &t);
                    }
                    if ((unsigned char)mix_hash(hash22, 40) < reduced15)
                      reduced15 = (unsigned char)mix_hash(hash22, 40);
#pragma omp atomic
                    results->atomic_sums[4] += hash22;
#pragma omp critical
                    results->critical_sum += hash22;
                  }
#pragma omp barrier
#pragma omp sections reduction(^ : reduced4[0 : 17]) reduction(combine : reduced5)                 \
    reduction(min : reduced15)
                {
#pragma omp section
                  {
                    reduced4[0 + mix_hash(hash18, 0) % 17] ^= mix_hash(hash18, 0);
                    {
                      Record t = {mix_hash(hash18, 0), mix_hash(hash18, 0) & 255,
                                  (uint64_t)mix_hash(hash18, 0) << 7};
                      combine_records(&reduced5, &t);
                    }
                    if ((unsigned char)mix_hash(hash18, 0) < reduced15)
                      reduced15 = (unsigned char)mix_hash(hash18, 0);
#pragma omp atomic
                    results->atomic_sums[0] += mix_hash(hash18, 0);
                  }
#pragma omp section
                  {
                    reduced4[0 + mix_hash(hash18, 1) % 17] ^= mix_hash(hash18, 1);
                    {
                      Record t = {mix_hash(hash18, 1), mix_hash(hash18, 1) & 255,
                                  (uint64_t)mix_hash(hash18, 1) << 7};
                      combine_records(&reduced5, &t);
                    }
                    if ((unsigned char)mix_hash(hash18, 1) < reduced15)
                      reduced15 = (unsigned char)mix_hash(hash18, 1);
#pragma omp atomic
                    results->atomic_sums[6] += mix_hash(hash18, 1);
                  }
                }
              }
            }
          }
          results->output[OUTPUT_LENGTH / 2 + ((OUTPUT_LENGTH / 2 - 1) & (offset9))] +=
              (uint32_t)(reduced15 ^ ((uint64_t)reduced15 >> 32));
          results->output[OUTPUT_LENGTH / 2 + ((OUTPUT_LENGTH / 2 - 1) & (offset9))] += last16;
        }
      }
  }
  uint64_t r = 0;
  r = r * 1000003 +
      (reduced4[0] * 1u + reduced4[1] * 3u + reduced4[2] * 5u + reduced4[3] * 7u +
       reduced4[4] * 9u + reduced4[5] * 11u + reduced4[6] * 13u + reduced4[7] * 15u +
       reduced4[8] * 17u + reduced4[9] * 19u + reduced4[10] * 21u + reduced4[11] * 23u +
       reduced4[12] * 25u + reduced4[13] * 27u + reduced4[14] * 29u + reduced4[15] * 31u +
       reduced4[16] * 33u + reduced4[17] * 35u + reduced4[18] * 37u + reduced4[19] * 39u);
  r = r * 1000003 + (reduced5.sum + reduced5.maximum + (uint32_t)(reduced5.parity >> 5));
  set_checksum(r);
}
int main(void) {
  run_nested_reductions();
  return checksum != 1785477808179705ull;
}
