// Takes a block's results from registers to the output.
#pragma once

#include "cpu/tiles.h"

namespace physaug::cpu {
namespace {

// Converts four rows of one vector and stores them in place, so that the arithmetic hides the
// memory's latency. What is not a whole vector of a dense, whole block goes to `spare` instead.
// `Bytes` promises uint8.
template <class Real, bool Bytes = false>
struct BlockStore {
  char* first;
  int64_t row_bytes, direct_elements;
  Dtype dtype;
  Lines<Real> spare;
  Prefetcher<Bytes> prefetch;

  PHYSAUG_INLINE void operator()(int64_t i, const Rows<Real>& rows) const {
    prefetch(i);
    if (__builtin_expect(i >= direct_elements, 0)) return spare.set(i, rows);
    if constexpr (std::is_same_v<Real, float>) {
      if (Bytes || dtype == Dtype::kUInt8) return store_rows<uint8_t>(i, rows);
      if (dtype == Dtype::kFloat) return store_rows<float>(i, rows);
      if (dtype == Dtype::kBFloat16) return store_rows<BFloat16>(i, rows);
      if (dtype == Dtype::kHalf) return store_rows<Half>(i, rows);
      if (dtype == Dtype::kUInt16) return store_rows<uint16_t>(i, rows);
    }
    store_rows<double>(i, rows);
  }

  template <class T>
  PHYSAUG_INLINE void store_rows(int64_t i, const Rows<Real>& rows) const {
    char* at = first + i * sizeof(T);
#ifdef __AVX2__
    if constexpr (std::is_same_v<T, uint8_t>) return store_bytes(at, rows);
#endif
    PHYSAUG_UNROLL
    for (int r = 0; r < kBlockRows; ++r) {
      store_as<Real>(reinterpret_cast<T*>(at + r * row_bytes), rows.at[r]);
    }
  }

#ifdef __AVX2__
  // Four vectors pack into one, in half the instructions that each would take alone.
  PHYSAUG_INLINE void store_bytes(char* at, const Rows<float>& rows) const {
    const auto level = [&](int r) { return bit_cast<Native>(Lanes<Floats>::round(rows.at[r])); };
    const Native packed = PHYSAUG_X86(packus_epi16)(PHYSAUG_X86(packs_epi32)(level(0), level(1)),
                                                    PHYSAUG_X86(packs_epi32)(level(2), level(3)));
    // Packing works within 128-bit lanes, which leaves the groups of four bytes transposed.
    constexpr int kGroups = kLanes / 4;
    const Words order = lane_numbers() % kGroups * 4 + lane_numbers() / kGroups;
    const Native ordered = bit_cast<Native>(permute(bit_cast<Floats>(packed), order));
    PHYSAUG_UNROLL
    for (int r = 0; r < kBlockRows; ++r) {
      memcpy(at + r * row_bytes, reinterpret_cast<const char*>(&ordered) + r * kLanes, kLanes);
    }
  }
#endif
};

template <class Real>
class BlockWriter {
 public:
  BlockWriter(const Plane<Real>& out, const Tiling& tiling) : out_(out), spare_(tiling) {}

  // Calls `fill(store)`, which must store each vector of the block. With `holds`, nothing reaches
  // the output, and the block stays in `held()` for the next effect.
  template <bool Bytes = false, class Fill>
  PHYSAUG_INLINE void write(const Block& block, Fill fill, bool holds = false) const {
    const bool in_place = !holds && out_.is_dense() && block.rows == kBlockRows;
    const int pixels = in_place ? block.pixels / kLanes * kLanes : 0;
    const int elements = pixels * out_.interleave();
    fill(BlockStore<Real, Bytes>{out_.address(block.y, block.x),
                                 out_.row_bytes(),
                                 elements,
                                 out_.dtype(),
                                 spare_.lines(),
                                 {out_, block.y + kBlockRows, block.x}});
    for (int r = 0; r < block.rows && pixels < block.pixels && !holds; ++r) {
      out_.write(block.y + r, block.x + pixels, block.pixels - pixels,
                 spare_.lines()[r] + elements);
    }
  }

  Lines<Real> held() const { return spare_.lines(); }

 private:
  const Plane<Real>& out_;
  BlockBuffer<Real> spare_;
};

}  // namespace
}  // namespace physaug::cpu
