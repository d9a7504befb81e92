// Converts elements to and from the type in which the loops compute: a vector, or a contiguous run.
#pragma once

#include "cpu/simd.h"
#include "math/element.h"

namespace physaug::cpu {
namespace {

// Each integer element in a lane of its own.
template <class T>
PHYSAUG_INLINE Ints load_ints(const T* from) {
#if defined(__AVX512F__)
  if (sizeof(T) == 1) return bit_cast<Ints>(_mm512_cvtepu8_epi32(_mm_loadu_epi8(from)));
  return bit_cast<Ints>(_mm512_cvtepu16_epi32(_mm256_loadu_epi16(from)));
#elif defined(__AVX2__)
  const auto* packed = reinterpret_cast<const __m128i*>(from);
  if (sizeof(T) == 1) return bit_cast<Ints>(_mm256_cvtepu8_epi32(_mm_loadl_epi64(packed)));
  return bit_cast<Ints>(_mm256_cvtepu16_epi32(_mm_loadu_si128(packed)));
#else
  uint64_t bits = 0;
  memcpy(&bits, from, kLanes * sizeof(T));
#ifdef __SSE2__
  __m128i packed = _mm_cvtsi64_si128(bits);
  if (sizeof(T) == 1) packed = _mm_unpacklo_epi8(packed, __m128i{});
  return bit_cast<Ints>(_mm_unpacklo_epi16(packed, __m128i{}));
#else
  const uint16x4_t packed =
      sizeof(T) == 1 ? vget_low_u16(vmovl_u8(vcreate_u8(bits))) : vcreate_u16(bits);
  return bit_cast<Ints>(vmovl_u16(packed));
#endif
#endif
}

// Every lane must fit in a T.
template <class T>
PHYSAUG_INLINE void store_ints(T* to, Ints values) {
#if defined(__AVX512F__)
  const auto lanes = bit_cast<Native>(values);
  if constexpr (sizeof(T) == 1) _mm_storeu_epi8(to, _mm512_cvtepi32_epi8(lanes));
  if constexpr (sizeof(T) == 2) _mm256_storeu_epi16(to, _mm512_cvtepi32_epi16(lanes));
#else
#if defined(__AVX2__)
  const auto lanes = bit_cast<Native>(values);
  auto packed = _mm_packus_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
  if (sizeof(T) == 1) packed = _mm_packus_epi16(packed, packed);
#elif defined(__SSE2__)  // which can only pack signed lanes
  const auto lanes = bit_cast<Native>(sizeof(T) == 1 ? values : (values << 16) >> 16);
  auto packed = _mm_packs_epi32(lanes, lanes);
  if (sizeof(T) == 1) packed = _mm_packus_epi16(packed, packed);
#else
  auto packed = vmovn_u32(bit_cast<uint32x4_t>(values));
  if (sizeof(T) == 1) packed = vreinterpret_u16_u8(vmovn_u16(vcombine_u16(packed, packed)));
#endif
  memcpy(to, &packed, kLanes * sizeof(T));
#endif
}

template <class Real, class T>
PHYSAUG_INLINE Vector<Real> load_as(const T* from) {
  if constexpr (std::is_same_v<T, Real>) {
    return load(from);
  } else if constexpr (std::is_same_v<Real, float> && std::is_integral_v<T>) {
    return Lanes<Floats>::to_float(load_ints(from));
  } else if constexpr (std::is_same_v<Real, float> && std::is_same_v<T, BFloat16>) {
    return bit_cast<Floats>(bit_cast<Words>(load_ints(from)) << 16);
#ifdef __AVX2__
  } else if constexpr (std::is_same_v<Real, float> && std::is_same_v<T, Half>) {
    decltype(PHYSAUG_X86(cvtps_ph)(Floats{}, 0)) halves;
    memcpy(&halves, from, sizeof halves);
    return PHYSAUG_X86(cvtph_ps)(halves);
#endif
  } else {
    Real lanes[kLanesOf<Real>];
    for (int i = 0; i < kLanesOf<Real>; ++i) lanes[i] = to_real(from[i]);
    return load(lanes);
  }
}

// Rounds as from_real does.
template <class Real, class T>
PHYSAUG_INLINE void store_as(T* to, Vector<Real> values) {
  if constexpr (std::is_same_v<T, Real>) {
    store(to, values);
  } else if constexpr (std::is_same_v<Real, float> && std::is_integral_v<T>) {
    store_ints(to, Lanes<Floats>::round(values));
  } else if constexpr (std::is_same_v<Real, float> && std::is_same_v<T, BFloat16>) {
    store_ints(&to->bits, bit_cast<Ints>(bfloat16_bits(values)));
#ifdef __AVX2__
  } else if constexpr (std::is_same_v<Real, float> && std::is_same_v<T, Half>) {
    const auto halves = PHYSAUG_X86(cvtps_ph)(values, _MM_FROUND_TO_NEAREST_INT);
    memcpy(to, &halves, sizeof halves);
#endif
  } else {
    Real lanes[kLanesOf<Real>];
    store(lanes, values);
    for (int i = 0; i < kLanesOf<Real>; ++i) to[i] = from_real<T>(lanes[i]);
  }
}

// Calls `run(i)` for runs of `Length` elements. The last one overlaps, so that only a line that is
// shorter than a run needs `single(i)`.
template <int Length, class Run, class Single>
PHYSAUG_INLINE void in_runs(int count, Run run, Single single) {
  if (count < Length) {
    for (int i = 0; i < count; ++i) single(i);
    return;
  }
#pragma GCC unroll 4
  for (int64_t i = 0; i < count - Length; i += Length) run(i);
  run(count - Length);
}

template <class T, class Real>
void widen(const T* from, Real* to, int count) {
  in_runs<kLanesOf<Real>>(
      count, [=](int64_t i) { store(to + i, load_as<Real>(from + i)); },
      [=](int i) { to[i] = to_real(from[i]); });
}

template <class T, class Real>
void narrow(const Real* from, T* to, int count) {
  in_runs<kLanesOf<Real>>(
      count, [=](int64_t i) { store_as<Real>(to + i, load(from + i)); },
      [=](int i) { to[i] = from_real<T>(from[i]); });
}

}  // namespace
}  // namespace physaug::cpu
