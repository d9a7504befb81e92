// The fused operator. Plain PhysAug takes three launches for any batch (and more for a list's
// addresses, or for clips):
//
//   prepare  fills the wave tables and resets the findings     physaug.cu
//   measure  filters, and keeps only each channel's extremes   measure.cu
//   merge    for clips only: joins their frames' extremes      physaug.cu
//   shade    filters again, and writes the finished values    shade.cu
//   general  takes over the images that get any other effect   general.cu
//
// From Hopper on, measure runs beside prepare, and waits for it only to send its findings.
// Filtering twice costs two reads and a write of each element. Storing g would add eight bytes.
#pragma once

#include "cuda/wave_tables.cuh"

namespace physaug::cuda {

// What shade needs to know of a whole image. Magnitudes order as their bits do, so integer atomics
// gather the extremes, and in any order to the same result. The low is inverted, so both are
// maxima.
struct Findings {
  uint32_t* words;  // for each image its Fault, its pass, and each channel's low and high
  int channels;

  Findings(const Batch& out, const Context& context)
      : words(allocate<uint32_t>(context, out.count * (2 * out.channels + 2))),
        channels(out.channels) {}

  PHYSAUG_INLINE int words_per_image() const { return 2 * channels + 2; }

  PHYSAUG_DEVICE uint32_t* fault(int64_t image) const { return words + image * words_per_image(); }
  // Kept here so that the folded pass's code, and with it its tuning, depends on no effect.
  PHYSAUG_DEVICE uint32_t* takes_general_pass(int image) const { return fault(image) + 1; }
  PHYSAUG_DEVICE uint32_t* pair(int image, int channel) const {
    return fault(image) + 2 + 2 * channel;
  }

  PHYSAUG_DEVICE Extremes extremes(int image, int channel) const {
    return {bit_cast<float>(~pair(image, channel)[0]), bit_cast<float>(pair(image, channel)[1])};
  }
};

// `source` is the job's, with its list still on the host.
void measure(const PhysAugJob& job, const Batch& source, const Findings& findings,
             const Context& context);
void shade(const PhysAugJob& job, const Batch& source, const WaveTables& tables,
           const Findings& findings, const Context& context);
void general(const PhysAugJob& job, const Batch& source, const WaveTables& tables,
             const Findings& findings, const Context& context);

}  // namespace physaug::cuda
