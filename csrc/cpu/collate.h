// What happens to an image that is not augmented, and to the padding around any image.
#pragma once

#include "cpu/threads.h"
#include "cpu/tiles.h"

namespace physaug::cpu {
namespace {

constexpr int kLineElements = 1536;

template <class In, class Out, class Real>
void rescale_run(const In* from, const Real* scales, const Real* shifts, Out* to, int count) {
  in_runs<kLanesOf<Real>>(
      count,
      [=](int64_t i) {
        store_as<Real>(to + i, load_as<Real>(from + i) * load(scales + i) + load(shifts + i));
      },
      [=](int i) { to[i] = from_real<Out>(to_real(from[i]) * scales[i] + shifts[i]); });
}

// Rescales one plane into the output. Returns false if it holds a value out of range.
template <class Out>
bool convert_plane(const PhysAugJob& job, int64_t index, int first_channel, Threads threads) {
  using Real = RealFor<Out>;
  const int interleave = interleave_of(job.out);
  const Plane<Real> source(job.source, index, first_channel, interleave);
  const Plane<Real> out(job.out, index, first_channel, interleave);
  const int most_pixels = lesser(source.width(), kLineElements / interleave);
  const int most_elements = most_pixels * interleave;
  const Buffer<Real> scales(most_elements), shifts(most_elements);
  for (int c = 0; c < interleave; ++c) {
    const Affine conversion = job.conversion(first_channel + c);
    for (int i = c; i < most_elements; i += interleave) {
      scales[i] = conversion.scale;
      shifts[i] = conversion.shift;
    }
  }

  bool in_range = true;
  threads.for_each(divide_up(source.height(), kBandRows), [&](int64_t band) {
    const Buffer<uint8_t> gathered(most_elements);
    const Buffer<Real> widened(most_elements), staged(out.is_dense() ? 0 : most_elements);
    uint32_t farthest = 0;
    for (int y = band * kBandRows; y < lesser<int>((band + 1) * kBandRows, source.height()); ++y) {
      for (int x = 0; x < source.width(); x += most_pixels) {
        const int pixels = lesser(most_pixels, source.width() - x), count = pixels * interleave;
        const auto rescale = [&](const auto* from) {
          Out* to = reinterpret_cast<Out*>(out.address(y, x));
          if (out.is_dense()) return rescale_run(from, scales.get(), shifts.get(), to, count);
          rescale_run(from, scales.get(), shifts.get(), staged.get(), count);
          out.write(y, x, pixels, staged.get());
        };
        if (source.dtype() == Dtype::kUInt8) {
          rescale(source.bytes(y, x, pixels, gathered.get()));
          continue;
        }
        Real* line = widened.get();
        source.read(y, x, pixels, line);
        for (int i = 0; i < count && !std::is_integral_v<Out>; ++i) {
          farthest = greater(farthest, excursion<float>(line[i]));
        }
        rescale(line);
      }
    }
    if (is_out_of_range(farthest)) __atomic_store_n(&in_range, false, __ATOMIC_RELAXED);
  });
  return in_range;
}

inline void pad_plane(const Plane<float>& out, int height, int width) {
  static constexpr float kZeros[kLineElements] = {};
  const int tile_pixels = kLineElements / out.interleave();
  for (int y = width < out.width() ? 0 : height; y < out.height(); ++y) {
    for (int x = y < height ? width : 0; x < out.width(); x += tile_pixels) {
      out.write(y, x, lesser(tile_pixels, out.width() - x), kZeros);
    }
  }
}

}  // namespace
}  // namespace physaug::cpu
