// A record is one image's draw as a row of floats: a section for each effect that the call has, in
// their order. Each section starts with the flag that says whether this image gets the effect.
#pragma once

#include "effects/order.h"

namespace physaug {

struct RecordLayout : Sizes {
  static constexpr int kAbsent = -1;

  int size;
  int starts[Effects::kCount];

  // Bit `rank` of `effects` says whether that effect has a section.
  static RecordLayout of(Sizes sizes, uint32_t effects) {
    RecordLayout layout{sizes, 0, {}};
    Effects::for_each([&](auto effect, int rank) {
      layout.starts[rank] = effects >> rank & 1 ? layout.size : kAbsent;
      if (layout.has(rank)) layout.size = layout.fields(effect, rank).end;
    });
    return layout;
  }

  PHYSAUG_INLINE bool has(int rank) const { return starts[rank] != kAbsent; }
  PHYSAUG_INLINE bool has_physaug() const { return has(0); }
  PHYSAUG_INLINE bool has_pointwise() const {
    bool any = false;
    for (int rank = 1; rank < Effects::kCount; ++rank) any |= has(rank);
    return any;
  }

  template <class Effect>
  PHYSAUG_INLINE typename Effect::Fields fields(Effect, int rank) const {
    return {{*this, starts[rank]}};
  }

  // Calls `visit(field)` with the name and the place of each field of an effect.
  template <class Effect, class Visit>
  void for_each_field(Effect, int rank, Visit visit) const {
    FieldPlace fields[sizeof(typename Effect::Fields) / sizeof(int)];
    const FieldPlace* end = typename Effect::Fields{{*this, starts[rank], fields}}.listed;
    for (const FieldPlace* field = fields; field != end; ++field) visit(*field);
  }
};

PHYSAUG_INLINE bool is_finite(float value) {
  return (bit_cast<uint32_t>(value) & kAllButSign) < 0x7f800000u;
}

}  // namespace physaug
