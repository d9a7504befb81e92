// The waves and the mask over a strip. Each is called with a block's first row, a row of that block
// and an element.
#pragma once

#include "cuda/packet.cuh"
#include "cuda/strips.cuh"
#include "cuda/wave_tables.cuh"

namespace physaug::cuda {

template <class Shape>
class StripMask {
 public:
  PHYSAUG_DEVICE StripMask(const WaveTables& tables, const Strip<Shape>& strip)
      : rows_(tables.row_bell(strip.image)), base_(tables.bases[strip.image]) {
    PHYSAUG_UNROLL
    for (int i = 0; i < Shape::kElements; ++i) {
      columns_[i] = tables.column_bell(strip.image)[strip.pixel(i)];
    }
  }

  PHYSAUG_DEVICE float operator()(int y, int row, int i) const {
    return mask_value(base_, (rows_ + y)[row], columns_[i]);
  }

 private:
  const float* rows_;
  float base_, columns_[Shape::kElements];
};

// One particle without noise, the usual case: two instructions for an element.
template <class Shape>
class SingleWave {
  static constexpr int kSlots = Shape::kInterleave;

 public:
  PHYSAUG_DEVICE SingleWave(const WaveTables& tables, const Strip<Shape>& strip) {
    PHYSAUG_UNROLL
    for (int i = 0; i < Shape::kElements; ++i) {
      if (i < kSlots) rows_[i] = tables.row_waves(strip.image, strip.channel(i));
      columns_[i] = (rows_[i % kSlots] + tables.rows)[strip.pixel(i)];
    }
  }

  PHYSAUG_DEVICE void start_block(int) const {}

  PHYSAUG_DEVICE float operator()(int y, int row, int i) const {
    const WaveTables::Entry entry = (rows_[i % kSlots] + y)[row];
    return wave_value<float>(entry, columns_[i]);
  }

 private:
  const WaveTables::Entry* rows_[kSlots];
  WaveTables::Entry columns_[Shape::kElements];
};

// Any other case. The generator is too long to unroll over the elements, and a loop cannot index
// registers, so the sums pass through the thread's own column of shared memory.
template <class Shape>
struct SummedWaves {
  using Scratch = float[kBlockRows][Shape::kElements][kThreads];

  const WaveTables& tables;
  const Strip<Shape>& strip;
  Scratch& scratch;
  const int64_t* seed;  // null for no noise

  PHYSAUG_DEVICE void start_block(int y) const {
    const uint64_t key = seed ? *seed : 0;
    PHYSAUG_KEEP_LOOP
    for (int i = 0; i < Shape::kElements; ++i) {
      const int channel = strip.channel(i), x = strip.pixel(i);
      const WaveTables::Entry* table = tables.row_waves(strip.image, channel);
      Quad<float> sum{};
      PHYSAUG_KEEP_LOOP
      for (int particle = 0; particle < tables.particles; ++particle) {
        const auto rows = Packet<float, 2 * kBlockRows>::load(&table[y].sin);
        const WaveTables::Entry column = table[tables.rows + x];
        Quad<float> noise{{1.f, 1.f, 1.f, 1.f}};
        if (seed) noise = pixel_noise(noise_bits<float>(key, x, y / kBlockRows, channel, particle));
        PHYSAUG_UNROLL
        for (int r = 0; r < kBlockRows; ++r) {
          sum.at[r] += wave_value<float>({rows[2 * r], rows[2 * r + 1]}, column) * noise.at[r];
        }
        table += int64_t{tables.channels} * tables.length;
      }
      PHYSAUG_UNROLL
      for (int r = 0; r < kBlockRows; ++r) scratch[r][i][threadIdx.x] = sum.at[r];
    }
  }

  PHYSAUG_DEVICE float operator()(int, int row, int i) const {
    return scratch[row][i][threadIdx.x];
  }
};

// Calls `visit` with whichever of the two suits the image.
template <class Shape, class Visit>
PHYSAUG_DEVICE void with_strip_waves(const WaveTables& tables, const Strip<Shape>& strip,
                                     const int64_t* seed, Visit visit) {
  __shared__ typename SummedWaves<Shape>::Scratch scratch;
  if (seed || tables.particles > 1) return visit(SummedWaves<Shape>{tables, strip, scratch, seed});
  visit(SingleWave<Shape>(tables, strip));
}

}  // namespace physaug::cuda
