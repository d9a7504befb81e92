// The 3×3 filter of uint8 images in integers. x86 multiplies and adds a pair of 16-bit values in
// each 32-bit lane, so with two rows to a lane an element takes six instructions instead of nine,
// and half the conversions and loads.
#pragma once

#include "cpu/tiles.h"
#include "math/filter.h"

#ifdef PHYSAUG_X86
namespace physaug::cpu {
namespace {

// A kernel in 16 bits, scaled so that its sum is whole and rounded so that the sum stays exact. The
// rounding then meets only differences between neighbours, never their brightness, and comes to
// about a thousandth of a grey level. That is why only uint8 outputs take this path.
struct ByteTaps {
  int32_t at[3][3];
  float unit;      // g for a sum of 1
  bool keeps_sum;  // false if the sum is less than one step

  ByteTaps(const float* kernel, int size) {
    const Taps<float> taps = load_taps<float>(kernel, size, 1.f);
    double largest = 1e-30, sum = 0;
    for (int i = 0; i < 9; ++i) {
      largest = greater<double>(largest, fabsf(taps.at[i / 3][i % 3]));
      sum += taps.at[i / 3][i % 3];
    }
    double scale = (INT16_MAX - 1) / largest, running = 0;
    keeps_sum = fabs(sum * scale) >= 1;
    if (keeps_sum) scale = static_cast<int>(sum * scale) / sum;
    for (int i = 0, given = 0; i < 9; ++i) {
      running += taps.at[i / 3][i % 3] * scale;
      given += at[i / 3][i % 3] = static_cast<int>(lrint(running)) - given;
    }
    unit = static_cast<float>(1 / (255 * scale));
  }
};

// Rows −1 to 4 of a block as three lines, each with an upper row in its lanes' low halves and the
// next row in their high halves. Like Window, it slides down a tile and is padded with zeros.
class PairWindow {
 public:
  PairWindow(const Plane<float>& plane, const Tiling& tiling)
      : plane_(plane),
        margin_(kLanes * plane.interleave()),
        pitch_(tiling.line_elements() + 2 * margin_),
        memory_(3 * pitch_),
        gathered_(2 * pitch_) {
    for (int i = 0; i < 3; ++i) lines_[i] = &memory_[i * pitch_ + margin_];
  }

  void move_to(const Block& block) {
    int32_t* const last = lines_[2];
    lines_[2] = lines_[0];
    lines_[0] = last;
    const Span span = span_with_halo(block, kLanes, plane_.width());
    const int before = (block.x - span.x) * plane_.interleave();
    const int count = span.pixels * plane_.interleave();
    if (block.starts_tile) {
      for (int32_t* line : lines_) {
        memset(line - margin_, 0, (margin_ - before) * sizeof(int32_t));
        memset(line - before + count, 0, (pitch_ - margin_ + before - count) * sizeof(int32_t));
      }
    }
    for (int i = block.starts_tile ? 0 : 1; i < 3; ++i) {
      const int y = block.y - 1 + 2 * i;
      pair_up(bytes(y, span, &gathered_[0]), bytes(y + 1, span, &gathered_[pitch_]),
              lines_[i] - before, count);
    }
  }

  const int32_t* line(int i) const { return lines_[i]; }
  int tap_stride() const { return plane_.interleave(); }
  Prefetcher<true> next_lines(const Block& block) const {
    return {plane_, block.y + 1 + kBlockRows, block.x};
  }

  auto elements() const {
    return [first = lines_[0], middle = lines_[1], last = lines_[2]](int row, int64_t i) {
      const Ints pairs = load((row == 0 ? first : row == 3 ? last : middle) + i);
      return Lanes<Floats>::to_float(row % 2 ? pairs & 0xffff : pairs >> 16);
    };
  }

 private:
  const uint8_t* bytes(int y, Span span, uint8_t* scratch) const {
    if (y >= 0 && y < plane_.height()) return plane_.bytes(y, span.x, span.pixels, scratch);
    return static_cast<uint8_t*>(memset(scratch, 0, pitch_));
  }

  static void pair_up(const uint8_t* upper, const uint8_t* lower, int32_t* to, int count) {
    const auto run = [=](int64_t i) {
      // Unpacking works within 128-bit lanes, so the groups of four bytes are transposed first.
      const Words order = lane_numbers() % 4 * (kLanes / 4) + lane_numbers() / 4;
      const auto bytes_of = [&](const uint8_t* row) {
        const Floats groups = bit_cast<Floats>(load(row + i));
        return bit_cast<Native>(kLanes > 4 ? permute(groups, order) : groups);
      };
      const Native above = bytes_of(upper), below = bytes_of(lower), zero{};
      const Native pairs[] = {PHYSAUG_X86(unpacklo_epi8)(above, below),
                              PHYSAUG_X86(unpackhi_epi8)(above, below)};
      for (int half = 0; half < 2; ++half) {
        int32_t* at = to + i + 2 * half * kLanes;
        store(at, bit_cast<Ints>(PHYSAUG_X86(unpacklo_epi8)(pairs[half], zero)));
        store(at + kLanes, bit_cast<Ints>(PHYSAUG_X86(unpackhi_epi8)(pairs[half], zero)));
      }
    };
    const auto short_run = [=](int64_t i) {
      store(to + i, load_ints(upper + i) | load_ints(lower + i) << 16);
    };
    const int done = count / (4 * kLanes) * (4 * kLanes);
    for (int64_t i = 0; i < done; i += 4 * kLanes) run(i);
    if (count < kLanes) {
      for (int i = 0; i < count; ++i) to[i] = upper[i] | lower[i] << 16;
    } else {
      for (int i = done; i < count; i += kLanes) short_run(lesser(i, count - kLanes));
    }
  }

  const Plane<float>& plane_;
  int margin_, pitch_;
  Buffer<int32_t> memory_;
  Buffer<uint8_t> gathered_;
  int32_t* lines_[3];
};

// Each pair of output rows meets two lines of the window.
template <bool Vnni>
class ByteFilter {
 public:
  PHYSAUG_INLINE explicit ByteFilter(const ByteTaps& taps) {
    const auto tap = [&](int row, int column) -> uint32_t {
      return row < 0 || row > 2 ? 0 : taps.at[row][column] & 0xffff;
    };
    for (int top = -1; top < 3; ++top) {
      for (int x = 0; x < 3; ++x) pairs_[top + 1][x] = splat(tap(top, x) | tap(top + 1, x) << 16);
    }
  }

  PHYSAUG_INLINE const ByteFilter& over(const PairWindow& window) {
    for (int i = 0; i < 3; ++i) lines_[i] = window.line(i);
    stride_ = window.tap_stride();
    return *this;
  }

  PHYSAUG_INLINE Rows<int32_t> operator()(int64_t i) const {
    Rows<int32_t> sums;
    PHYSAUG_UNROLL
    for (int line = 0; line < 3; ++line) {
      PHYSAUG_UNROLL
      for (int x = 0; x < 3; ++x) {
        Ints elements = load(lines_[line] + i + (x - 1) * stride_);
        keep_in_register(elements);
        PHYSAUG_UNROLL
        for (int r = 0; r < kBlockRows; ++r) {
          const int top = 2 * line - r;  // the row of taps that the lanes' low halves meet
          if (top < -1 || top > 2) continue;
          const Words taps = pairs_[top + 1][x];
          const bool first = top < 1 && x == 0;
          sums.at[r] = first ? dot(elements, taps) : add_dot(sums.at[r], elements, taps);
        }
      }
    }
    return sums;
  }

 private:
  static PHYSAUG_INLINE Ints dot(Ints a, Words b) {
    return bit_cast<Ints>(PHYSAUG_X86(madd_epi16)(bit_cast<Native>(a), bit_cast<Native>(b)));
  }

  static PHYSAUG_INLINE Ints add_dot(Ints sum, Ints a, Words b) {
    // In assembly, so that the one instruction needs no instruction-set level of its own.
    if constexpr (Vnni) asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return Vnni ? sum : sum + dot(a, b);
  }

  Words pairs_[4][3];
  const int32_t* lines_[3] = {};
  int64_t stride_ = 0;
};

}  // namespace
}  // namespace physaug::cpu
#endif
