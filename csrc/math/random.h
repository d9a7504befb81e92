// Counter-based random numbers: a value depends on its seed and position, never on who asks.
#pragma once

#include "math/elementary.h"

namespace physaug {

template <class T>
struct Quad {
  T at[4];
};

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
template <class F>
PHYSAUG_INLINE Quad<BitsOf<F>> philox(Quad<BitsOf<F>> counter, uint64_t seed) {
  uint32_t key_low = static_cast<uint32_t>(seed), key_high = static_cast<uint32_t>(seed >> 32);
  PHYSAUG_UNROLL
  for (int round = 0; round < 10; ++round) {
    BitsOf<F> high0, low0, high2, low2;
    Lanes<F>::multiply_wide(counter.at[0], 0xD2511F53u, high0, low0);
    Lanes<F>::multiply_wide(counter.at[2], 0xCD9E8D57u, high2, low2);
    counter = {{high2 ^ counter.at[1] ^ key_low, low2, high0 ^ counter.at[3] ^ key_high, low0}};
    key_low += 0x9E3779B9u;
    key_high += 0xBB67AE85u;
  }
  return counter;
}

// A word of a counter that stands for a name (FNV-1a).
PHYSAUG_INLINE constexpr uint32_t key_of(const char* name) {
  uint32_t key = 0x811c9dc5u;
  for (; *name; ++name) key = (key ^ static_cast<uint8_t>(*name)) * 0x01000193u;
  return key;
}

// Box–Muller: a radius and a phase give two independent standard normal values, as `cos` and `sin`.
template <class F>
PHYSAUG_INLINE F normal_radius(BitsOf<F> bits) {
  const auto top_bits = bit_cast<typename Lanes<F>::Signed>(bits >> 8);
  const F uniform = Lanes<F>::to_float(top_bits) * 0x1p-24f + 0x1p-24f;
  return Lanes<F>::root(natural_log(uniform) * -2.f);
}

template <class F>
PHYSAUG_INLINE Phasor<F> normal_pair_of(F radius, BitsOf<F> phase) {
  const Phasor<F> direction = phasor<F>(phase);
  return {radius * direction.sin, radius * direction.cos};
}

PHYSAUG_INLINE Phasor<float> normal_pair(uint32_t radius_bits, uint32_t phase) {
  return normal_pair_of(normal_radius<float>(radius_bits), phase);
}

// Two radii and two phases for rows 4·block to 4·block + 3. Taking the four values down a column
// keeps every lane busy whether a line holds one channel or several.
template <class F>
PHYSAUG_INLINE Quad<BitsOf<F>> noise_bits(uint64_t seed, BitsOf<F> column, uint32_t block,
                                          BitsOf<F> channel, uint32_t particle) {
  const BitsOf<F> zero{};
  return philox<F>({{column, zero + block, channel, zero + particle}}, seed);
}

PHYSAUG_INLINE Quad<float> pixel_noise(Quad<uint32_t> bits) {
  const Phasor<float> upper = normal_pair(bits.at[0], bits.at[1]);
  const Phasor<float> lower = normal_pair(bits.at[2], bits.at[3]);
  return {{upper.cos, upper.sin, lower.cos, lower.sin}};
}

}  // namespace physaug
