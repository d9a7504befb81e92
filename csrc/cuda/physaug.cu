// The fused operator's launcher and its small kernels. physaug.cuh has the plan.
#include "cuda/physaug.cuh"

namespace physaug::cuda {
namespace {

PHYSAUG_DEVICE void reset_findings(const PhysAugJob& job, const Findings& findings, int image) {
  for (int i = threadIdx.x; i < 2 * job.out.channels; i += kThreads) findings.pair(image, 0)[i] = 0;
  bool bad = false;
  if (job.changes(image)) {
    for (int i = threadIdx.x; i < job.layout.size; i += kThreads) {
      bad |= !is_finite(job.record(image)[i]);
    }
  }
  bad = __syncthreads_or(bad);
  if (threadIdx.x != 0) return;
  *findings.fault(image) = bad ? kParametersNotFinite : kNoFault;
  *findings.takes_general_pass(image) = job.takes_general_pass(image);
}

__global__ void prepare_kernel(PHYSAUG_ARGUMENT PhysAugJob job, PHYSAUG_ARGUMENT WaveTables tables,
                               PHYSAUG_ARGUMENT Findings findings) {
  let_next_kernel_start();
  const unsigned parts = tables.blocks_per_image() + 1;
  const int image = blockIdx.x / parts, part = blockIdx.x % parts;
  if (part == tables.blocks_per_image()) return reset_findings(job, findings, image);
  tables.fill(job, job.layout, image, part, job.source[image], job.gets_physaug(image));
}

// Gives each frame the findings of its whole clip. All of them are maxima. A thread has one word.
__global__ void merge_kernel(PHYSAUG_ARGUMENT Findings findings, int64_t clips, int64_t frames) {
  const int64_t at = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  const int words = findings.words_per_image();
  if (at >= clips * words) return;
  uint32_t* first = findings.fault(at / words * frames) + at % words;
  uint32_t largest = 0;
  for (int64_t i = 0; i < frames; ++i) largest = greater(largest, first[i * words]);
  for (int64_t i = 0; i < frames; ++i) first[i * words] = largest;
}

}  // namespace

void run(const PhysAugJob& given, const Context& context) {
  PhysAugJob job = given;
  if (job.source.list) job.source.list = upload(job.source.list, job.source.count, context);
  const WaveTables tables(job.out, job.layout.particles, context);
  const Findings findings(job.out, context);
  const int64_t blocks = job.out.count * (tables.blocks_per_image() + 1);
  launch(prepare_kernel, blocks, context, job, tables, findings);
  const bool checks_range = !is_integer(job.source.dtype) && !job.only_pads;
  if (job.layout.has_physaug() || checks_range) measure(job, given.source, findings, context);
  if (job.frames > 1) {
    const int64_t clips = job.out.count / job.frames, words = clips * findings.words_per_image();
    launch(merge_kernel, divide_up(words, kThreads), context, findings, clips, job.frames);
  }
  shade(job, given.source, tables, findings, context);
  if (job.layout.has_pointwise()) general(job, given.source, tables, findings, context);
}

}  // namespace physaug::cuda
