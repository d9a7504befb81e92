// The atmospheric_blend operator, in one pass. The usual case, dense RGB images under one colour of
// light, goes by whole pixels. Any other goes in short strips, wide wherever an operand is dense.
#include "cuda/columns.cuh"
#include "math/scatter.h"

namespace physaug::cuda {
namespace {

constexpr int kStep = 2;

template <class T>
PHYSAUG_DEVICE RealFor<T> blend(RealFor<T> element, RealFor<T> transmission, RealFor<T> light) {
  if constexpr (std::is_integral_v<T>) {
    return scatter_levels(element, transmission, light, static_cast<float>(static_cast<T>(~0u)));
  } else {
    return scatter(element, transmission, light);
  }
}

// A thread takes all three channels of a few pixels, and so reads their transmission once.
template <class T, bool Interleaved>
__global__ __launch_bounds__(kThreads) void blend_pixels_kernel(PHYSAUG_ARGUMENT BlendJob job,
                                                                unsigned blocks_per_image) {
  using Real = RealFor<T>;
  constexpr int kPixels = kElementsFor<T>;
  const unsigned image = blockIdx.x / blocks_per_image;
  const int64_t first = (int64_t{blockIdx.x % blocks_per_image} * kThreads + threadIdx.x) * kPixels;
  if (first >= int64_t{job.out.first.height} * job.out.first.width) return;
  const auto part = [&](const Batch& batch, int k) {
    return in_global_memory<T>(batch[image].data) +
           (Interleaved ? 3 * first + k * kPixels : first + k * batch.first.channel_stride);
  };
  const auto operand = [&](const Batch& batch, int channel) {
    return in_global_memory<Real>(batch[image].data) + channel * batch.first.channel_stride;
  };

  Packet<T, kPixels> elements[3];
  Real light[3], haze[3];
  PHYSAUG_UNROLL
  for (int k = 0; k < 3; ++k) {
    elements[k] = Packet<T, kPixels>::load(part(job.source, k));
    light[k] = *operand(job.airlight, k);
    haze[k] = *operand(job.transmission, k);
  }
  const bool has_map = job.transmission.first.column_stride != 0;
  Packet<Real, kPixels> map{};
  if (has_map) map = Packet<Real, kPixels>::load(operand(job.transmission, 0) + first);
  PHYSAUG_UNROLL
  for (int k = 0; k < 3; ++k) {
    Real values[kPixels];
    PHYSAUG_UNROLL
    for (int i = 0; i < kPixels; ++i) {
      const int at = k * kPixels + i, channel = Interleaved ? at % 3 : k;
      const Real t = has_map ? map[Interleaved ? at / 3 : i] : haze[channel];
      values[i] = blend<T>(elements[k][i], t, light[channel]);
    }
    Packet<T, kPixels>::of(values).store(part(job.out, k));
  }
}

// Whether each plane is one aligned run of elements.
bool is_flat(const Batch& batch, int interleave, int width) {
  const Image& image = batch.first;
  const int64_t planes = interleave == 1 ? image.channel_stride * size_of(batch.dtype) : 0;
  return image.is_dense(interleave) && image.row_stride == int64_t{width} * interleave &&
         (reinterpret_cast<uintptr_t>(image.data) | batch.image_bytes | planes) % 16 == 0;
}

template <class T>
bool goes_by_pixels(const BlendJob& job, int interleave) {
  const int width = job.out.first.width;
  const auto is_real = [](const Batch& x) { return size_of(x.dtype) == sizeof(RealFor<T>); };
  const auto is_even = [](const Batch& x) { return !x.first.row_stride && !x.first.column_stride; };
  const bool has_map =
      is_flat(job.transmission, 1, width) && !job.transmission.first.channel_stride;
  return job.out.channels == 3 && int64_t{width} * job.out.first.height % kElementsFor<T> == 0 &&
         is_flat(job.out, interleave, width) && is_flat(job.source, interleave, width) &&
         is_real(job.airlight) && is_even(job.airlight) && is_real(job.transmission) &&
         (has_map || is_even(job.transmission));
}

// An operand has the images' dtype or the one that the blend computes in.
template <class T, class Shape>
class Operand {
  using Real = RealFor<T>;
  using Narrow = std::conditional_t<std::is_integral_v<T>, Real, T>;

 public:
  PHYSAUG_DEVICE Operand(const Batch& batch, const Image& out, const Strip<Shape>& strip)
      : image_(batch[strip.image]), strip_(strip), narrow_(size_of(batch.dtype) < sizeof(Real)) {
    image_.height = out.height;
    image_.width = out.width;
  }

  PHYSAUG_DEVICE void move_to(int y) {
    if (image_.row_stride == 0 && y > strip_.top) return;
    if (!std::is_same_v<Narrow, Real> && narrow_) {
      Columns<Narrow, Shape>(image_, strip_).template read<kStep>(y, lines);
    } else {
      Columns<Real, Shape>(image_, strip_).template read<kStep>(y, lines);
    }
  }

  Line<Real, Shape> lines[kStep];

 private:
  Image image_;
  const Strip<Shape>& strip_;
  bool narrow_;
};

template <class T, class Shape>
__global__ __launch_bounds__(kThreads, sizeof(T) == 4 ? 4 : 3) void blend_kernel(
    PHYSAUG_ARGUMENT BlendJob job, PHYSAUG_ARGUMENT StripGrid grid) {
  using Real = RealFor<T>;
  const Strip<Shape> strip(grid, blockIdx.x);
  if (strip.empty()) return;
  const Columns<T, Shape> source(job.source[strip.image], strip), out(job.out[strip.image], strip);
  Operand<T, Shape> transmission(job.transmission, job.out.first, strip);
  Operand<T, Shape> airlight(job.airlight, job.out.first, strip);

  for (int y = strip.top; y < strip.bottom; y += kStep) {
    Line<Real, Shape> lines[kStep];
    source.template read<kStep>(y, lines);
    transmission.move_to(y);
    airlight.move_to(y);
    PHYSAUG_UNROLL
    for (int r = 0; r < kStep; ++r) {
      PHYSAUG_UNROLL
      for (int i = 0; i < Shape::kElements; ++i) {
        lines[r][i] = blend<T>(lines[r][i], transmission.lines[r][i], airlight.lines[r][i]);
      }
      if (y + r < strip.bottom) out.write(y + r, lines[r]);
    }
  }
}

}  // namespace

void run(const BlendJob& job, const Context& context) {
  with_element_type(job.out.dtype, [&](auto element) {
    using T = decltype(element);
    with_strip_shape<T>(job.out, [&](auto shape) {
      constexpr int kInterleave = decltype(shape)::kInterleave;
      if (goes_by_pixels<T>(job, kInterleave)) {
        const int64_t pixels = int64_t{job.out.first.height} * job.out.first.width;
        const unsigned blocks = divide_up(pixels, kThreads * kElementsFor<T>);
        return launch(blend_pixels_kernel<T, (kInterleave > 1)>, job.out.count * blocks, context,
                      job, blocks);
      }
      const StripGrid grid(job.out, shape, context, 16);
      launch(blend_kernel<T, decltype(shape)>, grid.blocks, context, job, grid);
    });
  });
}

}  // namespace physaug::cuda
