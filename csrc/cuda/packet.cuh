// Elements that move in one wide load or store.
#pragma once

#include "cuda/launch.cuh"

namespace physaug::cuda {

// Tells the compiler what it cannot see of a pointer that came from a list.
template <class T>
PHYSAUG_DEVICE T* in_global_memory(void* address) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(address));
#endif
  return static_cast<T*>(address);
}

template <class T, int Count>
struct alignas(sizeof(T) * Count < 16 ? sizeof(T) * Count : 16) Packet {
  using Word = std::conditional_t<(sizeof(T) < 4), uint32_t, T>;
  static constexpr int kPerWord = sizeof(Word) / sizeof(T);

  Word words[Count / kPerWord];

  static PHYSAUG_DEVICE Packet load(const T* from) {
    return *reinterpret_cast<const Packet*>(from);
  }
  PHYSAUG_DEVICE void store(T* to) const { *reinterpret_cast<Packet*>(to) = *this; }

  // To any element's address: whole words where they fit, and the bytes before and after them.
  PHYSAUG_DEVICE void store_unaligned(T* to) const {
    constexpr int kWords = Count / kPerWord;
    if constexpr (kPerWord == 1) {
      PHYSAUG_UNROLL
      for (int i = 0; i < kWords; ++i) to[i] = words[i];
    } else {
      const unsigned after = reinterpret_cast<uintptr_t>(to) % 4;
      uint8_t* start = reinterpret_cast<uint8_t*>(to) - after;
      PHYSAUG_UNROLL
      for (int i = 0; i <= kWords; ++i, start += 4) {
        const uint32_t word =
            __funnelshift_l(i > 0 ? words[i - 1] : 0, i < kWords ? words[i] : 0, 8 * after);
        const bool whole = i < kWords && (i > 0 || after == 0);
        if (whole) *reinterpret_cast<uint32_t*>(start) = word;
        if (i == 0 && (after == 1 || after == 2))
          reinterpret_cast<uint16_t*>(start)[1] = word >> 16;
        if (i == kWords && after >= 2) reinterpret_cast<uint16_t*>(start)[0] = word;
        if (sizeof(T) == 1 && after % 2 && (i == 0 || i == kWords)) {
          const unsigned byte = i == 0 ? after : after - 1;
          start[byte] = word >> 8 * byte;
        }
      }
    }
  }

  PHYSAUG_DEVICE RealFor<T> operator[](int index) const {
    const Word word = words[index / kPerWord];
    const int part = index % kPerWord;
    if constexpr (kPerWord == 1) {
      return word;
    } else if constexpr (std::is_integral_v<T>) {
#ifdef __CUDA_ARCH__
      // Exact either way, but only for this rounding does one instruction pick and convert.
      float value;
      asm("{ .reg .u32 element; bfe.u32 element, %1, %2, %3; cvt.rm.f32.u32 %0, element; }"
          : "=f"(value)
          : "r"(word), "r"(part * 32 / kPerWord), "n"(32 / kPerWord));
      return value;
#else
      return static_cast<T>(word >> part * 32 / kPerWord);
#endif
    } else {
      return to_real(T{static_cast<uint16_t>(word >> 16 * part)});
    }
  }

  template <class Real>
  static PHYSAUG_DEVICE Packet of(const Real* values) {
    Packet packet;
    PHYSAUG_UNROLL
    for (int i = 0; i < Count / kPerWord; ++i) packet.words[i] = word_of(values + i * kPerWord);
    return packet;
  }

 private:
  template <class Real>
  static PHYSAUG_DEVICE Word word_of(const Real* values) {
    if constexpr (kPerWord == 1) {
      return from_real<T>(values[0]);
    } else if constexpr (std::is_integral_v<T>) {
      const auto rounded = [&](int i) { return bit_cast<uint32_t>(values[i] + kIntegerShift); };
      if constexpr (kPerWord == 2) {
        return __byte_perm(rounded(0), rounded(1), 0x5410);
      } else {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900  // one instruction rounds and packs a pair
        uint32_t word = 0;
        PHYSAUG_UNROLL
        for (int i = 3; i > 0; i -= 2) {
          asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;"
              : "+r"(word)
              : "r"(__float2int_rn(values[i])), "r"(__float2int_rn(values[i - 1])));
        }
        return word;
#else
        return __byte_perm(__byte_perm(rounded(0), rounded(1), 0x40),
                           __byte_perm(rounded(2), rounded(3), 0x40), 0x5410);
#endif
      }
    } else {
#ifdef __CUDA_ARCH__  // one instruction converts a pair
      if constexpr (std::is_same_v<T, Half>) {
        return bit_cast<uint32_t>(__floats2half2_rn(values[0], values[1]));
      } else {
        return bit_cast<uint32_t>(__floats2bfloat162_rn(values[0], values[1]));
      }
#else
      return from_real<T>(values[0]).bits | uint32_t{from_real<T>(values[1]).bits} << 16;
#endif
    }
  }
};

}  // namespace physaug::cuda
