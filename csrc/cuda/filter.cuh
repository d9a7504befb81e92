// What the random_filter kernels share.
#pragma once

#include "cuda/packet.cuh"

namespace physaug::cuda {

template <class T>
using FilteredType = std::conditional_t<std::is_integral_v<T>, float, T>;

// One channel of one image, with zeros all around it.
template <class T>
struct Channel {
  T* data;
  int64_t row_bytes, column_stride;
  unsigned height, width;

  PHYSAUG_DEVICE Channel(const Image& image, int channel)
      : data(in_global_memory<T>(image.data) + channel * image.channel_stride),
        row_bytes(image.row_stride * sizeof(T)),
        column_stride(image.column_stride),
        height(image.height),
        width(image.width) {}

  PHYSAUG_DEVICE T* address(int y, int x) const { return below(data + x * column_stride, y); }

  PHYSAUG_DEVICE T* below(T* at, int rows = 1) const {
    return reinterpret_cast<T*>(reinterpret_cast<char*>(at) + rows * row_bytes);
  }

  // Calls `visit(r, value)` for `Count` rows of column `x`, from `top` down.
  template <int Count, class Visit>
  PHYSAUG_DEVICE void read_column(int top, int x, Visit visit) const {
    const unsigned rows = static_cast<unsigned>(x) < width ? height : 0;
    T* at = address(top, x);
    PHYSAUG_UNROLL
    for (int r = 0; r < Count; ++r, at = below(at)) {
      visit(r, to_real(static_cast<unsigned>(top + r) < rows ? *at : T{}));
    }
  }
};

void filter_with_fft(const FilterJob& job, const Context& context);

}  // namespace physaug::cuda
