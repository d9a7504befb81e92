// PhysAug's first pass: the extremes of |g| for each channel, and whether floats are in range.
#pragma once

#include "cpu/illumination.h"

namespace physaug::cpu {
namespace {

struct Measurement {
  Extremes extremes[kMaxInterleave];
  uint32_t excursion = 0;

  Measurement() {
    for (Extremes& channel : extremes) channel = {INFINITY, 0.f};
  }

  void include(int channel, Extremes other) {
    extremes[channel] = {lesser(extremes[channel].low, other.low),
                         greater(extremes[channel].high, other.high)};
  }

  static Measurement of_all(const Measurement* parts, int64_t count) {
    Measurement total;
    for (int64_t i = 0; i < count; ++i) {
      for (int c = 0; c < kMaxInterleave; ++c) total.include(c, parts[i].extremes[c]);
      total.excursion = greater(total.excursion, parts[i].excursion);
    }
    return total;
  }
};

// Floats that are not negative order as their bits do, so all comparisons are of integers, which
// have the shorter latency.
PHYSAUG_INLINE Ints ordered_magnitude(Floats g) {
  return bit_cast<Ints>(keep_bits(g, kAllButSign));
}
PHYSAUG_INLINE Ints ordered_magnitude(Ints g) { return g < 0 ? -g : g; }

// Running results for the lanes of one phase.
struct LaneExtremes {
  Ints low = splat<int32_t>(0x7f800000), high{}, excursion{};
};

template <bool ChecksRange, class AnyWindow, class Filtered>
void measure_block(const Block& block, const AnyWindow& window, const Filtered& filtered,
                   const Phases& phases, LaneExtremes* running) {
  const Filtered filter = filtered;
  const auto elements = window.elements();
  const auto prefetch = window.next_lines(block);
  const int64_t step = phases.count * kLanes;
  const int64_t last_whole = block.rows == kBlockRows ? block.elements - kLanes : -1;
  const Ints lane = bit_cast<Ints>(lane_numbers());

  for (int phase = 0; phase < phases.count; ++phase) {
    LaneExtremes found = running[phase];
    const auto include = [&](int64_t i, auto whole) PHYSAUG_INLINE_LAMBDA {
      const auto g = filter(i);
      PHYSAUG_UNROLL
      for (int r = 0; r < kBlockRows; ++r) {
        const Ints magnitude = ordered_magnitude(g.at[r]);
        const Ints low = lesser(found.low, magnitude), high = greater(found.high, magnitude);
        const auto inside = lane < (r < block.rows ? block.elements - static_cast<int>(i) : 0);
        found.low = whole ? low : (inside ? low : found.low);
        found.high = whole ? high : (inside ? high : found.high);
        if constexpr (ChecksRange) {  // the padding is zero, which is in range
          found.excursion = greater(found.excursion, bit_cast<Ints>(excursion(elements(r, i))));
        }
      }
    };
    int64_t i = phase * kLanes;
    for (; i <= last_whole; i += step) {
      prefetch(i);
      include(i, std::true_type{});
    }
    for (; i < block.elements; i += step) include(i, std::false_type{});
    running[phase] = found;
  }
}

template <class Source>
Measurement measure_band(const FusedPlane& plane, const Source& source, int64_t band) {
  using Value = typename Source::Value;
  LaneExtremes running[kMaxInterleave];
  const bool checks_range = std::is_same_v<Value, float> && !is_integer(plane.source.dtype());
  source.for_each_block(plane, band, [&](const Block& block, const auto& window, const auto& g) {
    checks_range ? measure_block<true>(block, window, g, plane.phases, running)
                 : measure_block<false>(block, window, g, plane.phases, running);
  });
  const auto value = [](int32_t bits) { return static_cast<float>(bit_cast<Value>(bits)); };
  Measurement result;
  for (int phase = 0; phase < plane.phases.count; ++phase) {
    const LaneExtremes& found = running[phase];
    for (int lane = 0; lane < kLanes; ++lane) {
      result.include(plane.phases.channel[phase][lane],
                     {value(found.low[lane]), value(found.high[lane])});
      result.excursion = greater<uint32_t>(result.excursion, found.excursion[lane]);
    }
  }
  return result;
}

template <class Source>
Measurement measure(const FusedPlane& plane, const Source& source, Threads threads) {
  if (!PhysAug::stretches(plane.record()) && is_integer(plane.source.dtype())) return {};
  const Buffer<Measurement> bands(plane.tiling.bands());
  threads.for_each(plane.tiling.bands(),
                   [&](int64_t band) { bands[band] = measure_band(plane, source, band); });
  return Measurement::of_all(bands.get(), plane.tiling.bands());
}

}  // namespace
}  // namespace physaug::cpu
