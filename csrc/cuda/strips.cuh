// How the streaming kernels divide a batch. A plane is one channel, or three interleaved ones
// taken as lines of elements. A thread owns a strip of it: a few elements wide, so that a warp's
// loads and stores are contiguous, and up to 32 rows high, so that set-up and halo rows are cheap.
#pragma once

#include "cuda/launch.cuh"

namespace physaug::cuda {

// `Aligned` promises that every strip of every image is whole and can move in wide accesses. Those
// kernels leave out all other paths, and with them a third of their registers.
template <int Interleave, int Elements, bool Aligned = false>
struct StripShape {
  static constexpr int kInterleave = Interleave, kElements = Elements;
  static constexpr bool kAligned = Aligned;
};

// At most 16 bytes of the widest type, and no more than 8 elements: each needs its registers.
template <class T>
constexpr int kElementsFor = sizeof(T) <= 2 ? 8 : 4;

#ifdef __CUDA_ARCH__
constexpr int kArchitecture = __CUDA_ARCH__ / 10;
#else
constexpr int kArchitecture = 0;
#endif

// How many blocks of a 3×3 kernel fit a multiprocessor's registers without spilling. Left to
// choose, ptxas sometimes spills to fit one more. Blackwell's code needs more registers.
template <class T, class Shape>
constexpr int kResidentBlocks =
    sizeof(T) == 8 ? 2 : 2 + Shape::kAligned + (Shape::kInterleave == 1 && kArchitecture < 100);

// Calls `visit` with the shape that follows this batch's layout.
template <class Widest, class Visit>
void with_strip_shape(const Batch& batch, Visit visit) {
  if (batch.channels == 3 && batch.first.interleaves(3)) {
    return visit(StripShape<3, kElementsFor<Widest>>{});
  }
  visit(StripShape<1, kElementsFor<Widest>>{});
}

// `batch` must be on the host.
template <class Shape>
bool is_aligned(const Batch& batch, Shape) {
  constexpr int kSlots = Shape::kInterleave;
  const int element_bytes = size_of(batch.dtype),
            bytes = lesser(Shape::kElements * element_bytes, 16);
  for (int64_t index = 0; index < (batch.list ? batch.count : 1); ++index) {
    const Image image = batch[index];
    const int64_t steps = image.row_stride | (kSlots == 1 ? image.channel_stride : 0);
    const uint64_t offsets =
        reinterpret_cast<uintptr_t>(image.data) | batch.image_bytes | steps * element_bytes;
    if (!image.is_dense(kSlots) || image.width % Shape::kElements || offsets % bytes) return false;
    if (image.row_stride * element_bytes > UINT_MAX) return false;
  }
  return true;
}

// The same, as an aligned shape if both batches allow it.
template <class Widest, class Visit>
void with_best_strip_shape(const Batch& leader, const Batch& other, Visit visit) {
  with_strip_shape<Widest>(leader, [&](auto shape) {
    using Shape = decltype(shape);
    if (!is_aligned(leader, shape) || !is_aligned(other, shape)) return visit(shape);
    visit(StripShape<Shape::kInterleave, Shape::kElements, true>{});
  });
}

struct StripGrid {
  unsigned planes, strips_across, blocks_per_plane;
  int strip_rows, height;
  int64_t blocks;

  template <class Shape>
  StripGrid(const Batch& out, Shape, const Context& context, int most_rows = 32)
      : planes(out.channels / Shape::kInterleave),
        strips_across(divide_up(out.first.width * Shape::kInterleave, Shape::kElements)),
        strip_rows(most_rows),
        height(out.first.height) {
    const int enough = context.multiprocessors * 8 * kThreads;  // to fill the GPU twice over
    const auto strips = [&] { return int64_t{strips_across} * divide_up(height, strip_rows); };
    while (strip_rows > kBlockRows && out.count * planes * strips() < enough) {
      strip_rows /= 2;
    }
    if (strips() > INT_MAX) throw std::invalid_argument("an image is too large for CUDA");
    blocks_per_plane = static_cast<unsigned>(divide_up(strips(), kThreads));
    blocks = out.count * planes * blocks_per_plane;
  }
};

// Element i of a strip is in slot i % kInterleave. A slot keeps one channel, so what a thread knows
// about channels sits in registers, in its own rotation.
template <class Shape>
struct Strip {
  static constexpr int kSlots = Shape::kInterleave;

  int image, first_channel, first_element, top, bottom;

  // Neighbouring blocks take the planes of one place, which share cache lines or a broadcast map.
  PHYSAUG_DEVICE Strip(const StripGrid& grid, unsigned block) {
    const unsigned place = block / grid.planes;
    const unsigned strip = place % grid.blocks_per_plane * kThreads + threadIdx.x;
    image = place / grid.blocks_per_plane;
    first_channel = block % grid.planes * kSlots;
    first_element = strip % grid.strips_across * Shape::kElements;
    top = strip / grid.strips_across * grid.strip_rows;
    bottom = lesser(top + grid.strip_rows, grid.height);
  }

  // Columns for a kernel that divides the rows itself.
  PHYSAUG_DEVICE Strip(int image, int channel, int first_element)
      : image(image), first_channel(channel), first_element(first_element), top(0), bottom(0) {}

  PHYSAUG_DEVICE bool empty() const { return top >= bottom; }
  // How many elements the image's lines have from this strip's first on.
  PHYSAUG_DEVICE int elements_left(const Image& of) const {
    return of.width * kSlots - first_element;
  }
  PHYSAUG_DEVICE int channel(int element) const {
    return first_channel + static_cast<unsigned>(first_element + element) % kSlots;
  }
  PHYSAUG_DEVICE int pixel(int element) const {
    return static_cast<unsigned>(first_element + element % kSlots) / kSlots + element / kSlots;
  }
};

}  // namespace physaug::cuda
