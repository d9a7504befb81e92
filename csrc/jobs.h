// What the bindings hand to the CPU loops and the CUDA launchers, after every check has passed.
#pragma once

#include "draw.h"
#include "record.h"
#include "size_limits.h"

namespace physaug {

// Strides count elements and may be zero.
struct Image {
  void* data;
  int64_t channel_stride, row_stride, column_stride;
  int height, width;

  PHYSAUG_INLINE int64_t offset(int channel, int y, int x) const {
    return channel * channel_stride + y * row_stride + x * column_stride;
  }
  PHYSAUG_INLINE bool interleaves(int channels) const {
    return channel_stride == 1 && column_stride == channels;
  }
  // Whether a line of `interleave` channels is one run of elements.
  PHYSAUG_INLINE bool is_dense(int interleave) const {
    return interleave == 1 ? column_stride == 1 : interleaves(interleave);
  }
};

// Images at a fixed distance from each other or, with `list`, each with its own place and size.
struct Batch {
  Image first;
  int64_t image_bytes, count;
  const Image* list;
  int channels;
  Dtype dtype;

  PHYSAUG_INLINE Image operator[](int64_t index) const {
    if (list) return list[index];
    Image image = first;
    image.data = static_cast<char*>(first.data) + index * image_bytes;
    return image;
  }
  PHYSAUG_INLINE int64_t elements() const { return count * channels * first.height * first.width; }
};

struct DrawJob {
  float* records;
  const int64_t* seeds;
  int64_t count;
  int record_size;
  double probability;
  const Rule* rules;  // on the host. In order, they cover a record.
  int rule_count;
};

// Each source lands in the top left corner of its output, and the rest becomes zero.
struct PhysAugJob {
  Batch out, source;
  Batch filtered;        // g, where the kernel is too large to fuse; else its count is 0
  const float* records;  // null, with no effect in the layout, to convert and pad only
  const int64_t* seeds;
  RecordLayout layout;
  bool only_pads;    // for a later job, which is the one to report a bad image
  int affine_count;  // 1 for all channels, or one each
  Affine affines[kMaxNormalisedChannels];
  int64_t frames;  // each run of so many images is a clip, with equal records and one stretch

  PHYSAUG_INLINE Affine output(int channel) const {
    return affines[affine_count == 1 ? 0 : channel];
  }
  // From the source's scale straight to the output's.
  PHYSAUG_INLINE Affine conversion(int channel) const {
    const Affine to = output(channel);
    return {rescale(to.scale, source.dtype), to.shift};
  }
  PHYSAUG_INLINE const float* record(int64_t index) const { return records + index * layout.size; }

  // Whether an image gets the effect of this rank.
  PHYSAUG_INLINE bool gets(int64_t index, int rank) const {
    return layout.has(rank) && record(index)[layout.starts[rank]] != 0.f;
  }
  PHYSAUG_INLINE bool gets_physaug(int64_t index) const {
    return layout.has_physaug() && record(index)[PhysAug::fields().applied] != 0.f;
  }
  // Any other image takes the folded pass, which goes from PhysAug straight to the output's scale.
  PHYSAUG_INLINE bool takes_general_pass(int64_t index) const {
    bool any = false;
    for (int rank = 1; rank < Effects::kCount; ++rank) any |= gets(index, rank);
    return any;
  }
  PHYSAUG_INLINE bool changes(int64_t index) const {
    return gets_physaug(index) || takes_general_pass(index);
  }

  // The scale that PhysAug's result is wanted on.
  PHYSAUG_INLINE Affine after_physaug(int64_t index, int channel) const {
    return takes_general_pass(index) ? Affine{} : output(channel);
  }
  PHYSAUG_INLINE const float* kernel(int64_t index) const {
    return record(index) + PhysAug::fields(layout).kernel;
  }
  PHYSAUG_INLINE float weight(int64_t index, int channel) const {
    return wave_weight(record(index), after_physaug(index, channel));
  }
  PHYSAUG_INLINE Occlusion occlusion(int64_t index) const {
    return Occlusion::of(record(index), layout, seeds[index]);
  }

  template <class Effect>
  PHYSAUG_INLINE Scene<typename Effect::Fields> scene(Effect effect, int rank, int64_t index,
                                                      int channel) const {
    const Image image = source[index];
    return {record(index), layout.fields(effect, rank), channel, image.height, image.width};
  }
  template <class F>
  PHYSAUG_INLINE Place<F> place(int64_t index, BitsOf<F> channel, int y, BitsOf<F> x) const {
    return {x, channel, static_cast<uint32_t>(y / kBlockRows),
            static_cast<uint32_t>(index % frames), static_cast<uint64_t>(seeds[index])};
  }
};

struct WavesJob {
  Batch out;
  Sizes sizes;
  const float *frequency, *angle, *strength;
  const float *center, *depth;  // both null for no mask
  const int64_t* seeds;         // null for no noise

  PHYSAUG_INLINE float weight(int64_t, int) const { return 1.f; }
  PHYSAUG_INLINE Occlusion occlusion(int64_t index) const {
    const int64_t first = index * sizes.waves();
    return {frequency + first,
            angle + first,
            strength + first,
            depth ? center[2 * index] : 0.f,
            depth ? center[2 * index + 1] : 0.f,
            depth ? depth[index] : 0.f,
            seeds != nullptr,
            seeds ? static_cast<uint64_t>(seeds[index]) : 0};
  }
};

struct FilterJob {
  Batch out, source;
  const void* kernels;  // [count, size, size], double for double images and else float
  int kernel_size;
  bool fft;
};

struct BlendJob {
  Batch out, source, transmission, airlight;
};

// What only a look at the values can find. These index the CUDA launchers' flags.
enum Fault : int { kNoFault, kImageOutOfRange, kParametersNotFinite, kFaultKinds };

}  // namespace physaug
