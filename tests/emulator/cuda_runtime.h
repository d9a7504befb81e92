// Stands in for CUDA's header, so that g++ compiles the real kernels and launchers for the CPU.
// It has only what they use. This is a test rig, and never a back end.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <set>

#define __global__
#define __device__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)
#define __shared__ static  // blocks run one after the other

struct dim3 {
  unsigned x, y, z;
};

inline dim3 threadIdx, blockIdx, gridDim;

namespace emulator {

inline std::set<uintptr_t> launched;  // the address of every kernel that has run

// Runs `kernel` in a fiber for each thread of each block.
void run_grid(dim3 blocks, dim3 threads, const std::function<void()>& kernel);

bool barrier(bool vote);
uint32_t exchange_in_warp(uint32_t value, int lane_mask);

template <class Choose>
uint32_t update_atomically(uint32_t* word, Choose choose) {
  uint32_t old = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(word, &old, choose(old), true, __ATOMIC_RELAXED,
                                      __ATOMIC_RELAXED)) {
  }
  return old;
}

}  // namespace emulator

inline void __syncthreads() { emulator::barrier(false); }
inline int __syncthreads_or(int vote) { return emulator::barrier(vote); }

inline uint32_t __shfl_xor_sync(unsigned lanes, uint32_t value, int lane_mask) {
  if (lanes != ~0u) abort();  // only whole warps are modelled
  return emulator::exchange_in_warp(value, lane_mask);
}

inline uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selector) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

inline uint32_t __funnelshift_l(uint32_t low, uint32_t high, uint32_t bits) {
  return (uint64_t{high} << 32 | low) << bits % 32 >> 32;
}

inline uint32_t atomicMax(uint32_t* word, uint32_t value) {
  return emulator::update_atomically(word, [=](uint32_t old) { return old > value ? old : value; });
}

enum cudaError_t { cudaSuccess, cudaErrorNoKernelImageForDevice, cudaErrorInsufficientDriver };
enum cudaStreamCaptureMode { cudaStreamCaptureModeRelaxed };
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone };
enum { cudaHostAllocPortable = 1, cudaHostAllocMapped = 2 };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount };
using cudaStream_t = void*;

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  cudaStream_t stream;
};

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
  static_assert((sizeof(Parameters) + ...) <= 4096, "the limit of drivers before r530");
  emulator::launched.insert(reinterpret_cast<uintptr_t>(kernel));
  emulator::run_grid(config->gridDim, config->blockDim, [&] { kernel(arguments...); });
  return cudaSuccess;
}

inline const char* cudaGetErrorString(cudaError_t) { return "an emulated error"; }
inline cudaError_t cudaSetDevice(int) { return cudaSuccess; }
inline cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode*) {
  return cudaSuccess;
}

inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr, int) {
  *value = atoi(getenv("MULTIPROCESSORS"));
  return cudaSuccess;
}

inline cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
  *status = cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

inline cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned) {
  *memory = malloc(bytes);
  return cudaSuccess;
}
