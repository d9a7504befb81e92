// The operators, written once for any tensor type and back end. Each fills an output that Python
// allocated, so that torch and NumPy share one set of shape and layout rules.
//
// Tensors supplies `Tensor` and `describe`; Backend supplies `run(job, device)`.
#pragma once

#include "bindings/checks.h"

namespace physaug {

template <class Tensors, class Backend>
struct Operators {
  using Tensor = typename Tensors::Tensor;
  using Optional = std::optional<Tensor>;
  using Numbers = std::vector<double>;

  static void draw(Tensor records, Tensor seeds, Numbers recipe, int64_t channels,
                   int64_t particles, int64_t kernel_size, int64_t effects) {
    const Array out = array(records);
    const RecordLayout layout = layout_of(channels, particles, kernel_size, effects);
    std::vector<Rule> rules;
    run(out, draw_job(out, array(seeds), recipe, layout, rules));
  }

  static void physaug(Tensor result, std::vector<Tensor> images, Optional records, Optional seeds,
                      Optional filtered, int64_t particles, int64_t kernel_size, Numbers mean,
                      Numbers deviation, int64_t frames, int64_t effects) {
    Array out = array(result);
    std::vector<Array> sources;
    for (const Tensor& image : images) sources.push_back(array(image));
    if (out.rank == 3 && sources.size() == 1) {  // spares Python two views for a single image
      out = out.with_four_axes();
      sources[0] = sources[0].with_four_axes();
    }
    std::vector<Image> list;
    run(out, physaug_job(out, sources, array(records), array(seeds), array(filtered), particles,
                         kernel_size, mean, deviation, frames, effects, list));
  }

  static void planar_waves(Tensor result, Tensor frequency, Tensor angle, Tensor strength,
                           Optional center, Optional depth, Optional seeds) {
    const Array out = array(result);
    run(out, waves_job(out, array(frequency), array(angle), array(strength), array(center),
                       array(depth), array(seeds)));
  }

  static void random_filter(Tensor result, Tensor images, Tensor kernels, bool fft) {
    const Array out = array(result);
    run(out, filter_job(out, array(images), array(kernels), fft));
  }

  static void atmospheric_blend(Tensor result, Tensor images, Tensor transmission,
                                Tensor airlight) {
    const Array out = array(result).with_four_axes();
    run(out, blend_job(out, array(images).with_four_axes(), array(transmission).with_four_axes(),
                       array(airlight).with_four_axes()));
  }

 private:
  static Array array(const Tensor& tensor) { return Tensors::describe(tensor); }

  static OptionalArray array(const Optional& tensor) {
    return tensor ? OptionalArray(array(*tensor)) : std::nullopt;
  }

  template <class Job>
  static void run(const Array& out, const Job& job) {
    if (out.sizes[0] > 0) Backend::run(job, out.device);
  }
};

}  // namespace physaug
