// The waves, their noise and their mask over a block, and the planar_waves operator.
#pragma once

#include "cpu/threads.h"
#include "cpu/wave_tables.h"
#include "cpu/writer.h"

namespace physaug::cpu {
namespace {

// One particle's wave over one phase of a block.
class WaveRows {
 public:
  PHYSAUG_INLINE WaveRows(const WaveTables& tables, int particle, const Block& block,
                          Words channels)
      : columns_(tables.column(particle, block.x)) {
    PHYSAUG_UNROLL
    for (int r = 0; r < kBlockRows; ++r) {
      const Phasor<float*> row = tables.row(particle, block.y + r);
      rows_[r] = {permute(load(row.sin), channels), permute(load(row.cos), channels)};
    }
  }

  PHYSAUG_INLINE Rows<float> operator()(int64_t i) const {
    const Phasor<Floats> column{load(columns_.sin + i), load(columns_.cos + i)};
    Rows<float> waves;
    PHYSAUG_UNROLL
    for (int r = 0; r < kBlockRows; ++r) waves.at[r] = wave_value(rows_[r], column);
    return waves;
  }

 private:
  Phasor<float*> columns_;
  Phasor<Floats> rows_[kBlockRows];
};

class MaskRows {
 public:
  PHYSAUG_INLINE MaskRows(const WaveTables& tables, const Block& block)
      : base_(splat(tables.mask_base())), columns_(tables.column_bell(block.x)) {
    PHYSAUG_UNROLL
    for (int r = 0; r < kBlockRows; ++r) rows_[r] = splat(tables.row_bell(block.y + r));
  }

  PHYSAUG_INLINE Rows<float> operator()(int64_t i) const {
    const Floats column = load(columns_ + i);
    Rows<float> mask;
    PHYSAUG_UNROLL
    for (int r = 0; r < kBlockRows; ++r) mask.at[r] = mask_value(base_, rows_[r], column);
    return mask;
  }

 private:
  Floats base_, rows_[kBlockRows];
  const float* columns_;
};

// Philox and Box–Muller are long chains of dependent steps. Each has a short loop of its own, so
// that the processor overlaps several vectors of it.
inline void draw_noise(const WaveTables& tables, const Phases& phases, const Block& block,
                       int particle, Lines<float> out) {
  const uint64_t seed = tables.seed();
  const int64_t elements = block.elements, step = phases.count * kLanes;
  for (int phase = 0; phase < phases.count; ++phase) {
    const Words channel = phases.channel[phase] + tables.first_channel();
    Words column = phases.pixel[phase] + block.x;
    for (int64_t i = phase * kLanes; i < elements; i += step, column += kLanes) {
      const auto bits = noise_bits<Floats>(seed, column, block.y / kBlockRows, channel, particle);
      out.set(i, bit_cast<Rows<float>>(bits));
    }
  }
  for (int row = 0; row < kBlockRows; row += 2) {
    float *upper = out[row], *lower = out[row + 1];
    for (int64_t i = 0; i < elements; i += kLanes) {
      store(upper + i, normal_radius<Floats>(bit_cast<Words>(load(upper + i))));
    }
    for (int64_t i = 0; i < elements; i += kLanes) {
      const Phasor<Floats> pair = normal_pair_of(load(upper + i), bit_cast<Words>(load(lower + i)));
      store(upper + i, pair.cos);
      store(lower + i, pair.sin);
    }
  }
}

// The sum over all particles, before the mask.
class BlockWaves {
 public:
  BlockWaves(const WaveTables& tables, const Phases& phases, const Tiling& tiling)
      : tables_(tables),
        phases_(phases),
        single_(tables.particles() == 1 && !tables.noise()),
        sum_(tiling, !single_),
        noise_(tiling, tables.noise()) {}

  // Calls `visit(waves_of)`, where `waves_of(phase)` gives a source of rows. One particle without
  // noise is worked out as it is read; anything else is summed into a buffer first.
  template <class Visit>
  PHYSAUG_INLINE void operator()(const Block& block, Visit visit) const {
    if (single_) {
      return visit([&](int phase) { return WaveRows(tables_, 0, block, phases_.channel[phase]); });
    }
    visit([lines = sum(block)](int) { return lines; });
  }

 private:
  Lines<float> sum(const Block& block) const {
    const Lines<float> sum = sum_.lines(), noise = noise_.lines();
    const bool noisy = tables_.noise();
    const int elements = block.elements, step = phases_.count * kLanes;
    if (tables_.particles() == 0) memset(sum[0], 0, kBlockRows * sum.pitch * sizeof(float));
    for (int particle = 0; particle < tables_.particles(); ++particle) {
      if (noisy) draw_noise(tables_, phases_, block, particle, noise);
      for (int phase = 0; phase < phases_.count; ++phase) {
        const WaveRows wave(tables_, particle, block, phases_.channel[phase]);
        for (int i = phase * kLanes; i < elements; i += step) {
          Rows<float> value = wave(i);
          PHYSAUG_UNROLL
          for (int r = 0; r < kBlockRows; ++r) {
            if (noisy) value.at[r] *= load(noise[r] + i);
            if (particle > 0) value.at[r] += load(sum[r] + i);
          }
          sum.set(i, value);
        }
      }
    }
    return sum;
  }

  const WaveTables& tables_;
  const Phases& phases_;
  bool single_;
  BlockBuffer<float> sum_, noise_;
};

template <class WavesOf>
void write_waves(const WaveTables& tables, const Block& block, WavesOf waves_of,
                 const BlockWriter<float>& writer) {
  writer.write(block, [&](const BlockStore<float> store) PHYSAUG_INLINE_LAMBDA {
    const auto wave_rows = waves_of(0);
    const MaskRows mask_rows(tables, block);
    for (int64_t i = 0, count = block.elements; i < count; i += kLanes) {
      Rows<float> waves = wave_rows(i);
      const Rows<float> mask = mask_rows(i);
      PHYSAUG_UNROLL
      for (int r = 0; r < kBlockRows; ++r) waves.at[r] *= mask.at[r];
      store(i, waves);
    }
  });
}

void waves_of_image(const WavesJob& job, int64_t index, Threads threads) {
  const int height = job.out.first.height, width = job.out.first.width;
  WaveTables tables(job.occlusion(index), job.sizes, height, width, 1);
  const Phases phases(1);
  for (int channel = 0; channel < job.out.channels; ++channel) {
    tables.select(job, index, channel);
    const Plane<float> out(job.out, index, channel, 1);
    const Tiling tiling(out);
    threads.for_each(tiling.bands(), [&](int64_t band) {
      const BlockWaves waves(tables, phases, tiling);
      const BlockWriter<float> writer(out, tiling);
      tiling.for_each_block(band, [&](const Block& block) {
        waves(block, [&](auto waves_of) { write_waves(tables, block, waves_of, writer); });
      });
    });
  }
}

void waves(const WavesJob& job, Threads threads) {
  threads.for_each_image(job.out.count, job.out.elements(),
                         [&](int64_t index, Threads inner) { waves_of_image(job, index, inner); });
}

}  // namespace
}  // namespace physaug::cpu
