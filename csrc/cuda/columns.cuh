// A strip's columns of one image. Reading and writing hide the dtype, the strides and the borders.
#pragma once

#include "cuda/packet.cuh"
#include "cuda/strips.cuh"

namespace physaug::cuda {

// One row of a strip, with `Halo` more elements on each side.
template <class Real, class Shape, int Halo = 0>
struct Line {
  Real at[Shape::kElements + 2 * Halo];

  PHYSAUG_DEVICE Real& operator[](int element) { return at[element + Halo]; }
  PHYSAUG_DEVICE Real operator[](int element) const { return at[element + Halo]; }
};

template <class T, class Shape>
class Columns {
  static constexpr int kSlots = Shape::kInterleave, kElements = Shape::kElements;
  using Own = Packet<T, kElements>;
  // The least that holds a neighbouring pixel and fills a register.
  static constexpr int kBeside = kSlots > 1 ? 4 : sizeof(T) < 4 ? 4 / sizeof(T) : 1;
  using Beside = Packet<T, kBeside>;

  enum Access { kWide, kDense, kStrided, kUniform };

 public:
  PHYSAUG_DEVICE Columns(const Image& image, const Strip<Shape>& strip)
      : first_(in_global_memory<T>(image.data) + image.offset(strip.channel(0), 0, strip.pixel(0))),
        row_bytes_(image.row_stride * sizeof(T)),
        column_stride_(image.column_stride),
        channel_stride_(image.channel_stride),
        height_(Shape::kAligned && strip.elements_left(image) <= 0 ? 0 : image.height),
        remaining_(strip.elements_left(image)),
        first_element_(strip.first_element) {
    const bool dense = image.is_dense(kSlots);
    const bool whole = remaining_ == kElements || remaining_ >= kElements + kBeside;
    const bool aligned = is_aligned(first_) && row_bytes_ % alignof(Own) == 0;
    access_ = !dense ? (column_stride_ ? kStrided : kUniform) : whole && aligned ? kWide : kDense;
  }

  PHYSAUG_DEVICE Columns(const Batch& batch, const Strip<Shape>& strip)
      : Columns(batch[strip.image], strip) {}

  // Reads `Count` rows from y ≥ −1, with all their loads in flight together. Outside the image lie
  // zeros.
  template <int Count, class Real, int Halo>
  PHYSAUG_DEVICE void read(int y, Line<Real, Shape, Halo>* lines) const {
    if (Shape::kAligned || access_ == kWide) {
      Loaded loaded[Count];
      start_reading<Count, Halo>(y, height_, loaded);
      finish_reading<Count>(loaded, lines);
    } else {
      read_with_care<Count>(y, lines);
    }
  }

  // A wide `read` in two halves, so that other work can run while the loads fly.
  struct Loaded {
    Own own;
    Beside left, right;
  };

  // Rows from `end` on are zeros too. The halo comes from the cache line that a neighbour loads
  // anyway: cheaper than shuffles, which would still need these loads at a warp's ends.
  template <int Count, int Halo>
  PHYSAUG_DEVICE void start_reading(int y, int end, Loaded* loaded) const {
    PHYSAUG_UNROLL
    for (int r = 0; r < Count; ++r) {
      const bool inside =
          static_cast<unsigned>(y + r) < static_cast<unsigned>(lesser(end, height_));
      const T* at = row(r == 0 ? greater(y, 0) : y + r);
      loaded[r] = {
          inside ? Own::load(at) : Own{},
          Halo && inside && first_element_ > 0 ? Beside::load(at - kBeside) : Beside{},
          Halo && inside && remaining_ > kElements ? Beside::load(at + kElements) : Beside{}};
    }
  }

  template <int Count, class Real, int Halo>
  static PHYSAUG_DEVICE void finish_reading(const Loaded* loaded, Line<Real, Shape, Halo>* lines) {
    PHYSAUG_UNROLL
    for (int r = 0; r < Count; ++r) {
      PHYSAUG_UNROLL
      for (int i = 0; i < Halo; ++i) {
        lines[r][i - Halo] = loaded[r].left[kBeside - Halo + i];
        lines[r][kElements + i] = loaded[r].right[i];
      }
      PHYSAUG_UNROLL
      for (int i = 0; i < kElements; ++i) lines[r][i] = loaded[r].own[i];
    }
  }

  // Sends for a block of rows, as far as `end`, with no register to wait on.
  PHYSAUG_DEVICE void prefetch([[maybe_unused]] int y, [[maybe_unused]] int end) const {
#ifdef __CUDA_ARCH__
    PHYSAUG_UNROLL
    for (int r = 0; r < kBlockRows; ++r) {
      if (y + r < lesser(end, height_))
        asm volatile("prefetch.global.L2 [%0];" : : "l"(row(y + r)));
    }
#endif
  }

  // Elements from `kept` on are written as zeros.
  template <class Real>
  PHYSAUG_DEVICE void write(int y, Line<Real, Shape> line, int kept = kElements) const {
    if (Shape::kAligned || (access_ == kWide && kept >= kElements)) {
      Own::of(line.at).store(row(y));
    } else {
      write_with_care(row(y), line, kept);
    }
  }

 private:
  PHYSAUG_DEVICE T* row(unsigned y) const {
    return reinterpret_cast<T*>(reinterpret_cast<char*>(first_) + uint64_t{y} * row_bytes_);
  }

  static PHYSAUG_DEVICE bool is_aligned(const T* address) {
    return reinterpret_cast<uintptr_t>(address) % alignof(Own) == 0;
  }

  PHYSAUG_DEVICE int64_t offset(int element) const {
    const int slot = (element + kSlots) % kSlots, pixels = (element + kSlots) / kSlots - 1;
    const bool wraps = static_cast<unsigned>(first_element_) % kSlots + slot >= kSlots;
    return (slot - wraps * kSlots) * channel_stride_ + (pixels + wraps) * column_stride_;
  }

  template <int Count, class Real, int Halo>
  PHYSAUG_DEVICE void read_with_care(int y, Line<Real, Shape, Halo>* lines) const {
    const T* rows[Count];
    PHYSAUG_UNROLL
    for (int r = 0; r < Count; ++r) {
      rows[r] = row(lesser(r == 0 ? greater(y, 0) : y + r, height_ - 1));
    }
    if (access_ == kDense) {
      read_each(rows, lines, [](int element) { return element; });
    } else if (Halo == 0 && access_ == kUniform) {
      read_uniform(rows, lines);
    } else {
      read_each(rows, lines, [this](int element) { return offset(element); });
    }
    if (y < 0 || y + Count > height_) {
      PHYSAUG_UNROLL
      for (int r = 0; r < Count; ++r) {
        if (y + r < 0 || y + r >= height_) lines[r] = {};
      }
    }
  }

  template <int Count, class Real, int Halo, class Offset>
  PHYSAUG_DEVICE void read_each(const T* (&rows)[Count], Line<Real, Shape, Halo>* lines,
                                Offset offset_of) const {
    PHYSAUG_UNROLL
    for (int i = -Halo; i < kElements + Halo; ++i) {
      const bool inside = i < remaining_ && (i >= 0 || first_element_ > 0);
      const auto offset = offset_of(i);
      PHYSAUG_UNROLL
      for (int r = 0; r < Count; ++r) lines[r][i] = to_real(inside ? rows[r][offset] : T{});
    }
  }

  template <int Count, class Real, int Halo>
  PHYSAUG_DEVICE void read_uniform(const T* (&rows)[Count], Line<Real, Shape, Halo>* lines) const {
    PHYSAUG_UNROLL
    for (int r = 0; r < Count; ++r) {
      PHYSAUG_UNROLL
      for (int i = 0; i < kElements; ++i) {
        lines[r][i] = i < kSlots ? to_real(rows[r][offset(i)]) : lines[r][i % kSlots];
      }
    }
  }

  template <class Real>
  PHYSAUG_DEVICE void write_with_care(T* row, Line<Real, Shape> line, int kept) const {
    PHYSAUG_UNROLL
    for (int i = 0; i < kElements; ++i) line[i] = i < kept ? line[i] : 0;
    if (access_ <= kDense && remaining_ >= kElements) {
      const Own own = Own::of(line.at);
      return is_aligned(row) ? own.store(row) : own.store_unaligned(row);
    }
    // An output is interleaved only where it is dense.
    const int64_t stride = kSlots == 1 ? column_stride_ : 1;
    PHYSAUG_UNROLL
    for (int i = 0; i < kElements; ++i, row += stride) {
      if (i < remaining_) *row = from_real<T>(line[i]);
    }
  }

  T* first_;
  std::conditional_t<Shape::kAligned, uint32_t, uint64_t> row_bytes_;
  int64_t column_stride_, channel_stride_;
  int height_, remaining_, first_element_;
  Access access_;
};

}  // namespace physaug::cuda
