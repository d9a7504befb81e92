// The element types and their conversions. Integers keep their own scale (0..255, 0..65535): the
// factor is folded into coefficients instead of costing a multiplication for each element.
#pragma once

#include <type_traits>

#include "math/lanes.h"

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

namespace physaug {

enum class Dtype : int32_t { kUInt8, kUInt16, kHalf, kBFloat16, kFloat, kDouble, kInt64, kOther };

struct Half {
  uint16_t bits;
};

struct BFloat16 {
  uint16_t bits;
};

PHYSAUG_INLINE constexpr bool is_integer(Dtype dtype) { return dtype <= Dtype::kUInt16; }

PHYSAUG_INLINE constexpr float full_scale(Dtype dtype) {
  return dtype == Dtype::kUInt8 ? 255.f : dtype == Dtype::kUInt16 ? 65535.f : 1.f;
}

PHYSAUG_INLINE constexpr float unit_scale(Dtype dtype) {
  return dtype == Dtype::kUInt8 ? 1.f / 255 : dtype == Dtype::kUInt16 ? 1.f / 65535 : 1.f;
}

// `factor` for a 0..1 value, as a factor for an element. Exactly 1 where the two scales agree.
PHYSAUG_INLINE constexpr float rescale(float factor, Dtype dtype) {
  return factor == full_scale(dtype) ? 1.f : factor * unit_scale(dtype);
}

PHYSAUG_INLINE constexpr int size_of(Dtype dtype) {
  return dtype == Dtype::kUInt8 ? 1 : dtype < Dtype::kFloat ? 2 : dtype == Dtype::kFloat ? 4 : 8;
}

// Takes a 0..1 value to the output's scale: its integer range, or its normalisation. scale > 0.
struct Affine {
  float scale = 1.f, shift = 0.f;

  PHYSAUG_INLINE float operator()(float value) const { return value * scale + shift; }
};

// Calls `visit` with a value of the element type that `dtype` names.
PHYSAUG_CALLS_ANY
template <class Visit>
PHYSAUG_INLINE auto with_element_type(Dtype dtype, Visit visit) {
  switch (dtype) {
    case Dtype::kUInt8:
      return visit(uint8_t{});
    case Dtype::kUInt16:
      return visit(uint16_t{});
    case Dtype::kHalf:
      return visit(Half{});
    case Dtype::kBFloat16:
      return visit(BFloat16{});
    case Dtype::kFloat:
      return visit(float{});
    default:
      return visit(double{});
  }
}

// The type in which the filter and the blend compute.
template <class T>
using RealFor = std::conditional_t<std::is_same_v<T, double>, double, float>;

// Adding 2^23 leaves a small number's nearest integer in the low bits of the sum.
constexpr float kIntegerShift = 8388608.f;

template <class T>
PHYSAUG_INLINE RealFor<T> to_real(T element) {
  return element;
}

PHYSAUG_INLINE float to_real(BFloat16 element) {
  return bit_cast<float>(uint32_t{element.bits} << 16);
}

PHYSAUG_INLINE float to_real(Half element) {
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(element.bits));
#else
  const uint32_t bits = element.bits, magnitude = (bits & 0x7fffu) << 13;
  const uint32_t rebiased = bit_cast<uint32_t>(bit_cast<float>(magnitude) * 0x1p112f);
  const uint32_t special = magnitude >= 0x0f800000u ? 0x7f800000u : 0u;
  return bit_cast<float>(rebiased | special | (bits & 0x8000u) << 16);
#endif
}

PHYSAUG_INLINE uint16_t half_bits(float value) {
#ifdef __CUDA_ARCH__
  return __half_as_ushort(__float2half_rn(value));
#else
  // Adding 2^13 times the value's power of two makes the FPU round to a half's precision.
  constexpr uint32_t kSmallestNormal = 0x38800000u, kOverflow = 0x47800000u;
  const uint32_t bits = bit_cast<uint32_t>(value), unsigned_bits = bits & kAllButSign;
  const uint32_t magnitude = lesser(unsigned_bits, kOverflow);
  const uint32_t power = greater(magnitude & 0x7f800000u, kSmallestNormal);
  const uint32_t addend = power + (13u << 23);
  const uint32_t steps =
      bit_cast<uint32_t>(bit_cast<float>(magnitude) + bit_cast<float>(addend)) - addend;
  const uint32_t quiet = unsigned_bits > 0x7f800000u ? 0x200u : 0u;
  return (((power - kSmallestNormal) >> 13) + steps) | quiet | (bits >> 16 & 0x8000u);
#endif
}

template <class F>
PHYSAUG_INLINE BitsOf<F> bfloat16_bits(F value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800  // CUDA 12.1 lacks these for older GPUs
  return __bfloat16_as_ushort(__float2bfloat16_rn(value));
#else
  const BitsOf<F> bits = bit_cast<BitsOf<F>>(value);
  const BitsOf<F> rounded = bits + 0x7fffu + (bits >> 16 & 1u);
  return (value != value ? 0x7fc00000u : rounded) >> 16;
#endif
}

// Rounds to nearest, ties to even. For an integer type the value must already be in range.
template <class T, class Real>
PHYSAUG_INLINE T from_real(Real value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(bit_cast<uint32_t>(static_cast<float>(value) + kIntegerShift));
  } else if constexpr (std::is_same_v<T, Half>) {
    return {half_bits(static_cast<float>(value))};
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return {static_cast<uint16_t>(bfloat16_bits(static_cast<float>(value)))};
  } else {
    return static_cast<T>(value);
  }
}

// A float image may leave 0..1 by as much as resampling makes it. It is the low end that gives a
// normalised image away, so that is tight: Pillow's bicubic resize can reach −9/32, and Lanczos
// filters about the same at a hard edge.
constexpr float kLowestFloat = -0.29f, kHighestFloat = 1.5f;
constexpr float kMiddleFloat = (kLowestFloat + kHighestFloat) / 2;

// Bits that order as the distance from the middle of that range does, with NaN above everything:
// the largest of them over an image tells whether all of it lies inside.
template <class F>
PHYSAUG_INLINE BitsOf<F> excursion(F element) {
  return bit_cast<BitsOf<F>>(element - kMiddleFloat) & kAllButSign;
}

PHYSAUG_INLINE bool is_out_of_range(uint32_t largest_excursion) {
  return largest_excursion > excursion(kHighestFloat);
}

}  // namespace physaug
