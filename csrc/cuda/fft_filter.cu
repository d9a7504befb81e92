// Cross-correlation in the frequency domain, by overlap-save. A block transforms a 64×64 tile,
// multiplies it by the kernel's spectrum, transforms it back and keeps the part that did not wrap
// around, so each element is written once and no spectrum of an image ever reaches device memory.
//
// Each of the 64 threads transforms a whole column in registers, and shared memory turns columns
// into rows. The kernel is real, so two tiles go through at once as real and imaginary parts.
#include "cuda/fft.cuh"
#include "cuda/filter.cuh"

namespace physaug::cuda {
namespace {

constexpr int kSide = 64;
static_assert(kMaxCudaFftKernel < kSide);

using Tile = Complex[kSide][kSide + 1];  // the extra column keeps both directions off one bank

// From a column in each thread to a row of the spectrum in each thread, or the reverse.
PHYSAUG_DEVICE void fft2(const Complex* in, Complex* out, Tile& tile) {
  Complex line[kSide];
  fft<kSide>(in, line);
  PHYSAUG_UNROLL
  for (int i = 0; i < kSide; ++i) tile[i][threadIdx.x] = line[i];
  __syncthreads();
  PHYSAUG_UNROLL
  for (int i = 0; i < kSide; ++i) line[i] = tile[threadIdx.x][i];
  __syncthreads();
  fft<kSide>(line, out);
}

__global__ __launch_bounds__(kSide) void spectrum_kernel(PHYSAUG_ARGUMENT FilterJob job,
                                                         Complex* spectra) {
  __shared__ Tile tile;
  const int size = job.kernel_size, x = threadIdx.x;
  const float* kernel = static_cast<const float*>(job.kernels) + int64_t{blockIdx.x} * size * size;
  const float scale = unit_scale(job.source.dtype) * (1.f / (kSide * kSide));
  Complex taps[kSide], spectrum[kSide];
  PHYSAUG_UNROLL
  for (int y = 0; y < kSide; ++y) {
    taps[y] = {y < size && x < size ? kernel[y * size + x] * scale : 0.f, 0.f};
  }
  fft2(taps, spectrum, tile);
  PHYSAUG_UNROLL
  for (int i = 0; i < kSide; ++i) {
    spectra[(int64_t{blockIdx.x} * kSide + i) * kSide + x] = spectrum[i];
  }
}

struct PairGrid {
  int kept;  // the side of the part of a tile that is right
  unsigned across, pairs;
};

struct Corner {
  int top, left;

  // Past the last tile lie rows outside the image, which read as zero and are not written.
  PHYSAUG_DEVICE Corner(const PairGrid& grid, unsigned tile)
      : top(tile / grid.across * grid.kept), left(tile % grid.across * grid.kept) {}
};

template <class T, class ValueOf>
PHYSAUG_DEVICE void write_column(const Channel<T>& out, Corner corner, int kept, ValueOf value_of) {
  const int x = corner.left + threadIdx.x;
  if (static_cast<int>(threadIdx.x) >= kept || x >= static_cast<int>(out.width)) return;
  const int rows = lesser(kept, static_cast<int>(out.height) - corner.top);
  T* at = out.address(corner.top, x);
  PHYSAUG_UNROLL
  for (int y = 0; y < kSide; ++y, at = out.below(at)) {
    if (y < rows) *at = from_real<T>(value_of(y));
  }
}

template <class T>
__global__ __launch_bounds__(kSide) void fft_filter_kernel(PHYSAUG_ARGUMENT FilterJob job,
                                                           const Complex* spectra, PairGrid grid) {
  __shared__ Tile tile;
  const unsigned channels = job.out.channels, place = blockIdx.x / channels;
  const unsigned image = place / grid.pairs, channel = blockIdx.x % channels;
  const Corner first(grid, place % grid.pairs * 2), second(grid, place % grid.pairs * 2 + 1);
  const int radius = job.kernel_size / 2, x = static_cast<int>(threadIdx.x) - radius;

  Complex in[kSide], result[kSide];
  const Channel<T> source(job.source[image], channel);
  source.template read_column<kSide>(first.top - radius, first.left + x,
                                     [&](int y, float value) { in[y].re = value; });
  source.template read_column<kSide>(second.top - radius, second.left + x,
                                     [&](int y, float value) { in[y].im = value; });

  // Correlating is X·conj(W), and an inverse transform is conj(fft(conj(·))). So the way back is a
  // forward transform of conj(X)·W.
  fft2(in, result, tile);
  const Complex* spectrum = spectra + int64_t{image} * kSide * kSide + threadIdx.x;
  PHYSAUG_UNROLL
  for (int i = 0; i < kSide; ++i) {
    const Complex a = result[i], w = spectrum[i * kSide];
    in[i] = {a.re * w.re + a.im * w.im, a.re * w.im - a.im * w.re};
  }
  fft2(in, result, tile);

  const Channel<FilteredType<T>> out(job.out[image], channel);
  write_column(out, first, grid.kept, [&](int y) { return result[y].re; });
  write_column(out, second, grid.kept, [&](int y) { return -result[y].im; });
}

}  // namespace

void filter_with_fft(const FilterJob& job, const Context& context) {
  Complex* spectra = allocate<Complex>(context, job.out.count * kSide * kSide);
  launch<kSide>(spectrum_kernel, job.out.count, context, job, spectra);

  const int kept = kSide + 1 - job.kernel_size, across = divide_up(job.out.first.width, kept);
  const int64_t pairs = divide_up(int64_t{across} * divide_up(job.out.first.height, kept), 2);
  const PairGrid grid{kept, static_cast<unsigned>(across), static_cast<unsigned>(pairs)};
  with_element_type(job.source.dtype, [&](auto element) {
    using T = decltype(element);
    if constexpr (!std::is_same_v<T, double>) {
      const int64_t blocks = job.out.count * job.out.channels * pairs;
      launch<kSide>(fft_filter_kernel<T>, blocks, context, job, spectra, grid);
    }
  });
}

}  // namespace physaug::cuda
