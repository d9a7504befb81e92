// Where a strip gets its elements and g from, `Step` rows at a time.
#pragma once

#include "cuda/columns.cuh"
#include "math/filter.h"

namespace physaug::cuda {

// A 3×3 filter over a window of registers that slides down the strip.
template <class T, class Shape, int Step>
class SlidingFilter {
  static constexpr int kHalo = Shape::kInterleave;
  // The next rows load while these are summed, wherever there are registers to spare for them.
  static constexpr bool kReadsAhead = Shape::kAligned && sizeof(T) <= (kHalo == 1 ? 4 : 1);

 public:
  using Element = T;
  static constexpr int kStep = Step;

  PHYSAUG_DEVICE SlidingFilter(const Batch& source, const Strip<Shape>& strip, Taps<float> taps)
      : source_(source, strip), taps_(taps), end_(strip.bottom + 1) {
    if constexpr (kReadsAhead)
      source_.template start_reading<Step, kHalo>(strip.top + 1, end_, next_);
    source_.template read<2>(strip.top - 1, window_ + Step);
  }

  PHYSAUG_DEVICE SlidingFilter(const PhysAugJob& job, const Strip<Shape>& strip)
      : SlidingFilter(job.source, strip, taps_of(job, strip.image)) {}

  PHYSAUG_DEVICE void move_to(int y) {
    window_[0] = window_[Step];
    window_[1] = window_[Step + 1];
    if constexpr (kReadsAhead) {
      source_.template finish_reading<Step>(next_, window_ + 2);
      source_.template start_reading<Step, kHalo>(y + 1 + Step, end_, next_);
    } else {
      source_.template read<Step>(y + 1, window_ + 2);
    }
  }

  // Hints that the block of rows at y comes next.
  PHYSAUG_DEVICE void expect(int y) const {
    if constexpr (!kReadsAhead && sizeof(T) < 8) source_.prefetch(y + 1, end_);
  }

  PHYSAUG_DEVICE float filtered(int row, int i) const {
    float sum = 0.f;
    PHYSAUG_UNROLL
    for (int tap = 0; tap < 3; ++tap) {
      const auto& line = window_[row + tap];
      sum = taps_.add_row(sum, tap, line[i - kHalo], line[i], line[i + kHalo]);
    }
    return sum;
  }

  PHYSAUG_DEVICE float element(int row, int i) const { return window_[row + 1][i]; }

 private:
  static PHYSAUG_DEVICE Taps<float> taps_of(const PhysAugJob& job, int image) {
    if (!job.gets_physaug(image)) return {};
    return load_taps<float>(job.kernel(image), job.layout.kernel_size,
                            unit_scale(job.source.dtype));
  }

  Columns<T, Shape> source_;
  Taps<float> taps_;
  int end_;
  typename Columns<T, Shape>::Loaded next_[Step];
  Line<float, Shape, kHalo> window_[Step + 2];
};

// g from an earlier kernel, for filters that are too large to repeat.
template <class T, class Shape>
class GivenFilter {
 public:
  using Element = T;
  static constexpr int kStep = kBlockRows;

  PHYSAUG_DEVICE GivenFilter(const PhysAugJob& job, const Strip<Shape>& strip)
      : source_(job.source, strip), given_(job.filtered, strip) {}

  PHYSAUG_DEVICE void move_to(int y) {
    source_.template read<kStep>(y, elements_);
    given_.template read<kStep>(y, filtered_);
  }

  PHYSAUG_DEVICE void expect(int) const {}

  PHYSAUG_DEVICE float filtered(int row, int i) const { return filtered_[row][i]; }
  PHYSAUG_DEVICE float element(int row, int i) const { return elements_[row][i]; }

 private:
  Columns<T, Shape> source_;
  Columns<float, Shape> given_;
  Line<float, Shape> elements_[kStep], filtered_[kStep];
};

// The large filter dominates, so one shape serves every layout.
using GivenShape = StripShape<1, 4>;

}  // namespace physaug::cuda
