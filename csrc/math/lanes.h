// The primitives that let one formula serve a CUDA thread, a scalar and a CPU vector.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define PHYSAUG_INLINE __host__ __device__ __forceinline__
// Goes before a template that calls what it is given, which may be for only the host or the device.
#define PHYSAUG_CALLS_ANY _Pragma("nv_exec_check_disable")
#else
// Never emitted out of line, so the linker cannot hand an AVX-512 copy to baseline code.
#define PHYSAUG_INLINE __attribute__((always_inline)) inline
#define PHYSAUG_CALLS_ANY
#endif

#if defined(__CUDA_ARCH__) || (defined(__clang__) && !defined(__CUDACC__))
#define PHYSAUG_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__) || defined(PHYSAUG_ROLLED)
#define PHYSAUG_UNROLL
#else
#define PHYSAUG_UNROLL _Pragma("GCC unroll 16")
#endif

namespace physaug {

// Every loop advances four rows at a time: one Philox call yields their four normal values.
constexpr int kBlockRows = 4;

template <class To, class From>
PHYSAUG_INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class T>
PHYSAUG_INLINE constexpr T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class T>
PHYSAUG_INLINE constexpr T greater(T a, T b) {
  return a > b ? a : b;
}

template <class T>
PHYSAUG_INLINE constexpr T divide_up(T value, int step) {
  return (value + step - 1) / step;
}

template <class T>
PHYSAUG_INLINE constexpr T round_up(T value, int step) {
  return divide_up(value, step) * step;
}

// What operators cannot express. cpu/simd.h specialises this for its vector type.
template <class F>
struct Lanes;

template <>
struct Lanes<float> {
  using Bits = uint32_t;
  using Signed = int32_t;

  static PHYSAUG_INLINE float to_float(Signed value) { return static_cast<float>(value); }

  static PHYSAUG_INLINE void multiply_wide(Bits a, uint32_t b, Bits& high, Bits& low) {
    const uint64_t product = uint64_t{a} * b;
    high = static_cast<Bits>(product >> 32);
    low = static_cast<Bits>(product);
  }

#ifdef __CUDA_ARCH__
  static PHYSAUG_INLINE float min(float a, float b) { return fminf(a, b); }
  static PHYSAUG_INLINE float max(float a, float b) { return fmaxf(a, b); }
  // Two ulps off, but free of the subroutine calls that IEEE division and roots make.
  static PHYSAUG_INLINE float divide(float a, float b) { return __fdividef(a, b); }
  static PHYSAUG_INLINE float root(float a) { return a * rsqrtf(fmaxf(a, 1e-30f)); }
#else
  static PHYSAUG_INLINE float min(float a, float b) { return lesser(a, b); }
  static PHYSAUG_INLINE float max(float a, float b) { return greater(a, b); }
  static PHYSAUG_INLINE float divide(float a, float b) { return a / b; }
  static PHYSAUG_INLINE float root(float a) { return sqrtf(a); }
#endif
};

template <class F>
using BitsOf = typename Lanes<F>::Bits;

template <class F>
PHYSAUG_INLINE F keep_bits(F value, uint32_t mask) {
  return bit_cast<F>(bit_cast<BitsOf<F>>(value) & mask);
}

// NaN becomes 0.
template <class F>
PHYSAUG_INLINE F clip_unit(F value) {
  return Lanes<F>::min(Lanes<F>::max(value, F{}), 1.f - F{});
}

constexpr uint32_t kAllButSign = 0x7fffffffu;

}  // namespace physaug
