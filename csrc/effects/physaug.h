// PhysAug's own steps: a random filter, a stretch, waves under a mask, and airlight. It is the one
// effect that the loops and kernels know, because it needs a pixel's neighbours and a first pass.
#pragma once

#include "effects/effect.h"
#include "math/distribution.h"
#include "math/element.h"
#include "math/mask.h"
#include "math/waves.h"

namespace physaug {

struct PhysAug {
  static constexpr const char* kName = "physaug";

  // Its draws are counted by their offsets, so a new field must come last.
  struct Fields : Section {
    int stretch = add("stretch");
    int noise = add("noise");
    int gain = add("gain");
    int mix = add("mix");
    int airlight = add("airlight");
    int depth = add("depth");
    int center = add("center", 2);
    int frequency = add("frequency", sizes.waves());
    int angle = add("angle", sizes.waves());
    int strength = add("strength", sizes.waves());
    int kernel = add("kernel", sizes.taps());
  };

  // It starts the record. Up to `frequency`, the offsets are the same for all sizes.
  static PHYSAUG_INLINE Fields fields(Sizes sizes = {}) { return {{sizes, 0}}; }

  static PHYSAUG_INLINE bool stretches(const float* record) {
    return record[fields().stretch] != 0.f;
  }
  static PHYSAUG_INLINE bool has_noise(const float* record) {
    return record[fields().noise] != 0.f;
  }
  static PHYSAUG_INLINE float mix(const float* record) { return record[fields().mix]; }

  // The two fields that are drawn from two distributions.
  static PHYSAUG_INLINE double draw_airlight(Distribution light, Distribution optical_depth,
                                             Quad<uint32_t> bits) {
    return light(bits.at[0]) * (1.0 - exp(-optical_depth(bits.at[1])));
  }

  struct KernelDraw {
    double identity, sigma;

    PHYSAUG_INLINE KernelDraw(Distribution identities, Distribution sigmas, Quad<uint32_t> bits)
        : identity(identities(bits.at[0])), sigma(sigmas(bits.at[1])) {}

    PHYSAUG_INLINE double tap(bool is_centre, Quad<uint32_t> bits) const {
      return (is_centre ? identity : 0.0) + sigma * normal_pair(bits.at[0], bits.at[1]).cos;
    }
  };
};

// What one image's occlusion field depends on.
struct Occlusion {
  const float *frequency, *angle, *strength;  // [particles, channels]
  float center_y, center_x, depth;
  bool noise;
  uint64_t seed;

  static PHYSAUG_INLINE Occlusion of(const float* record, Sizes sizes, uint64_t seed) {
    const PhysAug::Fields at = PhysAug::fields(sizes);
    return {record + at.frequency, record + at.angle, record + at.strength,       record[at.center],
            record[at.center + 1], record[at.depth],  PhysAug::has_noise(record), seed};
  }

  PHYSAUG_INLINE Mask mask(int height, int width) const {
    return {center_y, center_x, depth, height, width};
  }
  PHYSAUG_INLINE AxisWave rows(int wave, float weight) const {
    return row_wave(frequency[wave], angle[wave], strength[wave] * weight);
  }
  PHYSAUG_INLINE AxisWave columns(int wave) const {
    return column_wave(frequency[wave], angle[wave]);
  }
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
  return PhysAug::stretches(record) ? kAllButSign : 0xffffffffu;
}

PHYSAUG_INLINE float wave_weight(const float* record, Affine output) {
  return PhysAug::mix(record) * record[PhysAug::fields().gain] * output.scale;
}

// g and its extremes count in multiples of `unit`.
PHYSAUG_INLINE Tone<float> make_tone(const float* record, Extremes extremes, float unit,
                                     Dtype input, Affine output) {
  const bool stretch = PhysAug::stretches(record);
  const float airlight = record[PhysAug::fields().airlight];
  const float span = stretch ? (extremes.high - extremes.low) * unit + 1e-5f : 1.f;
  // clip(clip(v) + a) is v + a, clamped between clip(a) and clip(1 + a).
  return {stretch ? extremes.low : 0.f,
          Lanes<float>::divide(wave_weight(record, output) * unit, span),
          (1.f - PhysAug::mix(record)) * rescale(output.scale, input),
          output(airlight),
          output(clip_unit(airlight)),
          output(clip_unit(1.f + airlight))};
}

}  // namespace physaug
