// The fused operator. For PhysAug each plane is filtered twice, first for its extremes and then for
// its output: that is cheaper than storing g, and the second pass finds the source in the cache.
#pragma once

#include <optional>

#include "cpu/collate.h"
#include "cpu/shade.h"

namespace physaug::cpu {
namespace {

// A single image is a clip of one frame.
inline Fault physaug_clip(const PhysAugJob& job, int64_t first, Threads threads) {
  const Image image = job.source[first];
  const Phases phases(interleave_of(job.out));
  const int64_t elements = job.frames * job.out.channels * image.height * image.width;
  WaveTables tables(job.occlusion(first), job.layout, image.height, image.width, phases.count);
  const Buffer<Measurement> frames(job.frames);
  return with_illumination(job, first, [&](const auto& source) -> std::optional<Fault> {
    for (int channel = 0; channel < job.out.channels; channel += phases.count) {
      threads.for_each_image(job.frames, elements, [&](int64_t frame, Threads inner) {
        frames[frame] = measure(FusedPlane{job, first + frame, channel, phases}, source, inner);
      });
      const Measurement measured = Measurement::of_all(frames.get(), job.frames);
      if (is_out_of_range(measured.excursion)) return kImageOutOfRange;
      tables.select(job, first, channel);
      bool resolved = true;
      threads.for_each_image(job.frames, elements, [&](int64_t frame, Threads inner) {
        const FusedPlane plane{job, first + frame, channel, phases};
        const Plane<float> out(job.out, plane.index, channel, phases.count);
        const Shading shading(plane, tables, out, measured, source.unit());
        if (!source.resolves(shading.steepest)) {
          return __atomic_store_n(&resolved, false, __ATOMIC_RELAXED);
        }
        inner.for_each(plane.tiling.bands(), [&](int64_t i) { shade_band(shading, source, i); });
      });
      if (!resolved) return std::nullopt;
    }
    return kNoFault;
  });
}

inline Fault process_clip(const PhysAugJob& job, int64_t first, Threads threads) {
  for (int i = 0, size = job.changes(first) ? job.layout.size : 0; i < size; ++i) {
    if (!is_finite(job.record(first)[i])) return kParametersNotFinite;
  }
  const Image image = job.source[first];
  const int interleave = interleave_of(job.out);
  const auto convert =
      with_element_type(job.out.dtype, [](auto out) { return convert_plane<decltype(out)>; });
  const auto without_physaug = job.takes_general_pass(first) ? general_plane : convert;
  for (int64_t index = first; index < first + job.frames; ++index) {
    for (int channel = 0; channel < job.out.channels; channel += interleave) {
      pad_plane(Plane<float>(job.out, index, channel, interleave), image.height, image.width);
      if (job.gets_physaug(first)) continue;
      if (!without_physaug(job, index, channel, threads)) return kImageOutOfRange;
    }
  }
  return job.gets_physaug(first) ? physaug_clip(job, first, threads) : kNoFault;
}

Fault physaug(const PhysAugJob& job, Threads threads) {
  int found = kNoFault;
  const int64_t clips = job.out.count / job.frames;
  threads.for_each_image(clips, job.out.elements(), [&](int64_t clip, Threads inner) {
    const Fault fault = process_clip(job, clip * job.frames, inner);
    if (fault != kNoFault) __atomic_store_n(&found, fault, __ATOMIC_RELAXED);
  });
  return static_cast<Fault>(found);
}

}  // namespace
}  // namespace physaug::cpu
