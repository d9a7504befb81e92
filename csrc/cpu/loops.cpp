// Compiled once for each instruction set, which PHYSAUG_LEVEL names.
#include "cpu/blend.h"
#include "cpu/kernels.h"
#include "cpu/physaug.h"

#define PHYSAUG_DEFINE_KERNELS(level) \
  const Kernels level##_kernels = {#level, draw, physaug, waves, filter, blend}
#define PHYSAUG_KERNELS(level) PHYSAUG_DEFINE_KERNELS(level)

namespace physaug::cpu {
namespace {

void draw(const DrawJob& job, Threads threads) {
  constexpr int kElementsPerEntry = 128;  // what an entry costs, in filtered elements
  const int size = job.record_size;
  threads.worth(job.count * size * kElementsPerEntry).for_each(job.count, [&](int64_t index) {
    for (const Rule* rule = job.rules; rule != job.rules + job.rule_count; ++rule) {
      rule->draw(job.records + index * size, 0, rule->count, job.seeds[index], job.probability);
    }
  });
}

}  // namespace

PHYSAUG_KERNELS(PHYSAUG_LEVEL);

}  // namespace physaug::cpu
