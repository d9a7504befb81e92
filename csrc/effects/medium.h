// The scattering medium, fog or water: J·t + A·(1 − t), with t = exp(−β·d) for each channel.
//
// The distance is known at 5×5 knots, and shrinks below the horizon. t is the Bézier surface over
// the knots' own transmissions, so along a row it is a polynomial, and no pixel needs an
// exponential.
#pragma once

#include "effects/effect.h"

namespace physaug {

struct Medium {
  static constexpr const char* kName = "medium";
  static constexpr int kKnots = 5, kAllKnots = kKnots * kKnots;

  struct Fields : Section {
    int attenuation = add("attenuation", sizes.channels);
    int airlight = add("airlight", sizes.channels);
    int tint = add("tint", sizes.channels);
    int distance = add("distance", kAllKnots);
    int horizon = add("horizon");
    int perspective = add("perspective");
  };

  // 1 − t is tabled, and not t, so that clear air changes no bit.
  template <class F>
  struct Row {
    F airlight;
    F opacity[kKnots];  // the coefficients of a polynomial in `along`
  };

  template <class F>
  struct Column {
    F along;
  };

  template <class F>
  static PHYSAUG_INLINE Row<F> row(const Scene<Fields>& scene, F y) {
    const Fields& at = scene.fields;
    const F below = Lanes<F>::max(y - scene[at.horizon], F{});
    const F attenuation =
        Lanes<F>::divide(scene.own(at.attenuation) - F{}, below * scene[at.perspective] + 1.f);
    Row<F> row{clip_unit(scene.own(at.airlight) * scene.own(at.tint)) - F{}, {}};
    PHYSAUG_UNROLL
    for (int j = 0; j < kKnots; ++j) {
      F knots[kKnots];
      PHYSAUG_UNROLL
      for (int i = 0; i < kKnots; ++i) {
        const F optical_depth = attenuation * scene[at.distance + i * kKnots + j];
        knots[i] = 1.f - decay(Lanes<F>::max(optical_depth, F{}));
      }
      to_polynomial(knots);
      row.opacity[j] = evaluate(knots, along_curve(y));
    }
    to_polynomial(row.opacity);
    return row;
  }

  template <class F>
  static PHYSAUG_INLINE Column<F> column(const Scene<Fields>&, F x) {
    return {along_curve(x)};
  }

  template <class F>
  static PHYSAUG_INLINE Quad<F> apply(Quad<F> values, const Quad<Row<F>>& rows, Column<F> column,
                                      const Place<F>&) {
    PHYSAUG_UNROLL
    for (int r = 0; r < kBlockRows; ++r) {
      const Row<F>& row = rows.at[r];
      values.at[r] += (row.airlight - values.at[r]) * evaluate(row.opacity, column.along);
    }
    return values;
  }

 private:
  // The image spans only the middle of each curve, whose ends turn steeply towards the last knots.
  template <class F>
  static PHYSAUG_INLINE F along_curve(F position) {
    return position * 0.6f + 0.2f;
  }

  // A Bézier curve's k-th coefficient is its knots' k-th difference, times a binomial.
  template <class F>
  static PHYSAUG_INLINE void to_polynomial(F (&knots)[kKnots]) {
    PHYSAUG_UNROLL
    for (int k = 1; k < kKnots; ++k) {
      PHYSAUG_UNROLL
      for (int i = kKnots - 1; i >= k; --i) {
        knots[i] = (knots[i] - knots[i - 1]) * (static_cast<float>(kKnots - k) / k);
      }
    }
  }

  template <class F>
  static PHYSAUG_INLINE F evaluate(const F (&coefficients)[kKnots], F at) {
    F sum = coefficients[kKnots - 1];
    PHYSAUG_UNROLL
    for (int k = kKnots - 2; k >= 0; --k) sum = sum * at + coefficients[k];
    return sum;
  }
};

}  // namespace physaug
