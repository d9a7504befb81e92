// The converted, zero-padded lines that a block's filter reads. It slides down a tile, so each
// element is converted once and the loops have no borders to think about.
#pragma once

#include "cpu/tiles.h"

namespace physaug::cpu {
namespace {

template <class Real>
class Window {
 public:
  Window(const Plane<Real>& plane, const Tiling& tiling, int radius)
      : plane_(plane),
        radius_(radius),
        count_(2 * radius + kBlockRows),
        halo_pixels_(round_up(radius, kLanes)),
        margin_(halo_pixels_ * plane.interleave()),
        pitch_(tiling.line_elements() + 2 * margin_),
        memory_(int64_t{count_} * pitch_),
        ring_(2 * count_) {
    // Listed twice, so that any rotation of the ring is a plain run of pointers.
    for (int i = 0; i < count_; ++i) {
      ring_[i] = ring_[count_ + i] = memory_.get() + int64_t{i} * pitch_ + margin_;
    }
  }

  void move_to(const Block& block) {
    if (block.starts_tile) {
      top_ = 0;
      memset(memory_.get(), 0, int64_t{count_} * pitch_ * sizeof(Real));
    } else if ((top_ += kBlockRows) >= count_) {
      top_ -= count_;
    }
    // Whole vectors of halo keep the converted elements aligned.
    const Span span = span_with_halo(block, halo_pixels_, plane_.width());
    for (int i = block.starts_tile ? 0 : count_ - kBlockRows; i < count_; ++i) {
      const int y = block.y - radius_ + i;
      if (y >= plane_.height()) {
        memset(line(i) - margin_, 0, pitch_ * sizeof(Real));
      } else if (y >= 0) {
        plane_.read(y, span.x, span.pixels, line(i) - (block.x - span.x) * plane_.interleave());
      }
    }
  }

  // Line 0 lies `radius` rows above the block; index 0 is the block's first element.
  Real* line(int i) const { return ring_[top_ + i]; }
  const Real* const* lines() const { return &ring_[top_]; }
  int tap_stride() const { return plane_.interleave(); }

  Prefetcher<> next_lines(const Block& block) const {
    return {plane_, block.y + radius_ + kBlockRows, block.x};
  }

  // Gives a vector of the block's own elements.
  auto elements() const {
    const Real* const* lines = &ring_[top_ + radius_];
    return [rows = Quad<const Real*>{{lines[0], lines[1], lines[2], lines[3]}}](
               int row, int64_t i) { return load(rows.at[row] + i); };
  }

 private:
  const Plane<Real>& plane_;
  int radius_, count_, halo_pixels_, margin_, pitch_, top_ = 0;
  Buffer<Real> memory_;
  Buffer<Real*> ring_;
};

}  // namespace
}  // namespace physaug::cpu
