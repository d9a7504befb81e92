// Expands one seed into an image's record. Each entry has a Philox counter of its own, which
// depends on its effect, its field and its place in the field, and on nothing else in the record.
#pragma once

#include "effects/physaug.h"

namespace physaug {

// How a run of a record's entries is drawn.
struct Rule {
  enum Form { kEach, kShared, kFlag, kAirlight, kKernel };

  int offset, count;
  Form form;
  uint32_t element, field, effect;  // the first entry's counter
  Distribution first, second;

  // Fills the run's entries from `begin` to `end`. `probability` is that of the one coin which all
  // of an image's flags depend on.
  PHYSAUG_INLINE void draw(float* record, int begin, int end, uint64_t seed,
                           double probability) const {
    float* entries = record + offset;
    if (form == kAirlight) {
      entries[0] = PhysAug::draw_airlight(first, second, bits_at(seed, element));
    } else if (form == kKernel) {
      const PhysAug::KernelDraw kernel(first, second, bits_at(seed, ~0u));
      for (int i = begin; i < end; ++i) {
        entries[i] = kernel.tap(i == count / 2, bits_at(seed, element + i));
      }
    } else if (form == kFlag) {  // PhysAug's has that coin's counter, so flags take the second word
      const bool augmented = bits_at(seed, 0).at[0] < probability * 4294967296.0;
      entries[0] = augmented && value(seed, 0, true) != 0;
    } else {
      for (int i = begin; i < end; ++i) entries[i] = value(seed, form == kShared ? 0 : i, false);
    }
  }

 private:
  PHYSAUG_INLINE double value(uint64_t seed, int entry, bool second_word) const {
    if (first.is_constant()) return first(0);
    const Quad<uint32_t> bits = bits_at(seed, element + entry, field, effect);
    return first(second_word ? bits.at[1] : bits.at[0]);
  }

  static PHYSAUG_INLINE Quad<uint32_t> bits_at(uint64_t seed, uint32_t element, uint32_t field = 0,
                                               uint32_t effect = 0) {
    constexpr uint32_t kNoParticle = 0xffffffffu;  // keeps these counters apart from the noise's
    return philox<float>({{element, field, effect, kNoParticle}}, seed);
  }
};

}  // namespace physaug
