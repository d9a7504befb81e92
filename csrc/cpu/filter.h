// Direct cross-correlation: 3×3 in registers, and any odd size into a block buffer.
#pragma once

#include "cpu/threads.h"
#include "cpu/window.h"
#include "cpu/writer.h"
#include "math/filter.h"

namespace physaug::cpu {
namespace {

// 18 loads feed 36 multiply-adds. The window's radius must be 1.
template <class Real>
class Filter3 {
 public:
  PHYSAUG_INLINE Filter3(const Window<Real>& window, const Taps<Vector<Real>>& taps)
      : taps_(taps), stride_(window.tap_stride()) {
    for (int i = 0; i < kBlockRows + 2; ++i) lines_[i] = window.line(i);
  }

  PHYSAUG_INLINE Rows<Real> operator()(int64_t i) const {
    Rows<Real> sums{};
    PHYSAUG_UNROLL
    for (int line = 0; line < kBlockRows + 2; ++line) {
      const Real* at = lines_[line] + i;
      Vector<Real> left = load(at - stride_), centre = load(at), right = load(at + stride_);
      keep_in_register(left), keep_in_register(centre), keep_in_register(right);
      PHYSAUG_UNROLL
      for (int r = 0; r < kBlockRows; ++r) {
        if (line < r || line > r + 2) continue;
        sums.at[r] = taps_.add_row(sums.at[r], line - r, left, centre, right);
      }
    }
    return sums;
  }

 private:
  Taps<Vector<Real>> taps_;
  const Real* lines_[kBlockRows + 2];
  int64_t stride_;
};

// A kernel of any odd size from 3. The sums of four rows stay in registers.
template <class Real>
class GeneralFilter {
 public:
  GeneralFilter(const Real* kernel, int size, Real scale) : size_(size), weights_(size * size) {
    for (int i = 0; i < size * size; ++i) weights_[i % size * size + i / size] = kernel[i] * scale;
  }

  template <class Store>
  void operator()(const Window<Real>& window, const Block& block, Store store_rows) const {
    // The small sizes repay loops of a known length.
    if (size_ == 5) return sum<5>(window, block, store_rows);
    if (size_ == 7) return sum<7>(window, block, store_rows);
    sum<0>(window, block, store_rows);
  }

 private:
  template <int KnownSize, class Store>
  void sum(const Window<Real>& window, const Block& block, Store store_rows) const {
    constexpr int kStep = kLanesOf<Real>;
    const int size = KnownSize ? KnownSize : size_, stride = window.tap_stride();
    for (int i = 0; i < block.elements; i += kFilterVectors * kStep) {
      Vector<Real> sums[kBlockRows][kFilterVectors] = {};
      const Real* const* lines = window.lines();
      const Real* weights = weights_.get();
      int64_t at = i - size / 2 * stride;
      for (int column = 0; column < size; ++column, at += stride, weights += size) {
        // Adds one line of the window to the block's rows `first` to `last`.
        const auto add = [&](int64_t line, auto first, auto last) PHYSAUG_INLINE_LAMBDA {
          Vector<Real> elements[kFilterVectors];
          PHYSAUG_UNROLL
          for (int v = 0; v < kFilterVectors; ++v) {
            elements[v] = load(lines[line] + at + v * kStep);
            keep_in_register(elements[v]);
          }
          PHYSAUG_UNROLL
          for (int r = decltype(first)::value; r <= decltype(last)::value; ++r) {
            const Real weight = weights[line - r];
            PHYSAUG_UNROLL
            for (int v = 0; v < kFilterVectors; ++v) sums[r][v] += weight * elements[v];
          }
        };
        add(0, Row<0>{}, Row<0>{});
        add(1, Row<0>{}, Row<1>{});
        add(2, Row<0>{}, Row<2>{});
#pragma GCC unroll 2
        for (int64_t line = 3; line < size; ++line) add(line, Row<0>{}, Row<3>{});
        add(size, Row<1>{}, Row<3>{});
        add(size + 1, Row<2>{}, Row<3>{});
        add(size + 2, Row<3>{}, Row<3>{});
      }
      PHYSAUG_UNROLL
      for (int v = 0; v < kFilterVectors; ++v) {
        store_rows(i + v * kStep, {{sums[0][v], sums[1][v], sums[2][v], sums[3][v]}});
      }
    }
  }

  template <int Index>
  using Row = std::integral_constant<int, Index>;

  int size_;
  Buffer<Real> weights_;  // column by column
};

template <class Real>
void filter_image(const FilterJob& job, int64_t index, Threads threads) {
  const int size = job.kernel_size, interleave = interleave_of(job.out);
  const Real* kernel = static_cast<const Real*>(job.kernels) + index * size * size;
  const Real scale = unit_scale(job.source.dtype);
  const GeneralFilter<Real> general(kernel, size, scale);
  const Taps<Vector<Real>> taps = load_taps<Vector<Real>>(kernel, size, scale);
  for (int channel = 0; channel < job.out.channels; channel += interleave) {
    const Plane<Real> source(job.source, index, channel, interleave);
    const Plane<Real> out(job.out, index, channel, interleave);
    const Tiling tiling(source);
    threads.for_each(tiling.bands(), [&](int64_t band) {
      Window<Real> window(source, tiling, greater(size / 2, 1));
      const BlockWriter<Real> writer(out, tiling);
      tiling.for_each_block(band, [&](const Block& block) {
        window.move_to(block);
        writer.write(block, [&](const BlockStore<Real> store) {
          const auto prefetch_in = window.next_lines(block);
          const auto emit = [&](int64_t i, const Rows<Real>& rows) PHYSAUG_INLINE_LAMBDA {
            prefetch_in(i);
            store(i, rows);
          };
          if (size > 3) return general(window, block, emit);
          const Filter3<Real> small(window, taps);
          for (int64_t i = 0, count = block.elements; i < count; i += kLanesOf<Real>)
            emit(i, small(i));
        });
      });
    });
  }
}

void filter(const FilterJob& job, Threads threads) {
  const int64_t work = job.out.elements() * job.kernel_size / 3;
  threads.for_each_image(job.out.count, work, [&](int64_t index, Threads inner) {
    job.out.dtype == Dtype::kDouble ? filter_image<double>(job, index, inner)
                                    : filter_image<float>(job, index, inner);
  });
}

}  // namespace
}  // namespace physaug::cpu
