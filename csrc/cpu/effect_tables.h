// A pointwise effect's Rows or Columns, for a stretch of one axis of a plane.
#pragma once

#include "cpu/plane.h"

namespace physaug::cpu {
namespace {

// Each member has a line of its own, interleaved as the plane's elements are.
template <class Entry>
class EffectTable {
  using Values = Members<Floats, Entry>;

 public:
  // `in_all` loads a whole vector from any element on.
  EffectTable(const Phases& phases, int most_elements)
      : phases_(phases), pitch_(most_elements + kLanes), memory_(Values::kCount * pitch_) {}

  // For `count` pixels from `first` on, of an axis that has `length`. `entry_at(c, position)` gives
  // those of a vector's worth of pixels, in one of the plane's channels.
  template <class EntryAt>
  void fill(int first, int count, int length, EntryAt entry_at) const {
    for (int i = 0; i < count; i += kLanes) {
      const Floats pixels = Lanes<Floats>::to_float(bit_cast<Ints>(lane_numbers()) + (first + i));
      Entry entries[kMaxInterleave];
      for (int c = 0; c < phases_.count; ++c) {
        entries[c] = entry_at(c, (pixels + 0.5f) / static_cast<float>(length));
      }
      for (int k = 0; k < Values::kCount; ++k) {
        for (int phase = 0; phase < phases_.count; ++phase) {
          store(&memory_[k * pitch_ + i * phases_.count + phase * kLanes],
                phases_.interleaved(phase, [&](int c) { return Values::get(entries[c], k); }));
        }
      }
    }
  }

  // Loops take this by value, to keep it in registers.
  struct Reader {
    const float* first;
    int64_t pitch;

    // The entries of a vector's worth of elements.
    PHYSAUG_INLINE Entry along(int64_t i) const {
      return Values::gather([&](int k)
                                PHYSAUG_INLINE_LAMBDA { return load(first + k * pitch + i); });
    }

    // The entry of the pixel that starts at element i in all lanes, for each lane's channel.
    PHYSAUG_INLINE Entry in_all(int64_t i, Words channels) const {
      return Values::gather([&](int k) PHYSAUG_INLINE_LAMBDA {
        return permute(load(first + k * pitch + i), channels);
      });
    }
  };

  Reader reader() const { return {memory_.get(), pitch_}; }

 private:
  const Phases& phases_;
  int pitch_;
  Buffer<float> memory_;
};

}  // namespace
}  // namespace physaug::cpu
