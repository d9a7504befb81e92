// The row and column tables whose outer products are a batch's waves and masks. They hold all the
// sines and exponentials: H + W of them for each wave, where the image has H·W elements.
#pragma once

#include "cuda/launch.cuh"

namespace physaug::cuda {

// Each table lists the rows and then the columns, both padded so that a strip can overrun.
struct WaveTables {
  struct alignas(8) Entry : Phasor<float> {};

  int channels, particles, rows, length;
  Entry* waves;  // [image, particle, channel, length]
  float* bells;  // [image, length]
  float* bases;  // [image]

  // Without particles there is one wave of zeros, so that kernels need no such case.
  WaveTables(const Batch& out, int particle_count, const Context& context)
      : channels(out.channels),
        particles(greater(particle_count, 1)),
        rows(round_up(out.first.height, kBlockRows)),
        length(rows + round_up(out.first.width + 8, 4)) {
    const int64_t entries = out.count * waves_per_image() * length;
    float* memory = allocate<float>(context, 2 * entries + out.count * (length + 1));
    waves = reinterpret_cast<Entry*>(memory);
    bells = memory + 2 * entries;
    bases = bells + out.count * length;
  }

  PHYSAUG_INLINE int waves_per_image() const { return particles * channels; }
  // A block fills one axis of one wave, or of the mask.
  PHYSAUG_INLINE int blocks_per_image() const { return 2 * (waves_per_image() + 1); }

  PHYSAUG_DEVICE Entry* row_waves(int64_t image, int wave) const {
    return waves + (image * waves_per_image() + wave) * length;
  }
  PHYSAUG_DEVICE float* row_bell(int64_t image) const { return bells + image * length; }
  PHYSAUG_DEVICE float* column_bell(int64_t image) const { return row_bell(image) + rows; }

  // The work of one of an image's blocks. Where `wanted` is false the field is zero.
  template <class Job>
  PHYSAUG_DEVICE void fill(const Job& job, Sizes sizes, int image, int part, const Image& size,
                           bool wanted) const {
    const int wave = part / 2;
    const bool down = part % 2 == 0, is_mask = wave == waves_per_image();
    const int first = down ? 0 : rows, entries = down ? rows : length - rows;
    const Occlusion occlusion = wanted ? job.occlusion(image) : Occlusion{};
    if (is_mask) {
      const Mask mask = occlusion.mask(size.height, size.width);
      if (down && threadIdx.x == 0) bases[image] = mask.base();
      for (int i = threadIdx.x; i < entries; i += kThreads) {
        row_bell(image)[first + i] = down ? mask.row(i) : mask.column(i);
      }
      return;
    }
    AxisWave axis{};
    if (wanted && sizes.particles > 0) {
      axis =
          down ? occlusion.rows(wave, job.weight(image, wave % channels)) : occlusion.columns(wave);
    }
    const double steps = canvas_steps_per_pixel(down ? size.height : size.width);
    for (int i = threadIdx.x; i < entries; i += kThreads) {
      row_waves(image, wave)[first + i] = {axis.at(canvas_point(i, steps))};
    }
  }
};

}  // namespace physaug::cuda
