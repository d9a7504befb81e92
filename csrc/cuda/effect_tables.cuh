// The Rows and Columns of a batch's pointwise effects, and an effect over a block of a strip.
#pragma once

#include "cuda/columns.cuh"

namespace physaug::cuda {

class EffectTables {
  template <class Effect>
  using Row = Members<float, typename Effect::template Row<float>>;
  template <class Effect>
  using Column = Members<float, typename Effect::template Column<float>>;
  // A Row is padded to whole wide loads.
  template <class Effect>
  static constexpr int kRowPitch = (Row<Effect>::kCount + 3) / 4 * 4;

 public:
  // Both axes are padded, so that a strip can overrun.
  EffectTables(const PhysAugJob& job, int interleave, const Context& context)
      : channels_(job.out.channels),
        interleave_(interleave),
        height_(round_up(job.out.first.height, kBlockRows)),
        width_(round_up(job.out.first.width, kElementsFor<uint8_t>)) {
    int64_t size = 0;
    Effects::for_each_pointwise([&](auto effect, int rank) {
      using Effect = decltype(effect);
      const int64_t channels = job.layout.has(rank) ? job.out.count * channels_ : 0;
      rows_[rank] = size;
      columns_[rank] = rows_[rank] + channels * height_ * kRowPitch<Effect>;
      size = columns_[rank] + channels * width_ * Column<Effect>::kCount;
    });
    memory_ = allocate<float>(context, size);
  }

  // A thread fills one row or one column of one channel, for each effect that its image gets.
  PHYSAUG_INLINE int blocks_per_channel() const { return divide_up(height_ + width_, kThreads); }

  PHYSAUG_DEVICE void fill(const PhysAugJob& job, int image, int channel, int at) const {
    Effects::for_each_pointwise([&](auto effect, int rank) {
      using Effect = decltype(effect);
      if (!job.gets(image, rank) || at >= height_ + width_) return;
      const auto scene = job.scene(effect, rank, image, channel);
      if (at < height_) {
        const auto entry = Effect::row(scene, (at + 0.5f) / scene.height);
        PHYSAUG_UNROLL
        for (int k = 0; k < kRowPitch<Effect>; ++k) {
          row<Effect>(rank, image, channel, at)[k] =
              k < Row<Effect>::kCount ? Row<Effect>::get(entry, k) : 0.f;
        }
        return;
      }
      const int x = at - height_, slot = channel % interleave_;
      const auto entry = Effect::column(scene, (x + 0.5f) / scene.width);
      PHYSAUG_UNROLL
      for (int k = 0; k < Column<Effect>::kCount; ++k) {
        line<Effect>(rank, image, channel - slot, k)[x * interleave_ + slot] =
            Column<Effect>::get(entry, k);
      }
    });
  }

  // Changes the four lines from y on.
  template <class Effect, class Shape>
  PHYSAUG_DEVICE void apply(const PhysAugJob& job, int rank, const Strip<Shape>& strip, int y,
                            Line<float, Shape>* lines) const {
    PHYSAUG_UNROLL
    for (int slot = 0; slot < Shape::kInterleave; ++slot) {
      const int channel = strip.channel(slot);
      Quad<typename Effect::template Row<float>> rows;
      PHYSAUG_UNROLL
      for (int r = 0; r < kBlockRows; ++r) {
        const float* entry = row<Effect>(rank, strip.image, channel, y) + r * kRowPitch<Effect>;
        const auto loaded = Packet<float, kRowPitch<Effect>>::load(entry);
        rows.at[r] = Row<Effect>::gather([&](int k) { return loaded[k]; });
      }
      PHYSAUG_UNROLL
      for (int i = slot; i < Shape::kElements; i += Shape::kInterleave) {
        const auto column = Column<Effect>::gather([&](int k) {
          const float* own = line<Effect>(rank, strip.image, strip.first_channel, k);
          return Packet<float, Shape::kElements>::load(own + strip.first_element)[i];
        });
        const Quad<float> values =
            Effect::apply(Quad<float>{{lines[0][i], lines[1][i], lines[2][i], lines[3][i]}}, rows,
                          column, job.place<float>(strip.image, channel, y, strip.pixel(i)));
        PHYSAUG_UNROLL
        for (int r = 0; r < kBlockRows; ++r) lines[r][i] = clip_unit(values.at[r]);
      }
    }
  }

 private:
  template <class Effect>
  PHYSAUG_DEVICE float* row(int rank, int64_t image, int channel, int y) const {
    return memory_ + rows_[rank] +
           ((image * channels_ + channel) * height_ + y) * kRowPitch<Effect>;
  }

  // Member k of a plane's Columns, which lie as its elements do.
  template <class Effect>
  PHYSAUG_DEVICE float* line(int rank, int64_t image, int first_channel, int k) const {
    const int64_t lines = (image * channels_ + first_channel) * Column<Effect>::kCount;
    return memory_ + columns_[rank] + (lines + k * interleave_) * width_;
  }

  int channels_, interleave_, height_, width_;
  float* memory_;
  int64_t rows_[Effects::kCount] = {}, columns_[Effects::kCount] = {};
};

}  // namespace physaug::cuda
