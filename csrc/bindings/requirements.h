// The checks on a single argument. Each throws std::invalid_argument.
#pragma once

#include <initializer_list>
#include <stdexcept>
#include <string>

#include "bindings/array.h"
#include "jobs.h"

namespace physaug {

using Shape = std::initializer_list<int64_t>;

[[noreturn]] inline void fail(const std::string& message) { throw std::invalid_argument(message); }

inline void require(bool condition, const char* message) {
  if (!condition) fail(message);
}

inline void require_within(const char* name, int64_t value, int64_t low, int64_t high) {
  if (value >= low && value <= high) return;
  fail(std::string(name) + " must be from " + std::to_string(low) + " to " + std::to_string(high) +
       ", got " + std::to_string(value));
}

inline std::string format(const int64_t* sizes, size_t rank) {
  std::string text = "[";
  for (size_t i = 0; i < rank; ++i) text += (i ? ", " : "") + std::to_string(sizes[i]);
  return text + "]";
}

// For an array of a known dtype, which may be `out` itself.
inline void require_usable(const char* name, const Array& array, const Array& out) {
  const auto must = [name](bool condition, const char* what) {
    if (!condition) fail(std::string(name) + " must " + what);
  };
  must(array.device == out.device, "be on the images' device");
  if (array.empty() || out.empty()) return;
  must(reinterpret_cast<uintptr_t>(array.data) % size_of(array.dtype) == 0,
       "start at a multiple of its element size. Pass a copy.");
  if (&array == &out) {
    must(!out.read_only && out.elements_are_distinct(), "be writable, and not overlap itself");
  } else {
    const Array::Extent read = array.extent(), written = out.extent();
    must(read.end <= written.begin || written.end <= read.begin, "not overlap the output");
  }
}

inline void require_shape(const char* name, const Array& array, Shape shape) {
  bool matches = array.rank == static_cast<int>(shape.size());
  for (int i = 0; matches && i < array.rank; ++i) matches = array.sizes[i] == shape.begin()[i];
  if (matches) return;
  fail(std::string(name) + " must have shape " + format(shape.begin(), shape.size()) + ", got " +
       format(array.sizes, array.axes()));
}

// A contiguous table of parameters.
template <class T>
T* table(const char* name, const Array& array, Shape shape, const Array& out) {
  constexpr Dtype kDtype = std::is_same_v<T, float>    ? Dtype::kFloat
                           : std::is_same_v<T, double> ? Dtype::kDouble
                                                       : Dtype::kInt64;
  require_shape(name, array, shape);
  if (array.dtype != kDtype) fail(std::string(name) + " has the wrong dtype");
  require_usable(name, array, out);
  int64_t stride = 1;
  bool contiguous = true;
  for (int i = array.rank - 1; i >= 0; stride *= array.sizes[i--]) {
    contiguous &= array.sizes[i] == 1 || array.strides[i] == stride;
  }
  if (!contiguous && stride != 0) fail(std::string(name) + " must be contiguous");
  return static_cast<T*>(array.data);
}

// The last three axes. An axis of length one gets stride zero, which is what broadcasts it.
inline Image image_of(const Array& array) {
  const int64_t *sizes = array.sizes + array.rank - 3, *strides = array.strides + array.rank - 3;
  require_within("an image's height", sizes[1], 1, kMaxSide);
  require_within("an image's width", sizes[2], 1, kMaxSide);
  const auto stride = [&](int axis) { return sizes[axis] == 1 ? 0 : strides[axis]; };
  return {array.data,
          stride(0),
          stride(1),
          stride(2),
          static_cast<int>(sizes[1]),
          static_cast<int>(sizes[2])};
}

inline Batch batch_of(const char* name, const Array& array, const Array& out) {
  if (array.rank != 4) fail(std::string(name) + " must have shape [N, C, H, W]");
  if (array.dtype > Dtype::kDouble) fail(std::string(name) + " has an unsupported dtype");
  require_within("the number of channels", array.sizes[1], 1, kMaxChannels);
  const Image first = image_of(array);
  require_usable(name, array, out);
  const int64_t image_stride = array.sizes[0] <= 1 ? 0 : array.strides[0];
  return {first,   image_stride * size_of(array.dtype), array.sizes[0],
          nullptr, static_cast<int>(array.sizes[1]),    array.dtype};
}

inline Batch batch_like(const char* name, const Array& array, const Array& out) {
  require_shape(name, array, {out.sizes[0], out.sizes[1], out.sizes[2], out.sizes[3]});
  return batch_of(name, array, out);
}

}  // namespace physaug
