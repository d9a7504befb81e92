// The folded pass: filter, stretch, waves, blend, normalisation, cast and padding, from the
// source's registers to the output's. Threads share nothing.
#include "cuda/shade.cuh"

namespace physaug::cuda {
namespace {

// For an image that is skipped, or one that is faulty and becomes NaN or zeros.
template <class In, class Out, class Shape>
PHYSAUG_DEVICE void convert(const PhysAugJob& job, const Strip<Shape>& strip, Coverage covered,
                            bool faulty, const Columns<Out, Shape>& out) {
  const Columns<In, Shape> source(job.source[strip.image], strip);
  Affine conversions[Shape::kInterleave];
  PHYSAUG_UNROLL
  for (int slot = 0; slot < Shape::kInterleave; ++slot) {
    conversions[slot] = faulty ? Affine{0.f, std::is_integral_v<Out> ? 0.f : NAN}
                               : job.conversion(strip.channel(slot));
  }
  constexpr int kStep = !Shape::kAligned ? 2 : sizeof(In) == 1 ? 8 : 4;  // rows in flight
  PHYSAUG_KEEP_LOOP
  for (int y = strip.top; y < covered.bottom; y += kStep) {
    Line<RealFor<In>, Shape> lines[kStep];
    source.template read<kStep>(y, lines);
    PHYSAUG_UNROLL
    for (int r = 0; r < kStep; ++r) {
      PHYSAUG_UNROLL
      for (int i = 0; i < Shape::kElements; ++i) {
        const Affine conversion = conversions[i % Shape::kInterleave];
        lines[r][i] = lines[r][i] * conversion.scale + conversion.shift;
      }
      if (y + r < covered.bottom) out.write(y + r, lines[r], covered.elements);
    }
  }
}

template <class Out, class Shape, class Filter>
__global__ __launch_bounds__(kThreads, (kResidentBlocks<Out, Shape>)) void shade_kernel(
    PHYSAUG_ARGUMENT PhysAugJob job, PHYSAUG_ARGUMENT WaveTables tables,
    PHYSAUG_ARGUMENT Findings findings, PHYSAUG_ARGUMENT StripGrid grid, volatile int* host_flags) {
  // Backwards, to begin with what the first pass left in the L2 cache.
  const Strip<Shape> strip(grid, gridDim.x - 1 - blockIdx.x);
  wait_for_previous_kernel();
  if (strip.empty()) return;
  const uint32_t fault = *findings.fault(strip.image);
  if (fault != kNoFault && (strip.top | strip.first_element | strip.first_channel) == 0) {
    host_flags[fault] = 1;
  }
  if (fault == kNoFault && *findings.takes_general_pass(strip.image)) return;

  const Coverage covered(job, strip);
  const Columns<Out, Shape> out(job.out, strip);
  pad(out, strip, covered);
  if (strip.top >= covered.bottom) return;

  if (fault != kNoFault || !job.gets_physaug(strip.image)) {
    return convert<typename Filter::Element>(job, strip, covered, fault != kNoFault, out);
  }
  Filter filter(job, strip);
  const StripMask<Shape> mask(tables, strip);
  const StripTones<Shape> tones(job, findings, strip,
                                [&](int channel) { return job.output(channel); });
  with_strip_waves(tables, strip, noise_seed(job, strip.image), [&](const auto& waves) {
    for (int y = strip.top; y < covered.bottom; y += kBlockRows) {
      tones.shade(filter, waves, mask, y, [&](int r, const Line<float, Shape>& line) {
        if (y + r < covered.bottom) out.write(y + r, line, covered.elements);
      });
    }
  });
}

// Calls `visit` with the source's and the output's element types. Only uint8 changes type.
template <class Visit>
void with_conversion(const PhysAugJob& job, Visit visit) {
  with_element_type(job.out.dtype, [&](auto out) {
    using Out = decltype(out);
    if constexpr (!std::is_integral_v<Out> && !std::is_same_v<Out, double>) {
      if (job.source.dtype == Dtype::kUInt8) return visit(uint8_t{}, out);
    }
    visit(out, out);
  });
}

}  // namespace

// This pass follows the output's layout, so that its stores are whole sectors.
void shade(const PhysAugJob& job, const Batch& source, const WaveTables& tables,
           const Findings& findings, const Context& context) {
  const auto start = [&](auto kernel, auto shape) {
    const StripGrid grid(job.out, shape, context);
    launch_early(kernel, grid.blocks, context, job, tables, findings, grid, fault_flags());
  };
  with_conversion(job, [&](auto in, auto out) {
    using In = decltype(in);
    using Out = decltype(out);
    if (job.filtered.count > 0) {
      return start(shade_kernel<Out, GivenShape, GivenFilter<In, GivenShape>>, GivenShape{});
    }
    with_best_strip_shape<Out>(job.out, source, [&](auto shape) {
      using Shape = decltype(shape);
      // Of the wide strips, only those of one plane of bytes have registers for four rows at once.
      constexpr bool kRoomy = Shape::kElements == 4 || (sizeof(In) == 1 && Shape::kInterleave == 1);
      constexpr int kStep = kRoomy ? kBlockRows : 2;
      start(shade_kernel<Out, Shape, SlidingFilter<In, Shape, kStep>>, shape);
    });
  });
}

}  // namespace physaug::cuda
