// A torch tensor or a NumPy array, and the memory that it covers.
#pragma once

#include <cstdlib>

#include "math/element.h"

namespace physaug {

// Strides count elements. Past kMaxRank only the rank is known, which every operator then refuses.
struct Array {
  static constexpr int kMaxRank = 4;

  void* data;
  Dtype dtype;
  int device;  // −1 for the CPU
  int rank;
  int64_t sizes[kMaxRank], strides[kMaxRank];
  bool read_only = false;

  int axes() const { return lesser(rank, kMaxRank); }

  bool empty() const {
    for (int axis = 0; axis < axes(); ++axis) {
      if (sizes[axis] == 0) return true;
    }
    return false;
  }

  struct Extent {
    uintptr_t begin, end;
  };

  // From the lowest byte to past the highest. The array must not be empty.
  Extent extent() const {
    const uintptr_t first = reinterpret_cast<uintptr_t>(data), bytes = size_of(dtype);
    Extent extent{first, first + bytes};
    for (int axis = 0; axis < axes(); ++axis) {
      (strides[axis] < 0 ? extent.begin : extent.end) += bytes * (sizes[axis] - 1) * strides[axis];
    }
    return extent;
  }

  // Whether each axis steps over all that the finer ones cover, so that no two elements meet.
  bool elements_are_distinct() const {
    for (int axis = 0; axis < axes(); ++axis) {
      if (sizes[axis] == 1) continue;
      int64_t step = std::abs(strides[axis]), covered = 0;
      for (int other = 0; other < axes(); ++other) {
        const int64_t stride = std::abs(strides[other]);
        if (other != axis && stride <= step) covered += (sizes[other] - 1) * stride;
      }
      if (step <= covered) return false;
    }
    return true;
  }

  // Adds leading axes of length one, as broadcasting does.
  Array with_four_axes() const {
    if (rank >= 4) return *this;
    Array wider{data, dtype, device, 4, {1, 1, 1, 1}, {}, read_only};
    for (int axis = 0; axis < rank; ++axis) {
      wider.sizes[4 - rank + axis] = sizes[axis];
      wider.strides[4 - rank + axis] = strides[axis];
    }
    return wider;
  }
};

}  // namespace physaug
