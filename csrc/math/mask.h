// The mask over the waves: a Gaussian bell, min-max scaled, which is one more outer product.
#pragma once

#include "math/lanes.h"

namespace physaug {

// The bell along one axis, divided by its largest value so that a far centre cannot underflow.
class AxisBell {
 public:
  PHYSAUG_INLINE AxisBell(float center, int pixels)
      : center_(center), pitch_(1.0 / pixels), last_(pixels - 1) {
    nearest_ = squared_distance(lesser(greater(floor(center_ * pixels + 0.5), 0.0), last_));
  }

  PHYSAUG_INLINE float at(int pixel) const { return expf(static_cast<float>(exponent(pixel))); }

  PHYSAUG_INLINE double lowest_exponent() const { return lesser(exponent(0), exponent(last_)); }

 private:
  PHYSAUG_INLINE double squared_distance(double pixel) const {
    return (pixel * pitch_ - center_) * (pixel * pitch_ - center_);
  }

  // σ is a sixth of the side, so 1/(2σ²) is 18. Pixels past the end only pad the tables.
  PHYSAUG_INLINE double exponent(double pixel) const {
    return -18.0 * (squared_distance(lesser(pixel, last_)) - nearest_);
  }

  double center_, pitch_, last_, nearest_;
};

// mask(y, x) = base + row(y)·column(x)
class Mask {
 public:
  PHYSAUG_INLINE Mask(float center_y, float center_x, float depth, int height, int width)
      : rows_(center_y, height), columns_(center_x, width) {
    constexpr double kFlat = 1e-6;
    const double span = 1.0 - exp(rows_.lowest_exponent() + columns_.lowest_exponent());
    gain_ = span < kFlat ? 0.f : static_cast<float>(depth / span);
  }

  PHYSAUG_INLINE float base() const { return 1.f - gain_; }
  PHYSAUG_INLINE float row(int y) const { return gain_ == 0.f ? 0.f : gain_ * rows_.at(y); }
  PHYSAUG_INLINE float column(int x) const { return gain_ == 0.f ? 0.f : columns_.at(x); }

 private:
  AxisBell rows_, columns_;
  float gain_;
};

template <class F>
PHYSAUG_INLINE F mask_value(F base, F row, F column) {
  return row * column + base;
}

}  // namespace physaug
