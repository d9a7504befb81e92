// The last step of PhysAug, and the atmospheric scattering model.
#pragma once

#include "math/element.h"
#include "math/record.h"

namespace physaug {

// Takes a 0..1 value to the output's scale: its integer range, or its normalisation. scale > 0.
struct Affine {
  float scale, shift;

  PHYSAUG_INLINE float operator()(float value) const { return value * scale + shift; }
};

// The smallest and largest |g| of one channel.
struct Extremes {
  float low, high;
};

// The stretch, the gain, the mix, the airlight, both clips and the output's scale, folded into the
// coefficients of one channel.
template <class F>
struct Tone {
  F low, contrast, original, bias, floor, ceiling;

  PHYSAUG_INLINE F base(F element) const { return element * original + bias; }

  // `sign_mask` takes |g| or g. The waves already carry `wave_weight`.
  PHYSAUG_INLINE F operator()(F filtered, uint32_t sign_mask, F base, F waves, F mask) const {
    F value = waves * mask + base;
    value += (keep_bits(filtered, sign_mask) - low) * contrast;
    return Lanes<F>::min(Lanes<F>::max(value, floor), ceiling);
  }
};

PHYSAUG_INLINE uint32_t sign_mask(const float* record) {
  return record[kStretch] != 0.f ? kAllButSign : 0xffffffffu;
}

PHYSAUG_INLINE float wave_weight(const float* record, Affine output) {
  return record[kMix] * record[kGain] * output.scale;
}

PHYSAUG_INLINE float clip_unit(float value) { return lesser(greater(value, 0.f), 1.f); }

// g and its extremes count in multiples of `unit`.
PHYSAUG_INLINE Tone<float> make_tone(const float* record, Extremes extremes, float unit,
                                     Dtype input, Affine output) {
  const bool stretch = record[kStretch] != 0.f;
  const float airlight = record[kAirlight];
  const float span = stretch ? (extremes.high - extremes.low) * unit + 1e-5f : 1.f;
  // clip(clip(v) + a) is v + a, clamped between clip(a) and clip(1 + a).
  return {stretch ? extremes.low : 0.f,
          Lanes<float>::divide(wave_weight(record, output) * unit, span),
          (1.f - record[kMix]) * rescale(output.scale, input),
          output(airlight),
          output(clip_unit(airlight)),
          output(clip_unit(1.f + airlight))};
}

// J·t + A·(1 − t), with `airlight` on the element's scale. Exact at t = 0 and at t = 1.
template <class F>
PHYSAUG_INLINE F scatter(F element, F transmission, F airlight) {
  return element * transmission + (airlight - airlight * transmission);
}

// The same for integer elements, ready to be rounded.
template <class F>
PHYSAUG_INLINE F scatter_levels(F element, F transmission, F airlight, F top) {
  const F value = scatter(element, transmission, airlight * top);
  return Lanes<F>::min(Lanes<F>::max(value, F{}), top);
}

}  // namespace physaug
