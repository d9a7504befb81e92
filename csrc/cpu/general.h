// The general pass, for images that get a pointwise effect. Each effect whose flag is set runs over
// a block while that is in the L1 cache, and the last one normalises, casts and writes it. So an
// effect has one loop, with all the registers, whichever others there are.
#pragma once

#include <memory>

#include "cpu/effect_tables.h"
#include "cpu/threads.h"
#include "cpu/writer.h"

namespace physaug::cpu {
namespace {

// One effect over one band of a plane.
class Stage {
 public:
  virtual ~Stage() = default;

  // `values` times `scale` lie in 0..1. All but the last stage leave theirs with the writer.
  virtual void run(const Block& block, Lines<float> values, float scale,
                   const BlockWriter<float>& writer, bool is_last) const = 0;
};

template <class Effect>
class EffectStage final : public Stage {
  using Row = typename Effect::template Row<Floats>;
  using Column = typename Effect::template Column<Floats>;

 public:
  EffectStage(const FusedPlane& plane, int rank, int64_t band)
      : plane_(plane),
        rank_(rank),
        top_(band * kBandRows),
        rows_(plane.phases, kBandRows * plane.phases.count),
        columns_(plane.phases, plane.tiling.line_elements()) {
    const int height = plane.source.height();
    rows_.fill(top_, lesser(kBandRows, height - top_), height,
               [&](int c, Floats y) { return Effect::row(scene(c), y); });
  }

  void run(const Block& block, Lines<float> values, float scale, const BlockWriter<float>& writer,
           bool is_last) const override {
    if (block.starts_tile) {
      columns_.fill(block.x, block.pixels, plane_.source.width(),
                    [&](int c, Floats x) { return Effect::column(scene(c), x); });
    }
    const auto fill = [&](const auto store) PHYSAUG_INLINE_LAMBDA {
      for (int phase = 0; phase < plane_.phases.count; ++phase) {
        run_phase(block, phase, values, scale, store, is_last);
      }
    };
    if (plane_.job.out.dtype == Dtype::kUInt8) return writer.write<true>(block, fill, !is_last);
    writer.write(block, fill, !is_last);
  }

 private:
  auto scene(int c) const {
    return plane_.job.scene(Effect{}, rank_, plane_.index, plane_.first_channel + c);
  }

  template <class Store>
  PHYSAUG_INLINE void run_phase(const Block& block, int phase, Lines<float> values, float scale,
                                const Store store, bool is_last) const {
    const Phases& phases = plane_.phases;
    const auto output = [&](float Affine::* part) {
      return phases.per_channel(phase, [&](int c) {
        return (is_last ? plane_.job.output(plane_.first_channel + c) : Affine{}).*part;
      });
    };
    const Floats out_scale = output(&Affine::scale), out_shift = output(&Affine::shift);
    Quad<Row> rows;
    PHYSAUG_UNROLL
    for (int r = 0; r < kBlockRows; ++r) {
      const int row = block.y - top_ + r;
      rows.at[r] = rows_.reader().in_all(row * phases.count, phases.channel[phase]);
    }
    Place<Floats> place =
        plane_.job.place<Floats>(plane_.index, phases.channel[phase] + plane_.first_channel,
                                 block.y, phases.pixel[phase] + block.x);
    const auto columns = columns_.reader();
    const int64_t count = block.elements, step = phases.count * kLanes;
    for (int64_t i = phase * kLanes; i < count; i += step, place.column += kLanes) {
      Quad<Floats> quad;
      PHYSAUG_UNROLL
      for (int r = 0; r < kBlockRows; ++r) quad.at[r] = load(values[r] + i) * scale;
      quad = Effect::apply(quad, rows, columns.along(i), place);
      Rows<float> result;
      PHYSAUG_UNROLL
      for (int r = 0; r < kBlockRows; ++r) {
        result.at[r] = clip_unit(quad.at[r]) * out_scale + out_shift;
      }
      store(i, result);
    }
  }

  const FusedPlane& plane_;
  int rank_, top_;
  EffectTable<Row> rows_;
  EffectTable<Column> columns_;
};

// All of an image's pointwise effects, over one band of a plane.
class GeneralPass {
 public:
  GeneralPass(const FusedPlane& plane, [[maybe_unused]] int64_t band)
      : out_(plane.job.out, plane.index, plane.first_channel, plane.phases.count),
        writer_(out_, plane.tiling) {
    Effects::for_each_pointwise([&](auto effect, int rank) {
      if (!plane.job.gets(plane.index, rank)) return;
      stages_[count_++] = std::make_unique<EffectStage<decltype(effect)>>(plane, rank, band);
    });
  }

  // `values` times `scale` lie in 0..1.
  void operator()(const Block& block, Lines<float> values, float scale) const {
    for (int i = 0; i < count_; ++i, values = writer_.held(), scale = 1.f) {
      stages_[i]->run(block, values, scale, writer_, i == count_ - 1);
    }
  }

 private:
  Plane<float> out_;
  BlockWriter<float> writer_;
  std::unique_ptr<Stage> stages_[Effects::kCount];
  int count_ = 0;
};

// Takes off a float image's overshoot. Returns false if it holds a value out of range.
inline bool clip_block(const Block& block, Lines<float> values) {
  Words farthest{};
  for (int r = 0; r < block.rows; ++r) {
    for (int i = 0; i < block.elements; i += kLanes) {  // the padding is zero, which is in range
      const Floats value = load(values[r] + i);
      farthest = greater(farthest, excursion(value));
      store(values[r] + i, clip_unit(value));
    }
  }
  uint32_t largest = 0;
  for (int lane = 0; lane < kLanes; ++lane) largest = greater(largest, farthest[lane]);
  return !is_out_of_range(largest);
}

// For a plane that does not get PhysAug. Returns false if it holds a value out of range.
inline bool general_plane(const PhysAugJob& job, int64_t index, int first_channel,
                          Threads threads) {
  const Phases phases(interleave_of(job.out));
  const FusedPlane plane{job, index, first_channel, phases};
  const Dtype dtype = plane.source.dtype();
  bool in_range = true;
  threads.for_each(plane.tiling.bands(), [&](int64_t band) {
    const GeneralPass general(plane, band);
    const BlockBuffer<float> source(plane.tiling);
    plane.tiling.for_each_block(band, [&](const Block& block) {
      source.read(plane.source, block);
      const Prefetcher<> prefetch(plane.source, block.y + kBlockRows, block.x);
      for (int i = 0; i < block.elements; i += kLanes) prefetch(i);
      if (!is_integer(dtype) && !clip_block(block, source.lines())) {
        __atomic_store_n(&in_range, false, __ATOMIC_RELAXED);
      }
      general(block, source.lines(), unit_scale(dtype));
    });
  });
  return in_range;
}

}  // namespace
}  // namespace physaug::cpu
