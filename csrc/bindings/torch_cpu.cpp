// The operators' schemas and their CPU implementations.
#include <torch/csrc/stable/ops.h>

#include "bindings/cpu_backend.h"
#include "bindings/torch_tensors.h"

namespace physaug {
namespace {

struct TorchThreads {
  cpu::Threads threads() const { return {static_cast<int>(torch::stable::get_num_threads())}; }
};

}  // namespace
}  // namespace physaug

STABLE_TORCH_LIBRARY(physaug_cuda, library) {
  library.def(
      "draw(Tensor(a!) records, Tensor seeds, float[] recipe, int channels, int particles, "
      "int kernel_size, int effects) -> ()");
  library.def(
      "physaug(Tensor(a!) out, Tensor[] images, Tensor? records, Tensor? seeds, Tensor? filtered, "
      "int particles, int kernel_size, float[] mean, float[] std, int frames, int effects) "
      "-> ()");
  library.def(
      "planar_waves(Tensor(a!) out, Tensor frequency, Tensor angle, Tensor strength, "
      "Tensor? center, Tensor? depth, Tensor? seeds) -> ()");
  library.def("random_filter(Tensor(a!) out, Tensor images, Tensor kernels, bool fft) -> ()");
  library.def(
      "atmospheric_blend(Tensor(a!) out, Tensor images, Tensor transmission, Tensor airlight) "
      "-> ()");
}

STABLE_TORCH_LIBRARY_IMPL(physaug_cuda, CPU, library) {
  physaug::implement_operators<physaug::CpuBackend<physaug::TorchThreads>>(library);
}
