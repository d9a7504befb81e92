// The atmospheric_blend operator: one loop from the source's memory to the output's. What is not
// dense passes through a buffer, and an operand that repeats is put there only once.
#pragma once

#include <initializer_list>

#include "cpu/plane.h"
#include "cpu/threads.h"
#include "math/scatter.h"

namespace physaug::cpu {
namespace {

constexpr int kSegmentElements = 1536;
constexpr int kSegmentsPerTask = 128;

template <class Real>
class Operand {
 public:
  Operand(const Batch& batch, int64_t index, int channel, int interleave, Real* line)
      : plane(batch, index, channel, interleave), line_(line) {}

  // The result is readable up to a whole number of vectors.
  const Real* operator()(int y, int x, int pixels) {
    const Real* direct = plane.direct(y, x);
    if (direct && pixels % kLanes == 0) return direct;
    const char* address = plane.address(y, x);
    if (address != held_ || pixels > held_pixels_) {
      plane.read(y, x, pixels, line_);
      held_ = address;
      held_pixels_ = pixels;
    }
    return line_;
  }

  const Plane<Real> plane;

 private:
  Real* line_;
  const char* held_ = nullptr;
  int held_pixels_ = 0;
};

// A line of airlight, or with a mask of zero its first vector all along.
template <class Real>
struct Light {
  const Real* line;
  int64_t mask;

  PHYSAUG_INLINE Vector<Real> operator()(int64_t i) const { return load(line + (i & mask)); }
};

// `Element` is the images' type. In memory they have type T, and the transmission has type Map.
template <class Element, class T, class Map, class Real>
void blend_run(const T* elements, const Map* transmission, Light<Real> airlight, T* to, int count) {
#pragma GCC unroll 2
  for (int64_t i = 0; i < count; i += kLanesOf<Real>) {
    const Vector<Real> element = load_as<Real>(elements + i), t = load_as<Real>(transmission + i);
    if constexpr (std::is_integral_v<Element>) {
      const Floats top = splat<float>(static_cast<Element>(-1));
      store_as<Real>(to + i, scatter_levels(element, t, airlight(i), top));
    } else {
      store_as<Real>(to + i, scatter(element, t, airlight(i)));
    }
  }
}

// Images are cut into segments of a row, numbered in the order of memory.
struct Segments {
  int pixels, per_row;
  int64_t count;

  Segments(const Image& out, int interleave)
      : pixels(lesser(kSegmentElements / interleave, out.width)),
        per_row(divide_up(out.width, pixels)),
        count(int64_t{per_row} * out.height) {}
};

// All channels of a few segments, so that a map that they share is read from memory once.
template <class T>
void blend_segments(const BlendJob& job, const Segments& segments, int64_t index, int64_t first) {
  using Real = RealFor<T>;
  const int interleave = interleave_of(job.out), width = job.out.first.width;
  const int pitch = round_up(segments.pixels * interleave, kLanes);
  const bool flat = interleave == 1 && job.airlight.first.column_stride == 0;
  const Buffer<Real> lines(4 * pitch);
  if (width % kLanes) memset(lines.get(), 0, 4 * pitch * sizeof(Real));  // stray denormals are slow
  for (int channel = 0; channel < job.out.channels; channel += interleave) {
    Operand<Real> source(job.source, index, channel, interleave, &lines[0]);
    Operand<Real> map(job.transmission, index, channel, interleave, &lines[pitch]);
    Operand<Real> airlight(job.airlight, index, channel, interleave, &lines[2 * pitch]);
    const Plane<Real> out(job.out, index, channel, interleave);
    int y = first / segments.per_row, x = first % segments.per_row * segments.pixels;
    for (int left = lesser<int64_t>(kSegmentsPerTask, segments.count - first); left > 0; --left) {
      const int pixels = lesser(segments.pixels, width - x), count = pixels * interleave;
      const Light<Real> light{airlight(y, x, flat ? lesser(pixels, kLanes) : pixels),
                              flat ? 0 : -1};
      const auto at = [&](const Plane<Real>& plane) {
        return reinterpret_cast<T*>(plane.address(y, x));
      };
      if (!source.plane.is_dense() || !out.is_dense() || pixels % kLanes) {
        blend_run<T>(source(y, x, pixels), map(y, x, pixels), light, &lines[3 * pitch], count);
        out.write(y, x, pixels, &lines[3 * pitch]);
      } else if (map.plane.is_dense() && map.plane.dtype() == out.dtype()) {
        blend_run<T>(at(source.plane), at(map.plane), light, at(out), count);
      } else {
        blend_run<T>(at(source.plane), map(y, x, pixels), light, at(out), count);
      }
      if ((x += pixels) == width) x = 0, ++y;
    }
  }
}

// Where every operand's rows follow each other, an image is one long row with one ragged end.
inline BlendJob with_rows_joined(BlendJob job) {
  const int width = job.out.first.width;
  const int64_t pixels = int64_t{job.out.first.height} * width;
  for (const Batch* batch : {&job.out, &job.source, &job.transmission, &job.airlight}) {
    if (batch->first.row_stride != width * batch->first.column_stride || pixels >> 30) return job;
  }
  job.out.first.height = 1;
  job.out.first.width = static_cast<int>(pixels);
  return job;
}

void blend(const BlendJob& given, Threads threads) {
  const BlendJob job = with_rows_joined(given);
  const Segments segments(job.out.first, interleave_of(job.out));
  const int64_t tasks = divide_up(segments.count, kSegmentsPerTask);
  with_element_type(job.out.dtype, [&](auto element) {
    threads.worth(job.out.elements() / 2).for_each(job.out.count * tasks, [&](int64_t task) {
      blend_segments<decltype(element)>(job, segments, task / tasks,
                                        task % tasks * kSegmentsPerTask);
    });
  });
}

}  // namespace
}  // namespace physaug::cpu
