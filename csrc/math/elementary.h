// Sine, cosine, logarithm and exponential without branches or library calls, so that they vectorise
// and give every device the same values to within rounding.
#pragma once

#include "math/lanes.h"

namespace physaug {

constexpr double kPi = 3.14159265358979323846;

template <class F>
struct Phasor {
  F sin, cos;
};

// `phase` counts 2^-32 turns, so integer overflow is an exact range reduction. Taylor series give
// the half angle, which needs no quadrant logic.
template <class F>
PHYSAUG_INLINE Phasor<F> phasor(BitsOf<F> phase) {
  const F x = Lanes<F>::to_float(bit_cast<typename Lanes<F>::Signed>(phase)) *
              static_cast<float>(kPi / 4294967296.0);
#ifdef __CUDA_ARCH__
  return {__sinf(x + x), __cosf(x + x)};  // the hardware's are as exact, within a half turn
#else
  const F x2 = x * x;
  F sin = x2 * (-1.f / 39916800) + 1.f / 362880;
  sin = sin * x2 - 1.f / 5040;
  sin = sin * x2 + 1.f / 120;
  sin = sin * x2 - 1.f / 6;
  sin = sin * x2 * x + x;
  F cos = x2 * (1.f / 479001600) - 1.f / 3628800;
  cos = cos * x2 + 1.f / 40320;
  cos = cos * x2 - 1.f / 720;
  cos = cos * x2 + 1.f / 24;
  cos = cos * x2 - 0.5f;
  cos = cos * x2 + 1.f;
  const F twice_sin = sin + sin;
  return {twice_sin * cos, 1.f - twice_sin * sin};
#endif
}

PHYSAUG_INLINE uint32_t phase_of(double turns) {
  const double fraction = lesser(turns - floor(turns), 1.0);  // NaN has no integer to become
  return static_cast<uint32_t>(static_cast<int64_t>(fraction * 4294967296.0 + 0.5));
}

// For positive normal floats: split off a power of two that leaves m in [√½, √2), then sum the
// series of ln m = 2·atanh((m − 1) / (m + 1)).
template <class F>
PHYSAUG_INLINE F natural_log(F value) {
  using Bits = BitsOf<F>;
  constexpr uint32_t kRootHalf = 0x3f3504f3u;
  const Bits bits = bit_cast<Bits>(value);
  const auto exponent = bit_cast<typename Lanes<F>::Signed>(bits - kRootHalf) >> 23;
  const F m = bit_cast<F>(bits - (bit_cast<Bits>(exponent) << 23));
  const F s = Lanes<F>::divide(m - 1.f, m + 1.f);
  const F s2 = s * s;
  const F series = ((s2 * (2.f / 7) + 2.f / 5) * s2 + 2.f / 3) * s2 + 2.f;
  return Lanes<F>::to_float(exponent) * 0.69314718056f + s * series;
}

// exp(−x) for x ≥ 0, exactly 1 at 0: split off a power of two, then sum the series of the rest.
template <class F>
PHYSAUG_INLINE F decay(F x) {
  constexpr float kRounder = 12582912.f;  // a sum with it has the nearest integer in its low bits
  x = Lanes<F>::min(x, 80.f - F{});       // the result stays a normal float
  const F rounded = x * 1.44269504089f + kRounder;
  const F rest = (rounded - kRounder) * 0.69314718056f - x;
  F series = rest * (1.f / 720) + 1.f / 120;
  series = series * rest + 1.f / 24;
  series = series * rest + 1.f / 6;
  series = series * rest + 0.5f;
  series = (series * rest + 1.f) * rest + 1.f;
  return bit_cast<F>(bit_cast<BitsOf<F>>(series) - (bit_cast<BitsOf<F>>(rounded) << 23));
}

}  // namespace physaug
