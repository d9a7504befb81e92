// The draw operator: a thread for each entry of each record.
#include "cuda/launch.cuh"

namespace physaug::cuda {
namespace {

// The rules travel as kernel arguments, of which a launch takes at most 4 KB.
struct Rules {
  static constexpr int kCapacity = 32;

  int offset, entries;  // of all these rules together
  Rule at[kCapacity];
};

__global__ void draw_kernel(PHYSAUG_ARGUMENT DrawJob job, PHYSAUG_ARGUMENT Rules rules) {
  const int64_t at = int64_t{blockIdx.x} * kThreads + threadIdx.x, index = at / rules.entries;
  if (index >= job.count) return;
  const int offset = rules.offset + static_cast<int>(at - index * rules.entries);
  const Rule* rule = rules.at;
  while (offset >= rule->offset + rule->count) ++rule;
  const int entry = offset - rule->offset;
  rule->draw(job.records + index * job.record_size, entry, entry + 1, job.seeds[index],
             job.probability);
}

}  // namespace

void run(const DrawJob& job, const Context& context) {
  for (int first = 0; first < job.rule_count; first += Rules::kCapacity) {
    Rules rules{job.rules[first].offset, 0, {}};
    for (int i = 0; i < lesser(Rules::kCapacity, job.rule_count - first); ++i) {
      rules.at[i] = job.rules[first + i];
      rules.entries += rules.at[i].count;
    }
    launch(draw_kernel, divide_up(job.count * rules.entries, kThreads), context, job, rules);
  }
}

}  // namespace physaug::cuda
