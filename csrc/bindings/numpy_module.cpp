// The CPU operators on NumPy arrays, for a torch that is older than its stable ABI. The module also
// tells Python what it must agree with: the build, the limits and the records' layout.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "bindings/cpu_backend.h"
#include "bindings/operators.h"

namespace py = pybind11;

namespace physaug {
namespace {

struct NumpyArrays {
  using Tensor = py::array;

  static Array describe(const Tensor& tensor) {
    Array array{const_cast<void*>(tensor.data()),
                dtype_of(tensor.dtype()),
                -1,
                static_cast<int>(tensor.ndim()),
                {},
                {},
                !tensor.writeable()};
    for (int i = 0; i < array.axes(); ++i) {
      array.sizes[i] = tensor.shape(i);
      if (array.dtype == Dtype::kOther || array.sizes[i] == 1) continue;
      if (tensor.strides(i) % tensor.itemsize()) {
        throw std::invalid_argument("an array's strides must be whole elements. Pass a copy.");
      }
      array.strides[i] = tensor.strides(i) / tensor.itemsize();
    }
    return array;
  }

  static Dtype dtype_of(const py::dtype& dtype) {
    if (dtype.byteorder() == '>') return Dtype::kOther;
    switch (dtype.char_()) {
      case 'B':
        return Dtype::kUInt8;
      case 'H':
        return Dtype::kUInt16;
      case 'e':
        return Dtype::kHalf;
      case 'h':  // NumPy has no bfloat16, so its bits travel as int16
        return Dtype::kBFloat16;
      case 'f':
        return Dtype::kFloat;
      case 'd':
        return Dtype::kDouble;
      case 'l':
      case 'q':
        return Dtype::kInt64;
      default:
        return Dtype::kOther;
    }
  }
};

struct WithoutGil {
  py::gil_scoped_release release;

  cpu::Threads threads() const { return {}; }
};

// For each effect that the record has, each field's name, offset and length.
py::dict record_fields(int64_t channels, int64_t particles, int64_t kernel_size, int64_t effects) {
  const RecordLayout layout = layout_of(channels, particles, kernel_size, effects);
  py::dict sections;
  Effects::for_each([&](auto effect, int rank) {
    if (!layout.has(rank)) return;
    py::list fields;
    layout.for_each_field(effect, rank, [&](FieldPlace field) {
      fields.append(py::make_tuple(field.name, field.offset, field.count));
    });
    sections[decltype(effect)::kName] = fields;
  });
  return sections;
}

void add_constants(py::module_& module) {
  using namespace py::literals;
  py::list effects;
  Effects::for_each([&](auto effect, int) { effects.append(py::str(decltype(effect)::kName)); });
  module.attr("EFFECTS") = effects;
  module.attr("DISTRIBUTIONS") =
      py::dict("uniform"_a = Distribution::kUniform, "grid"_a = Distribution::kGrid,
               "log_uniform"_a = Distribution::kLogUniform,
               "exponential"_a = Distribution::kExponential, "coin"_a = Distribution::kCoin);
  module.attr("LIMITS") = py::dict(
      "side"_a = kMaxSide, "channels"_a = kMaxChannels, "particles"_a = kMaxParticles,
      "kernel_size"_a = kMaxKernelSize, "wave_entries"_a = kMaxWaveEntries,
      "cuda_fused_kernel"_a = kMaxCudaFusedKernel, "cuda_fft_kernel"_a = kMaxCudaFftKernel);
  module.attr("BUILD") = PHYSAUG_BUILD_JSON;
}

}  // namespace
}  // namespace physaug

PYBIND11_MODULE(_physaug_numpy, module) {
  using namespace physaug;
  using Ops = Operators<NumpyArrays, CpuBackend<WithoutGil>>;
  module.def("draw", &Ops::draw);
  module.def("physaug", &Ops::physaug);
  module.def("planar_waves", &Ops::planar_waves);
  module.def("random_filter", &Ops::random_filter);
  module.def("atmospheric_blend", &Ops::atmospheric_blend);
  module.def("cpu_level", [] { return cpu::kernels().level; });
  module.def("record_fields", &record_fields);
  add_constants(module);
}
