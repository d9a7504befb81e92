// What the folded pass and the general pass share: the padding, and PhysAug's result for a strip.
#pragma once

#include "cuda/illumination.cuh"
#include "cuda/physaug.cuh"
#include "cuda/strip_waves.cuh"

namespace physaug::cuda {

// The part of a strip that the source covers. The rest is padding.
struct Coverage {
  int elements, bottom;

  template <class Shape>
  PHYSAUG_DEVICE Coverage(const PhysAugJob& job, const Strip<Shape>& strip) {
    const Image source = job.source[strip.image];
    elements = strip.elements_left(source);
    bottom = elements > 0 ? lesser(strip.bottom, source.height) : 0;
  }
};

// The rows that hold nothing but padding.
template <class Out, class Shape>
PHYSAUG_DEVICE void pad(const Columns<Out, Shape>& out, const Strip<Shape>& strip,
                        Coverage covered) {
  PHYSAUG_KEEP_LOOP
  for (int y = greater(strip.top, covered.bottom); y < strip.bottom; ++y) {
    out.write(y, Line<float, Shape>{});
  }
}

PHYSAUG_DEVICE const int64_t* noise_seed(const PhysAugJob& job, int image) {
  return PhysAug::has_noise(job.record(image)) ? job.seeds + image : nullptr;
}

template <class Shape>
class StripTones {
 public:
  // Results are on the scale `output(channel)`.
  template <class Output>
  PHYSAUG_DEVICE StripTones(const PhysAugJob& job, const Findings& findings,
                            const Strip<Shape>& strip, Output output) {
    const float* record = job.record(strip.image);
    signs_ = sign_mask(record);
    PHYSAUG_UNROLL
    for (int slot = 0; slot < Shape::kInterleave; ++slot) {
      const int channel = strip.channel(slot);
      tones_[slot] = make_tone(record, findings.extremes(strip.image, channel), 1.f,
                               job.source.dtype, output(channel));
    }
  }

  // Calls `emit(r, line)` for each row of the block at y.
  template <class Filter, class Waves, class Emit>
  PHYSAUG_DEVICE void shade(Filter& filter, const Waves& waves, const StripMask<Shape>& mask, int y,
                            Emit emit) const {
    filter.expect(y + kBlockRows);
    waves.start_block(y);
    PHYSAUG_UNROLL
    for (int r = 0; r < kBlockRows; ++r) {
      const int step = r % Filter::kStep;
      if (step == 0) filter.move_to(y + r);
      Line<float, Shape> line;
      PHYSAUG_UNROLL
      for (int i = 0; i < Shape::kElements; ++i) {
        const Tone<float>& tone = tones_[i % Shape::kInterleave];
        const float base = tone.base(filter.element(step, i));
        line[i] = tone(filter.filtered(step, i), signs_, base, waves(y, r, i), mask(y, r, i));
      }
      emit(r, line);
    }
  }

 private:
  uint32_t signs_;
  Tone<float> tones_[Shape::kInterleave];
};

}  // namespace physaug::cuda
