// The row and column tables whose outer products are a plane's waves and mask.
#pragma once

#include "cpu/plane.h"

namespace physaug::cpu {
namespace {

// What all channels share along one axis. Tables run on to a whole number of vectors.
struct Axis {
  int length;
  Buffer<uint32_t> node;
  Buffer<float> weight, bell;

  template <class Bell>
  Axis(int pixels, Bell bell_at)
      : length(round_up(pixels, kLanes)), node(length), weight(length), bell(length) {
    const double steps = canvas_steps_per_pixel(pixels);
    for (int i = 0; i < length; ++i) {
      const CanvasPoint<float> point = canvas_point(i, steps);
      node[i] = point.node;
      weight[i] = point.weight;
    }
    for (int i = 0; i < length; ++i) bell[i] = bell_at(i);
  }

  // Writes every `stride`th entry of two tables.
  void fill(AxisWave wave, float* sin, float* cos, int stride) const {
    for (int64_t i = 0; i < length; i += kLanes) {
      const Phasor<Floats> value = wave.at<Floats>({load(&node[i]), load(&weight[i])});
      scatter_lanes(value.sin, sin + i * stride, stride);
      scatter_lanes(value.cos, cos + i * stride, stride);
    }
  }

  static PHYSAUG_INLINE void scatter_lanes(Floats values, float* to, int stride) {
    if (stride == 1) return store(to, values);
    for (int lane = 0; lane < kLanes; ++lane) to[lane * stride] = values[lane];
  }
};

// Entries are interleaved as the plane's elements are: [position, channel].
class WaveTables {
 public:
  WaveTables(const Occlusion& occlusion, Sizes sizes, int height, int width, int interleave)
      : occlusion_(occlusion),
        sizes_(sizes),
        interleave_(interleave),
        mask_(occlusion.mask(height, width)),
        rows_(height, [this](int y) { return mask_.row(y); }),
        columns_(width, [this](int x) { return mask_.column(x); }),
        row_size_(int64_t{rows_.length} * interleave),
        column_size_(int64_t{columns_.length} * interleave),
        row_waves_(2 * sizes.particles * row_size_ + kLanes),  // a row is loaded as a whole vector
        column_waves_(2 * sizes.particles * column_size_),
        column_bell_(column_size_) {
    for (int c = 0; c < interleave; ++c) {
      for (int64_t x = 0; x < columns_.length; ++x) {
        column_bell_[x * interleave + c] = columns_.bell[x];
      }
    }
  }

  // Fills the tables for the plane that starts at `first_channel`.
  template <class Job>
  void select(const Job& job, int64_t index, int first_channel) {
    first_channel_ = first_channel;
    for (int p = 0; p < sizes_.particles; ++p) {
      for (int c = 0; c < interleave_; ++c) {
        const int wave = p * sizes_.channels + first_channel + c;
        rows_.fill(occlusion_.rows(wave, job.weight(index, first_channel + c)), row(p, 0).sin + c,
                   row(p, 0).cos + c, interleave_);
        columns_.fill(occlusion_.columns(wave), column(p, 0).sin + c, column(p, 0).cos + c,
                      interleave_);
      }
    }
  }

  Phasor<float*> row(int particle, int64_t y) const {
    float* sin = &row_waves_[2 * particle * row_size_ + y * interleave_];
    return {sin, sin + row_size_};
  }

  Phasor<float*> column(int particle, int64_t x) const {
    float* sin = &column_waves_[2 * particle * column_size_ + x * interleave_];
    return {sin, sin + column_size_};
  }

  float mask_base() const { return mask_.base(); }
  float row_bell(int y) const { return rows_.bell[y]; }
  const float* column_bell(int64_t x) const { return &column_bell_[x * interleave_]; }

  int particles() const { return sizes_.particles; }
  int first_channel() const { return first_channel_; }
  bool noise() const { return occlusion_.noise; }
  uint64_t seed() const { return occlusion_.seed; }

 private:
  Occlusion occlusion_;
  Sizes sizes_;
  int interleave_, first_channel_ = 0;
  Mask mask_;
  Axis rows_, columns_;
  int64_t row_size_, column_size_;
  Buffer<float> row_waves_, column_waves_, column_bell_;
};

}  // namespace
}  // namespace physaug::cpu
