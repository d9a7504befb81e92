// Where PhysAug gets g from.
#pragma once

#include "cpu/byte_filter.h"
#include "cpu/filter.h"

namespace physaug::cpu {
namespace {

// Each source below calls `visit(block, window, g)` for each block of a band, where `g(i)` gives
// four rows of g as multiples of `unit()`. `resolves` says whether it is precise enough for a tone.
struct SmallKernelSource {
  using Value = float;

  float unit() const { return 1.f; }
  bool resolves(float) const { return true; }

  template <class Visit>
  PHYSAUG_INLINE void for_each_block(const FusedPlane& plane, int64_t band, Visit visit) const {
    Window<float> window(plane.source, plane.tiling, 1);
    const Taps<Floats> taps = load_taps<Floats>(plane.kernel(), plane.job.layout.kernel_size,
                                                unit_scale(plane.source.dtype()));
    plane.tiling.for_each_block(band, [&](const Block& block) {
      window.move_to(block);
      visit(block, window, Filter3<float>(window, taps));
    });
  }
};

// g passes through a buffer, from the general filter or from images that were filtered before.
struct LargeKernelSource {
  using Value = float;

  float unit() const { return 1.f; }
  bool resolves(float) const { return true; }

  template <class Visit>
  PHYSAUG_INLINE void for_each_block(const FusedPlane& plane, int64_t band, Visit visit) const {
    const PhysAugJob& job = plane.job;
    const bool given = job.filtered.count > 0;
    const int size = given ? 0 : job.layout.kernel_size;
    Window<float> window(plane.source, plane.tiling, size / 2);
    const BlockBuffer<float> g(plane.tiling);
    const GeneralFilter<float> filter(plane.kernel(), size, unit_scale(job.source.dtype));
    const Plane<float> filtered(given ? job.filtered : job.source, plane.index, plane.first_channel,
                                plane.phases.count);
    const auto keep = [lines = g.lines()](int64_t i, const Rows<float>& rows) {
      lines.set(i, rows);
    };
    plane.tiling.for_each_block(band, [&](const Block& block) {
      window.move_to(block);
      given ? g.read(filtered, block) : filter(window, block, keep);
      visit(block, window, g.lines());
    });
  }
};

#ifdef PHYSAUG_X86
template <bool Vnni>
struct ByteSource {
  using Value = int32_t;

  ByteTaps taps;

  float unit() const { return taps.unit; }

  // Whether the output's range spans at least a quarter of the largest tap times white. Daylight
  // photos give several times that. With less, the stretch magnifies the taps' rounding until one
  // element in a hundred is a level off.
  bool resolves(float contrast) const { return contrast * (INT16_MAX / 4) <= 1.f; }

  template <class Visit>
  PHYSAUG_INLINE void for_each_block(const FusedPlane& plane, int64_t band, Visit visit) const {
    PairWindow window(plane.source, plane.tiling);
    ByteFilter<Vnni> filter(taps);
    plane.tiling.for_each_block(band, [&](const Block& block) {
      window.move_to(block);
      visit(block, window, filter.over(window));
    });
  }
};
#endif

// Calls `visit` with the source that suits an image. If that returns nothing, the source was too
// coarse for the image, and a finer one gets its turn.
template <class Visit>
auto with_illumination(const PhysAugJob& job, [[maybe_unused]] int64_t index, Visit visit) {
  const int size = job.layout.kernel_size;
  if (size > 3 || job.filtered.count > 0) return *visit(LargeKernelSource{});
#ifdef PHYSAUG_X86
  const ByteTaps taps(job.kernel(index), size);
  if (job.out.dtype == Dtype::kUInt8 && taps.keeps_sum) {
#ifdef __AVX512F__
    const bool vnni = __builtin_cpu_supports("avx512vnni");
    const auto result = vnni ? visit(ByteSource<true>{taps}) : visit(ByteSource<false>{taps});
#else
    const auto result = visit(ByteSource<false>{taps});
#endif
    if (result) return *result;
  }
#endif
  return *visit(SmallKernelSource{});
}

}  // namespace
}  // namespace physaug::cpu
