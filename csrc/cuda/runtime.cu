// The traffic between host and device, none of which makes either wait.
#include <atomic>

#include "cuda/launch.cuh"

namespace physaug::cuda {
namespace {

std::atomic<int*> flags_once_allocated{nullptr};

int* allocate_flags() {
  // The first call may come during a graph capture, which otherwise forbids allocating.
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  check(cudaThreadExchangeStreamCaptureMode(&mode));
  void* flags = nullptr;
  const cudaError_t status =
      cudaHostAlloc(&flags, kFaultKinds * sizeof(int), cudaHostAllocPortable | cudaHostAllocMapped);
  check(cudaThreadExchangeStreamCaptureMode(&mode));
  check(status);
  memset(flags, 0, kFaultKinds * sizeof(int));
  return flags_once_allocated = static_cast<int*>(flags);
}

// Lists travel as kernel arguments: unlike a copy from the host, a graph keeps them by value.
// Drivers before r530 take at most 4 KB of those.
struct Parcel {
  static constexpr int kCapacity = 100;

  Image images[kCapacity];
};

__global__ void upload_kernel(PHYSAUG_ARGUMENT Parcel parcel, int count, Image* to) {
  for (int i = threadIdx.x; i < count; i += kThreads) to[i] = parcel.images[i];
}

}  // namespace

int use_device(int device) {
  int multiprocessors = 0;
  check(cudaSetDevice(device));
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device));
  return multiprocessors;
}

bool is_capturing(const Context& context) {
  cudaStreamCaptureStatus status;
  check(cudaStreamIsCapturing(static_cast<cudaStream_t>(context.stream), &status));
  return status != cudaStreamCaptureStatusNone;
}

int* fault_flags() {
  static int* const flags = allocate_flags();
  return flags;
}

Fault take_fault() {
  int* flags = flags_once_allocated;
  int found = kNoFault;
  for (int fault = kNoFault + 1; flags && fault < kFaultKinds; ++fault) {
    if (__atomic_exchange_n(flags + fault, 0, __ATOMIC_RELAXED)) found = fault;
  }
  return static_cast<Fault>(found);
}

const Image* upload(const Image* list, int64_t count, const Context& context) {
  Image* to = allocate<Image>(context, count);
  for (int64_t first = 0; first < count; first += Parcel::kCapacity) {
    const int size = static_cast<int>(lesser<int64_t>(Parcel::kCapacity, count - first));
    Parcel parcel{};
    memcpy(parcel.images, list + first, size * sizeof(Image));
    launch(upload_kernel, 1, context, parcel, size, to + first);
  }
  return to;
}

}  // namespace physaug::cuda
