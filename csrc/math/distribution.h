// The distributions that a setting can follow.
#pragma once

#include "math/lanes.h"

namespace physaug {

struct Distribution {
  static constexpr double kUniform = 0, kGrid = 1, kLogUniform = 2, kExponential = 3, kCoin = 4;

  double kind, a, b, count;

  PHYSAUG_INLINE bool is_constant() const {
    return kind == kCoin ? a == 0 || a == 1 : kind == kUniform && a == b;
  }

  // The inverse of the distribution function.
  PHYSAUG_INLINE double operator()(uint32_t bits) const {
    const double u = (bits + 0.5) / 4294967296.0;
    if (kind == kGrid) return a + (b - a) * floor(u * count) / (count - 1);
    if (kind == kLogUniform) return a * exp(u * log(b / a));
    if (kind == kExponential) return -a * log(u);
    if (kind == kCoin) return u < a;
    return a + (b - a) * u;
  }
};

}  // namespace physaug
