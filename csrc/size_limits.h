// The largest sizes that the operators take. Python reads them from the NumPy module, so as to
// refuse a call before it allocates anything.
#pragma once

#include <cstdint>

namespace physaug {

// These keep every per-image count within 32 bits.
constexpr int64_t kMaxSide = 1 << 24, kMaxChannels = 1 << 16, kMaxParticles = 1 << 12;
constexpr int64_t kMaxKernelSize = (1 << 13) - 1;

// A small image that is long and thin would otherwise get wave tables of hundreds of gigabytes.
constexpr int64_t kMaxWaveEntries = 1 << 27;

constexpr int kMaxNormalisedChannels = 32;

// The largest kernel that CUDA's passes apply themselves, and that its FFT's tile holds.
constexpr int kMaxCudaFusedKernel = 3, kMaxCudaFftKernel = 49;

}  // namespace physaug
