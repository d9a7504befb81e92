// Direct cross-correlation. 3×3 slides through registers as in the fused path. For larger kernels a
// block stages a tile in shared memory, and each thread sums 4×4 outputs from it, so that a load
// feeds up to 16 multiply-adds. A kernel above 9×9 is taken as a mosaic of smaller ones.
#include "cuda/filter.cuh"
#include "cuda/illumination.cuh"

namespace physaug::cuda {
namespace {

template <class T, class Shape>
__global__ __launch_bounds__(kThreads, (kResidentBlocks<T, Shape>)) void small_filter_kernel(
    PHYSAUG_ARGUMENT FilterJob job, PHYSAUG_ARGUMENT StripGrid grid) {
  const Strip<Shape> strip(grid, blockIdx.x);
  if (strip.empty()) return;
  const int size = job.kernel_size;
  const float* kernel = static_cast<const float*>(job.kernels) + int64_t{strip.image} * size * size;
  SlidingFilter<T, Shape, kBlockRows> filter(
      job.source, strip, load_taps<float>(kernel, size, unit_scale(job.source.dtype)));
  const Columns<FilteredType<T>, Shape> out(job.out[strip.image], strip);
  for (int y = strip.top; y < strip.bottom; y += kBlockRows) {
    filter.move_to(y);
    PHYSAUG_UNROLL
    for (int r = 0; r < kBlockRows; ++r) {
      Line<float, Shape> line;
      PHYSAUG_UNROLL
      for (int i = 0; i < Shape::kElements; ++i) line[i] = filter.filtered(r, i);
      if (y + r < strip.bottom) out.write(y + r, line);
    }
  }
}

using Patch = StripShape<1, 4>;
constexpr int kTileWidth = kWarp * Patch::kElements, kTileHeight = kThreads / kWarp * kBlockRows;

struct TileGrid {
  unsigned across, down;
};

// A Size×Size piece of the kernel, and the elements that a tile needs for it.
template <class Real, int Size>
struct alignas(16) Stage {
  static constexpr int kRows = kTileHeight + Size - 1, kReach = round_up(Size - 1, 4);

  Real elements[kRows][kTileWidth + kReach];
  Real weights[Size][round_up(Size, 4)];

  template <class T>
  PHYSAUG_DEVICE void load_elements(const Channel<T>& source, int top, int left) {
    PHYSAUG_KEEP_LOOP
    for (int x = threadIdx.x; x < kTileWidth + kReach; x += kThreads) {
      source.template read_column<kRows>(top, left + x,
                                         [&](int row, Real value) { elements[row][x] = value; });
    }
  }

  PHYSAUG_DEVICE void load_weights(const Real* kernel, int size, int top, int left, Real scale) {
    const int row = threadIdx.x / Size, column = threadIdx.x % Size;
    if (row >= Size) return;
    const bool inside = top + row < size && left + column < size;
    weights[row][column] = inside ? kernel[(top + row) * size + left + column] * scale : 0;
  }

  PHYSAUG_DEVICE void accumulate(int top, int left, Line<Real, Patch>* sums) const {
    PHYSAUG_UNROLL
    for (int line = 0; line < kBlockRows + Size - 1; ++line) {
      const auto values =
          Packet<Real, Patch::kElements + kReach>::load(&elements[top + line][left]);
      PHYSAUG_UNROLL
      for (int r = 0; r < kBlockRows; ++r) {
        if (line < r || line >= r + Size) continue;
        PHYSAUG_UNROLL
        for (int tap = 0; tap < Size; ++tap) {
          PHYSAUG_UNROLL
          for (int i = 0; i < Patch::kElements; ++i) {
            sums[r][i] += weights[line - r][tap] * values[i + tap];
          }
        }
      }
    }
  }
};

// The dtype is a run-time switch, so that the long unrolled sum is compiled once for each size.
template <class Real, class Visit>
PHYSAUG_DEVICE void with_type_of(Dtype dtype, Visit visit) {
  if constexpr (std::is_same_v<Real, double>) {
    visit(double{});
  } else {
    if (dtype == Dtype::kUInt8) visit(uint8_t{});
    if (dtype == Dtype::kUInt16) visit(uint16_t{});
    if (dtype == Dtype::kHalf) visit(Half{});
    if (dtype == Dtype::kBFloat16) visit(BFloat16{});
    if (dtype == Dtype::kFloat) visit(float{});
  }
}

template <class Real, int Size>
__global__ __launch_bounds__(kThreads) void tiled_filter_kernel(PHYSAUG_ARGUMENT FilterJob job,
                                                                TileGrid grid) {
  __shared__ Stage<Real, Size> stage;
  const unsigned channels = job.out.channels, place = blockIdx.x / channels;
  const unsigned image = place / grid.across / grid.down, channel = blockIdx.x % channels;
  const int left = place % grid.across * kTileWidth;
  const int top = place / grid.across % grid.down * kTileHeight;
  const int own_left = threadIdx.x % kWarp * Patch::kElements;
  const int own_top = threadIdx.x / kWarp * kBlockRows;
  const int size = job.kernel_size, radius = size / 2;
  const Real* kernel = static_cast<const Real*>(job.kernels) + int64_t{image} * size * size;

  Line<Real, Patch> sums[kBlockRows] = {};
  for (int row = 0; row < size; row += Size) {
    for (int column = 0; column < size; column += Size) {
      with_type_of<Real>(job.source.dtype, [&](auto element) {
        const Channel<decltype(element)> source(job.source[image], channel);
        stage.load_elements(source, top + row - radius, left + column - radius);
      });
      stage.load_weights(kernel, size, row, column, unit_scale(job.source.dtype));
      __syncthreads();
      stage.accumulate(own_top, own_left, sums);
      __syncthreads();
    }
  }

  const Strip<Patch> patch(image, channel, left + own_left);
  with_type_of<Real>(job.out.dtype, [&](auto element) {
    if constexpr (!std::is_integral_v<decltype(element)>) {
      const Columns<decltype(element), Patch> out(job.out[image], patch);
      PHYSAUG_UNROLL
      for (int r = 0; r < kBlockRows; ++r) {
        if (top + own_top + r < job.out.first.height) out.write(top + own_top + r, sums[r]);
      }
    }
  });
}

template <class Real>
void filter_in_tiles(const FilterJob& job, const Context& context) {
  // The piece that pads the kernel least, and of equals the largest.
  const auto padded = [&](int piece) { return round_up(job.kernel_size, piece); };
  const auto kernel = padded(9) <= lesser(padded(7), padded(5)) ? tiled_filter_kernel<Real, 9>
                      : padded(7) <= padded(5)                  ? tiled_filter_kernel<Real, 7>
                                                                : tiled_filter_kernel<Real, 5>;
  const TileGrid grid{divide_up<unsigned>(job.out.first.width, kTileWidth),
                      divide_up<unsigned>(job.out.first.height, kTileHeight)};
  launch(kernel, job.out.count * job.out.channels * grid.across * grid.down, context, job, grid);
}

}  // namespace

void run(const FilterJob& job, const Context& context) {
  if (job.fft) return filter_with_fft(job, context);
  with_element_type(job.source.dtype, [&](auto element) {
    using T = decltype(element);
    if constexpr (!std::is_same_v<T, double>) {
      if (job.kernel_size <= 3) {
        return with_best_strip_shape<FilteredType<T>>(job.out, job.source, [&](auto shape) {
          const StripGrid grid(job.out, shape, context);
          launch(small_filter_kernel<T, decltype(shape)>, grid.blocks, context, job, grid);
        });
      }
    }
    filter_in_tiles<RealFor<T>>(job, context);
  });
}

}  // namespace physaug::cuda
