// PhysAug's second pass: filter again, stretch, add the waves and blend. The result goes straight
// to the output, or on to the general pass.
#pragma once

#include <optional>

#include "cpu/general.h"
#include "cpu/measure.h"
#include "cpu/waves.h"

namespace physaug::cpu {
namespace {

// What the pass needs of a plane besides its elements.
struct Shading {
  const FusedPlane& plane;
  const WaveTables& tables;
  const Plane<float>& out;
  bool goes_on;  // to the general pass
  Tone<Floats> tones[kMaxInterleave];
  float steepest = 0.f;  // the largest contrast, on the output's scale

  Shading(const FusedPlane& plane, const WaveTables& tables, const Plane<float>& out,
          const Measurement& measured, float unit)
      : plane(plane), tables(tables), out(out), goes_on(plane.job.takes_general_pass(plane.index)) {
    Tone<float> channels[kMaxInterleave];
    for (int c = 0; c < plane.phases.count; ++c) {
      const int channel = plane.first_channel + c;
      channels[c] = make_tone(plane.record(), measured.extremes[c], unit, plane.source.dtype(),
                              plane.job.after_physaug(plane.index, channel));
      const float later = goes_on ? plane.job.output(channel).scale : 1.f;
      steepest = greater(steepest, fabsf(channels[c].contrast) * later);
    }
    for (int phase = 0; phase < plane.phases.count; ++phase) {
      const auto lanes = [&](float Tone<float>::* field) {
        return plane.phases.per_channel(phase, [&](int c) { return channels[c].*field; });
      };
      using T = Tone<float>;
      tones[phase] = {lanes(&T::low),  lanes(&T::contrast), lanes(&T::original),
                      lanes(&T::bias), lanes(&T::floor),    lanes(&T::ceiling)};
    }
  }
};

PHYSAUG_INLINE Floats as_floats(Floats values) { return values; }
PHYSAUG_INLINE Floats as_floats(Ints values) { return Lanes<Floats>::to_float(values); }

template <bool Bytes, bool Mixes, class AnyWindow, class Filtered, class WavesOf>
__attribute__((noinline)) void shade_block(const Shading& shading, const Block& block,
                                           const AnyWindow& window, const Filtered& filtered,
                                           WavesOf waves_of, const BlockWriter<float>& writer) {
  const Filtered filter = filtered;
  const auto elements = window.elements();
  const MaskRows mask_rows(shading.tables, block);
  const uint32_t signs = sign_mask(shading.plane.record());
  const int phases = shading.plane.phases.count;
  const int64_t count = block.elements, step = phases * kLanes;
  const auto prefetch = window.next_lines(block);
  const auto fill = [&](const auto store) PHYSAUG_INLINE_LAMBDA {
    for (int phase = 0; phase < phases; ++phase) {
      const Tone<Floats> tone = shading.tones[phase];
      const auto wave_rows = waves_of(phase);
      for (int64_t i = phase * kLanes; i < count; i += step) {
        prefetch(i);
        const auto g = filter(i);
        const Rows<float> waves = wave_rows(i), mask = mask_rows(i);
        Rows<float> value;
        PHYSAUG_UNROLL
        for (int r = 0; r < kBlockRows; ++r) {
          const Floats base = Mixes ? tone.base(elements(r, i)) : tone.bias;
          value.at[r] = tone(as_floats(g.at[r]), signs, base, waves.at[r], mask.at[r]);
        }
        store(i, value);
      }
    }
  };
  writer.write<Bytes>(block, fill, shading.goes_on);
}

template <class Source>
void shade_band(const Shading& shading, const Source& source, int64_t band) {
  const FusedPlane& plane = shading.plane;
  constexpr bool kBytes = std::is_same_v<typename Source::Value, int32_t>;
  const BlockWriter<float> writer(shading.out, plane.tiling);
  const BlockWaves waves(shading.tables, plane.phases, plane.tiling);
  const bool mixes = PhysAug::mix(plane.record()) != 1.f;
  std::optional<GeneralPass> general;
  if (shading.goes_on) general.emplace(plane, band);
  source.for_each_block(plane, band, [&](const Block& block, const auto& window, const auto& g) {
    waves(block, [&](auto waves_of) {
      mixes ? shade_block<kBytes, true>(shading, block, window, g, waves_of, writer)
            : shade_block<kBytes, false>(shading, block, window, g, waves_of, writer);
    });
    if (general) (*general)(block, writer.held(), 1.f);
  });
}

}  // namespace
}  // namespace physaug::cpu
