// A plane is what the loops walk as lines of elements: one channel, or up to four interleaved
// ones. Reading and writing hide the dtype and the strides, so each loop exists once.
#pragma once

#include "cpu/convert.h"
#include "jobs.h"

namespace physaug::cpu {
namespace {

constexpr int kMaxInterleave = 4;

// Lines follow the output's layout, so that writes are contiguous.
inline int interleave_of(const Batch& out) {
  return out.channels <= kMaxInterleave && out.first.interleaves(out.channels) ? out.channels : 1;
}

template <class Real>
class Plane {
 public:
  Plane(const Batch& batch, int64_t index, int first_channel, int interleave)
      : image_(batch[index]),
        first_channel_(first_channel),
        interleave_(interleave),
        dtype_(batch.dtype),
        element_bytes_(size_of(batch.dtype)),
        contiguous_(image_.is_dense(interleave)) {
    with_element_type(dtype_, [&](auto element) {
      read_ = &read_as<decltype(element)>;
      write_ = &write_as<decltype(element)>;
    });
  }

  int height() const { return image_.height; }
  int width() const { return image_.width; }
  int interleave() const { return interleave_; }
  Dtype dtype() const { return dtype_; }
  bool is_dense() const { return contiguous_; }

  void read(int y, int x, int pixels, Real* to) const { read_(*this, address(y, x), pixels, to); }

  void write(int y, int x, int pixels, const Real* from) const {
    write_(*this, address(y, x), pixels, from);
  }

  // The elements themselves if they need no conversion, else null.
  Real* direct(int y, int x) const {
    const Dtype real = sizeof(Real) == 4 ? Dtype::kFloat : Dtype::kDouble;
    return contiguous_ && dtype_ == real ? reinterpret_cast<Real*>(address(y, x)) : nullptr;
  }

  // The elements of a uint8 plane as a run: where they lie if they can be, and else in `scratch`.
  const uint8_t* bytes(int y, int x, int pixels, uint8_t* scratch) const {
    const auto* from = reinterpret_cast<const uint8_t*>(address(y, x));
    if (contiguous_) return from;
    gather(from, pixels, scratch, [](uint8_t element) { return element; });
    return scratch;
  }

  char* address(int y, int x) const {
    return static_cast<char*>(image_.data) + image_.offset(first_channel_, y, x) * element_bytes_;
  }
  int64_t row_bytes() const { return image_.row_stride * element_bytes_; }
  int element_bytes() const { return element_bytes_; }

 private:
  template <class T>
  static void read_as(const Plane& plane, const char* address, int pixels, Real* to) {
    const T* from = reinterpret_cast<const T*>(address);
    if (plane.contiguous_) return widen(from, to, pixels * plane.interleave_);
    plane.gather(from, pixels, to, [](T element) { return to_real(element); });
  }

  // The usual strides have loops of their own, which compilers vectorise.
  template <class T, class To, class Convert>
  void gather(const T* __restrict from, int pixels, To* __restrict to, Convert convert) const {
    const int channels = interleave_;
    const int64_t channel_stride = image_.channel_stride, column_stride = image_.column_stride;
    if (channels == 1 && column_stride == 0) {
      for (int x = 0; x < pixels; ++x) to[x] = convert(*from);
    } else if (channels == 1 && column_stride == 3) {  // a channel out of RGB pixels
      for (int x = 0; x < pixels; ++x) to[x] = convert(from[3 * x]);
    } else if (channels == 1 && column_stride == 4) {  // or out of RGBA pixels
      for (int x = 0; x < pixels; ++x) to[x] = convert(from[4 * x]);
    } else if (channels == 3 && column_stride == 1) {  // RGB pixels out of planes, or out of a map
      for (int x = 0; x < pixels; ++x) {
        for (int c = 0; c < 3; ++c) to[3 * x + c] = convert(from[c * channel_stride + x]);
      }
    } else if (channels == 3 && column_stride == 0) {
      To colour[3];
      for (int c = 0; c < 3; ++c) colour[c] = convert(from[c * channel_stride]);
      for (int x = 0; x < pixels; ++x) {
        for (int c = 0; c < 3; ++c) to[3 * x + c] = colour[c];
      }
    } else {
      for (int c = 0; c < channels; ++c) {
        for (int x = 0; x < pixels; ++x) {
          to[x * channels + c] = convert(from[c * channel_stride + x * column_stride]);
        }
      }
    }
  }

  template <class T>
  static void write_as(const Plane& plane, char* address, int pixels, const Real* from) {
    T* to = reinterpret_cast<T*>(address);
    if (plane.contiguous_) return narrow(from, to, pixels * plane.interleave_);
    // An output is interleaved only where that is contiguous.
    constexpr int kRun = 256;
    const int64_t stride = plane.image_.column_stride;
    for (int x = 0; x < pixels; x += kRun) {
      T run[kRun];
      const int count = lesser(kRun, pixels - x);
      narrow(from + x, run, count);
#pragma GCC unroll 8
      for (int i = 0; i < count; ++i) to[(x + i) * stride] = run[i];
    }
  }

  Image image_;
  int first_channel_, interleave_;
  Dtype dtype_;
  int element_bytes_;
  bool contiguous_;
  void (*read_)(const Plane&, const char*, int, Real*);
  void (*write_)(const Plane&, char*, int, const Real*);
};

// In an interleaved line the lanes' channels repeat every `interleave` vectors. A phase is one
// vector of that cycle: loops visit all vectors of a phase together, with its constants hoisted.
struct Phases {
  int count;
  Words channel[kMaxInterleave], pixel[kMaxInterleave];

  explicit Phases(int interleave) : count(interleave) {
    for (int i = 0, c = 0, x = 0; i < count * kLanes; ++i) {
      channel[i / kLanes][i % kLanes] = c;
      pixel[i / kLanes][i % kLanes] = x;
      if (++c == count) c = 0, ++x;
    }
  }

  template <class OfChannel>
  Floats per_channel(int phase, OfChannel of_channel) const {
    float values[kLanes] = {};
    for (int c = 0; c < count; ++c) values[c] = of_channel(c);
    return permute(load(values), channel[phase]);
  }

  // One vector of the line whose channels are `of_channel(c)`, each with a pixel in a lane.
  template <class OfChannel>
  PHYSAUG_INLINE Floats interleaved(int phase, OfChannel of_channel) const {
    Floats line = permute(of_channel(0), pixel[phase]);
    for (int c = 1; c < count; ++c) {
      line = channel[phase] == splat<uint32_t>(c) ? permute(of_channel(c), pixel[phase]) : line;
    }
    return line;
  }
};

}  // namespace
}  // namespace physaug::cpu
