// PhysAug's first pass: the extremes of |g| for each channel, and whether floats are in
// range. Threads keep them in registers, a warp merges its own, and sends them on.
#include "cuda/illumination.cuh"
#include "cuda/physaug.cuh"

namespace physaug::cuda {
namespace {

PHYSAUG_DEVICE uint32_t warp_max(uint32_t value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  return __reduce_max_sync(~0u, value);
#else
  PHYSAUG_UNROLL
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value = greater(value, __shfl_xor_sync(~0u, value, distance));
  }
  return value;
#endif
}

PHYSAUG_DEVICE Extremes merged(Extremes a, Extremes b) {
  return {fminf(a.low, b.low), fmaxf(a.high, b.high)};
}

template <class Shape>
struct StripExtremes {
  // Where a strip can pass the image's edge each column has its own pair, so that those outside are
  // dropped once and not in every row.
  static constexpr int kPairs = Shape::kAligned ? Shape::kInterleave : Shape::kElements;

  Extremes columns[kPairs];
  uint32_t farthest = 0;
  int inside = 0;

  template <bool ChecksRange, class Filter>
  PHYSAUG_DEVICE void scan(const PhysAugJob& job, const Strip<Shape>& strip) {
    const Image image = job.source[strip.image];
    inside = strip.elements_left(image);
    const int own_rows = inside > 0 ? lesser(strip.bottom, image.height) - strip.top : 0;
    // The warp stays together, or it could use no uniform registers.
    const int rows = warp_max(greater(own_rows, 0));
    if (rows == 0) return;
    Filter filter(job, strip);
    for (int row = 0; row < rows; row += Filter::kStep) {
      filter.move_to(strip.top + row);
      PHYSAUG_UNROLL
      for (int r = 0; r < Filter::kStep; ++r) {
        Extremes found[kPairs];
        PHYSAUG_UNROLL
        for (int i = 0; i < Shape::kElements; ++i) {
          const float magnitude = fabsf(filter.filtered(r, i));
          found[i % kPairs] =
              merged(i < kPairs ? columns[i] : found[i % kPairs], {magnitude, magnitude});
          if constexpr (ChecksRange) farthest = greater(farthest, excursion(filter.element(r, i)));
        }
        PHYSAUG_UNROLL
        for (int i = 0; i < kPairs; ++i) columns[i] = row + r < own_rows ? found[i] : columns[i];
      }
    }
  }

  PHYSAUG_DEVICE Extremes of_channel(const Strip<Shape>& strip, int channel) const {
    Extremes found{INFINITY, 0.f};
    PHYSAUG_UNROLL
    for (int i = 0; i < kPairs; ++i) {
      if (i >= inside || strip.channel(i % Shape::kInterleave) != channel) continue;
      found = merged(found, columns[i]);
    }
    return found;
  }
};

// ptxas moves the taps to uniform registers only when it runs short of the others. Asking for one
// more block does that, and then a multiply-add reads two registers and not three from two banks.
template <class T, class Shape>
constexpr int kMeasuringBlocks =
    Shape::kAligned && sizeof(T) < 8 ? kResidentBlocks<T, Shape> + (kArchitecture >= 80) : 2;

template <class T, class Shape, class Filter>
__global__ __launch_bounds__(kThreads, (kMeasuringBlocks<T, Shape>)) void measure_kernel(
    PHYSAUG_ARGUMENT PhysAugJob job, PHYSAUG_ARGUMENT Findings findings,
    PHYSAUG_ARGUMENT StripGrid grid) {
  constexpr bool kChecksRange = !std::is_integral_v<T>;
  const Strip<Shape> strip(grid, blockIdx.x);
  const int image = strip.image;
  StripExtremes<Shape> extremes;
  PHYSAUG_UNROLL
  for (Extremes& pair : extremes.columns) pair = {INFINITY, 0.f};
  const bool stretches = job.gets_physaug(image) && PhysAug::stretches(job.record(image));
  if (kChecksRange || stretches) extremes.template scan<kChecksRange, Filter>(job, strip);

  wait_for_previous_kernel();  // which resets the findings
  if (is_out_of_range(extremes.farthest)) {
    atomicMax(findings.fault(image), uint32_t{kImageOutOfRange});
  }
  // Each word goes to a lane of its own: a warp's atomics then reach the L2 cache as one request.
  const int lane = threadIdx.x % kWarp;
  uint32_t word = 0;
  PHYSAUG_UNROLL
  for (int c = 0; c < Shape::kInterleave; ++c) {
    const Extremes own = extremes.of_channel(strip, strip.first_channel + c);
    const uint32_t low = warp_max(~bit_cast<uint32_t>(own.low));
    const uint32_t high = warp_max(bit_cast<uint32_t>(own.high));
    if (lane / 2 == c) word = lane % 2 ? high : low;
  }
  if (lane < 2 * Shape::kInterleave) {
    atomicMax(findings.pair(image, strip.first_channel) + lane, word);
  }
}

}  // namespace

// This pass follows the source's layout, whatever the output's is.
void measure(const PhysAugJob& job, const Batch& source, const Findings& findings,
             const Context& context) {
  const auto start = [&](auto kernel, auto shape) {
    const StripGrid grid(job.out, shape, context);
    launch_early(kernel, grid.blocks, context, job, findings, grid);
  };
  with_element_type(job.source.dtype, [&](auto element) {
    using T = decltype(element);
    if (job.filtered.count > 0) {
      return start(measure_kernel<T, GivenShape, GivenFilter<T, GivenShape>>, GivenShape{});
    }
    with_best_strip_shape<T>(source, source, [&](auto shape) {
      using Shape = decltype(shape);
      start(measure_kernel<T, Shape, SlidingFilter<T, Shape, kBlockRows>>, shape);
    });
  });
}

}  // namespace physaug::cuda
