// Turns an operator's arguments into a job, or throws std::invalid_argument. Shared by all devices.
#pragma once

#include <optional>
#include <vector>

#include "bindings/array.h"
#include "jobs.h"

namespace physaug {

using OptionalArray = std::optional<Array>;

RecordLayout layout_of(int64_t channels, int64_t particles, int64_t kernel_size, int64_t effects);

// The job points into `rules`.
DrawJob draw_job(const Array& records, const Array& seeds, const std::vector<double>& recipe,
                 const RecordLayout& layout, std::vector<Rule>& rules);

// `images` is one [N, C, H, W] batch or N [C, H, W] images. The job points into `list`.
PhysAugJob physaug_job(const Array& out, const std::vector<Array>& images,
                       const OptionalArray& records, const OptionalArray& seeds,
                       const OptionalArray& filtered, int64_t particles, int64_t kernel_size,
                       const std::vector<double>& mean, const std::vector<double>& deviation,
                       int64_t frames, int64_t effects, std::vector<Image>& list);

WavesJob waves_job(const Array& out, const Array& frequency, const Array& angle,
                   const Array& strength, const OptionalArray& center, const OptionalArray& depth,
                   const OptionalArray& seeds);

FilterJob filter_job(const Array& out, const Array& images, const Array& kernels, bool fft);

BlendJob blend_job(const Array& out, const Array& images, const Array& transmission,
                   const Array& airlight);

// Throws unless `fault` is kNoFault. A `deferred` fault was met by an earlier CUDA call.
void raise_fault(Fault fault, bool deferred);

}  // namespace physaug
