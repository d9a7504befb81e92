// What an effect's header is written with. medium.h is the example to follow.
//
// Every effect has a `kName` and `Fields`. Those after PhysAug are pointwise: they change a 0..1
// value by where it lies, and the general pass runs them through these members, in which F is a
// float on CUDA and a vector of floats on the CPU:
//
//   Row<F>, Column<F>   structs of nothing but F's
//   row(scene, y)       a Row: all that a channel's values in one row share
//   column(scene, x)    a Column, likewise
//   apply(values, rows, column, place)    four values, one below the other, after the effect
//
// `y` and `x` are a pixel's centre, as fractions of the image's height and width. Whatever is
// costly belongs in `row` and `column`, whose results are tabled. The pass clips what `apply`
// gives.
#pragma once

#include "math/random.h"

namespace physaug {

// What the fields' lengths depend on.
struct Sizes {
  int channels, particles, kernel_size;

  PHYSAUG_INLINE int waves() const { return particles * channels; }
  PHYSAUG_INLINE int taps() const { return kernel_size * kernel_size; }
};

struct FieldPlace {
  const char* name;
  int offset, count;
};

// An effect's part of a record. Its `Fields` derive from this, with a member for each field:
//
//   int gain = add("gain", sizes.channels);    // where the field starts in the record
struct Section {
  Sizes sizes;
  int end;                       // of the fields so far
  FieldPlace* listed = nullptr;  // if given, takes an entry for each field

  int applied = add("applied");

  PHYSAUG_INLINE int add(const char* name, int count = 1) {
    if (listed) *listed++ = {name, end, count};
    end += count;
    return end - count;
  }
};

// One channel of one image.
template <class Fields>
struct Scene {
  const float* record;
  Fields fields;
  int channel, height, width;

  PHYSAUG_INLINE float operator[](int offset) const { return record[offset]; }
  // For a field with a value for each channel.
  PHYSAUG_INLINE float own(int offset) const { return record[offset + channel]; }
};

// Where four values lie, in whole numbers: the makings of a counter for noise.
template <class F>
struct Place {
  BitsOf<F> column, channel;
  uint32_t block;  // of four rows
  uint32_t frame;  // in its clip
  uint64_t seed;
};

// The F's of a Row or a Column, by number, for the tables.
template <class F, class Entry>
struct Members {
  static constexpr int kCount = sizeof(Entry) / sizeof(F);

  static PHYSAUG_INLINE F get(const Entry& entry, int index) {
    F value;
    memcpy(&value, reinterpret_cast<const char*>(&entry) + index * sizeof(F), sizeof(F));
    return value;
  }

  // The entry whose members are `value_at(index)`.
  PHYSAUG_CALLS_ANY
  template <class ValueAt>
  static PHYSAUG_INLINE Entry gather(ValueAt value_at) {
    Entry entry;
    PHYSAUG_UNROLL
    for (int index = 0; index < kCount; ++index) {
      const F value = value_at(index);
      memcpy(reinterpret_cast<char*>(&entry) + index * sizeof(F), &value, sizeof(F));
    }
    return entry;
  }
};

template <class First, class... Pointwise>
struct EffectList {
  static constexpr int kCount = 1 + sizeof...(Pointwise);

  // Calls `visit(effect, rank)` in order, where `rank` is the place in the list.
  template <class Visit>
  static void for_each(Visit visit) {
    visit(First{}, 0);
    for_each_pointwise(visit);
  }

  PHYSAUG_CALLS_ANY
  template <class Visit>
  static PHYSAUG_INLINE void for_each_pointwise([[maybe_unused]] Visit visit) {
    [[maybe_unused]] int rank = 0;
    (visit(Pointwise{}, ++rank), ...);
  }
};

}  // namespace physaug
