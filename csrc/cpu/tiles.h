// How a plane is cut up: bands of rows for the threads, tiles of columns for the cache, and
// blocks of four rows that share their loads in registers.
#pragma once

#include "cpu/plane.h"

namespace physaug::cpu {
namespace {

constexpr int kBandRows = 64;

// Long lines suit the memory, and single channels stream well enough from the L2 cache. An
// interleaved block is walked once for each phase, so it must stay in L1.
inline int tile_elements(int interleave, Dtype dtype) {
  return interleave == 1 ? 2112 : dtype == Dtype::kUInt8 ? 1344 : 768;
}

// The general filter takes as many vectors of a line at a time as the registers hold sums for.
// Lines are padded to suit it.
constexpr int kFilterVectors = kLanes == 16 ? 3 : 2;

struct Block {
  int y, rows, x, pixels, elements;
  bool starts_tile;
};

struct Span {
  int x, pixels;
};

// A block's columns and `halo` more on each side, as far as the plane has them.
inline Span span_with_halo(const Block& block, int halo, int width) {
  const int x = greater(block.x - halo, 0);
  return {x, lesser(block.x + block.pixels + halo, width) - x};
}

class Tiling {
 public:
  template <class Real>
  explicit Tiling(const Plane<Real>& plane)
      : height_(plane.height()), width_(plane.width()), interleave_(plane.interleave()) {
    const int tiles = divide_up(width_, tile_elements(interleave_, plane.dtype()) / interleave_);
    tile_pixels_ = round_up(divide_up(width_, tiles), kLanes);
  }

  int bands() const { return divide_up(height_, kBandRows); }
  int line_elements() const {
    return round_up(tile_pixels_ * interleave_, kFilterVectors * kLanes);
  }

  template <class Visit>
  PHYSAUG_INLINE void for_each_block(int64_t band, Visit visit) const {
    const int top = band * kBandRows, bottom = lesser(top + kBandRows, height_);
    for (int x = 0; x < width_; x += tile_pixels_) {
      const int pixels = lesser(tile_pixels_, width_ - x);
      for (int y = top; y < bottom; y += kBlockRows) {
        visit(Block{y, lesser(kBlockRows, bottom - y), x, pixels, pixels * interleave_, y == top});
      }
    }
  }

 private:
  int height_, width_, interleave_, tile_pixels_;
};

// One plane of a PhysAug job.
struct FusedPlane {
  const PhysAugJob& job;
  int64_t index;
  int first_channel;
  const Phases& phases;
  Plane<float> source{job.source, index, first_channel, phases.count};
  Tiling tiling{source};

  const float* record() const { return job.record(index); }
  const float* kernel() const { return job.kernel(index); }
};

template <class Real>
struct Rows {
  Vector<Real> at[kBlockRows];
};

// Reads a block's four lines a vector at a time. Loops take it by value, to keep it in registers.
template <class Real>
struct Lines {
  Real* first;
  int64_t pitch;

  PHYSAUG_INLINE Real* operator[](int row) const { return first + row * pitch; }

  PHYSAUG_INLINE Rows<Real> operator()(int i) const {
    Rows<Real> rows;
    PHYSAUG_UNROLL
    for (int r = 0; r < kBlockRows; ++r) rows.at[r] = load((*this)[r] + i);
    return rows;
  }

  PHYSAUG_INLINE void set(int64_t i, const Rows<Real>& rows) const {
    PHYSAUG_UNROLL
    for (int r = 0; r < kBlockRows; ++r) store((*this)[r] + i, rows.at[r]);
  }
};

// Room for one block.
template <class Real>
class BlockBuffer {
 public:
  explicit BlockBuffer(const Tiling& tiling, bool needed = true)
      : pitch_(needed ? tiling.line_elements() : 0), memory_(kBlockRows * pitch_) {}

  Lines<Real> lines() const { return {memory_.get(), pitch_}; }

  void read(const Plane<Real>& plane, const Block& block) const {
    for (int r = 0; r < kBlockRows; ++r) {
      const int filled = r < block.rows ? block.elements : 0;
      if (filled) plane.read(block.y + r, block.x, block.pixels, lines()[r]);
      memset(lines()[r] + filled, 0, (pitch_ - filled) * sizeof(Real));
    }
  }

 private:
  int pitch_;
  Buffer<Real> memory_;
};

// Asks for the next block's memory from inside the arithmetic of this one. A tile's rows are too
// short for the hardware's prefetcher, and a burst of requests would stall. Each vector of a block
// asks for four vectors' worth of one row. `Bytes` promises uint8, and spares the loop.
template <bool Bytes = false>
class Prefetcher {
 public:
  template <class Real>
  Prefetcher(const Plane<Real>& plane, int y, int x)
      : first_(reinterpret_cast<uintptr_t>(plane.address(0, x)) + y * plane.row_bytes()),
        row_bytes_(plane.row_bytes()),
        element_bytes_(plane.element_bytes()) {}

  PHYSAUG_INLINE void operator()(uint64_t i) const {
    constexpr uint64_t kRun = kBlockRows * kLanes, kCacheLine = 64;
    const uintptr_t row = first_ + i / kLanes % kBlockRows * row_bytes_;
    if constexpr (Bytes) return fetch(row + i);
    const uintptr_t run = row + i / kRun * kRun * element_bytes_;
#pragma GCC unroll 1
    for (uint64_t offset = 0; offset < kRun * element_bytes_; offset += kCacheLine)
      fetch(run + offset);
  }

 private:
  static PHYSAUG_INLINE void fetch(uintptr_t at) {
    __builtin_prefetch(reinterpret_cast<void*>(at), 0, Bytes ? 3 : 2);
  }

  uintptr_t first_;  // an integer, as it may point past the image
  uint64_t row_bytes_, element_bytes_;
};

}  // namespace
}  // namespace physaug::cpu
