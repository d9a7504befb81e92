// A strip's columns, of a dtype that is known only at run time. A kernel that uses these is
// compiled once for all dtypes, and pays a branch and some addressing for each call.
#pragma once

#include "cuda/columns.cuh"

namespace physaug::cuda {

// As wide as the widest, so that nothing is read ahead.
struct AnyElement {
  double widest;
};

template <class Shape>
class Columns<AnyElement, Shape> {
 public:
  struct Loaded {};

  PHYSAUG_DEVICE Columns(const Batch& batch, const Strip<Shape>& strip)
      : batch_(batch), strip_(strip) {}

  template <int Count, int Halo>
  PHYSAUG_DEVICE void read(int y, Line<float, Shape, Halo>* lines) const {
    with_type([&](const auto& columns) { columns.template read<Count>(y, lines); });
  }

  template <class Visit>
  PHYSAUG_DEVICE void with_type(Visit visit) const {
    with_element_type(batch_.dtype, [&](auto element) {
      visit(Columns<decltype(element), Shape>(batch_, strip_));
    });
  }

 private:
  const Batch& batch_;
  const Strip<Shape>& strip_;
};

}  // namespace physaug::cuda
