// The general pass, for images that get a pointwise effect. A thread takes four rows of its strip
// to 0..1, with PhysAug or without, hands them to each effect whose flag is set, and normalises,
// casts and writes them. They never leave its registers.
//
// Every kernel here holds every effect, so there are few: aligned uint8 sources have their own, and
// all other sources and all outputs choose their dtype at run time.
#include "cuda/any_columns.cuh"
#include "cuda/effect_tables.cuh"
#include "cuda/shade.cuh"

namespace physaug::cuda {
namespace {

// Each source gives the 0..1 values of the block at y.
template <class T, class Shape>
class PlainSource {
 public:
  static constexpr bool kPhysAug = false;

  PHYSAUG_DEVICE PlainSource(const PhysAugJob& job, const WaveTables&, const Findings&,
                             const Strip<Shape>& strip)
      : columns_(job.source, strip), scale_(unit_scale(job.source.dtype)) {}

  PHYSAUG_DEVICE void read(int y, Line<float, Shape>* lines) const {
    columns_.template read<kBlockRows>(y, lines);
    PHYSAUG_UNROLL
    for (int r = 0; r < kBlockRows; ++r) {
      PHYSAUG_UNROLL
      for (float& value : lines[r].at) value = clip_unit(value * scale_);
    }
  }

 private:
  Columns<T, Shape> columns_;
  float scale_;
};

template <class Filter, class Shape>
class PhysAugSource {
 public:
  static constexpr bool kPhysAug = true;

  PHYSAUG_DEVICE PhysAugSource(const PhysAugJob& job, const WaveTables& tables,
                               const Findings& findings, const Strip<Shape>& strip)
      : tables_(tables),
        strip_(strip),
        seed_(noise_seed(job, strip.image)),
        filter_(job, strip),
        tones_(job, findings, strip, [](int) { return Affine{}; }) {}

  // The waves are chosen for each block, so that the effects' code stands only once.
  PHYSAUG_DEVICE void read(int y, Line<float, Shape>* lines) {
    const StripMask<Shape> mask(tables_, strip_);
    with_strip_waves(tables_, strip_, seed_, [&](const auto& waves) {
      tones_.shade(filter_, waves, mask, y,
                   [&](int r, const Line<float, Shape>& line) { lines[r] = line; });
    });
  }

 private:
  const WaveTables& tables_;
  const Strip<Shape>& strip_;
  const int64_t* seed_;
  Filter filter_;
  StripTones<Shape> tones_;
};

__global__ __launch_bounds__(kThreads) void effect_tables_kernel(
    PHYSAUG_ARGUMENT PhysAugJob job, PHYSAUG_ARGUMENT EffectTables tables) {
  const unsigned parts = tables.blocks_per_channel(), channel = blockIdx.x / parts;
  tables.fill(job, channel / job.out.channels, channel % job.out.channels,
              blockIdx.x % parts * kThreads + threadIdx.x);
}

template <class Shape, class Source>
__global__ __launch_bounds__(kThreads, Source::kPhysAug ? 2 : 3) void general_kernel(
    PHYSAUG_ARGUMENT PhysAugJob job, PHYSAUG_ARGUMENT WaveTables waves,
    PHYSAUG_ARGUMENT EffectTables effects, PHYSAUG_ARGUMENT Findings findings,
    PHYSAUG_ARGUMENT StripGrid grid) {
  // Backwards, to begin with what the first pass left in the L2 cache.
  const Strip<Shape> strip(grid, gridDim.x - 1 - blockIdx.x);
  const int image = strip.image;
  if (strip.empty() || *findings.fault(image) != kNoFault) return;
  if (!*findings.takes_general_pass(image) || job.gets_physaug(image) != Source::kPhysAug) return;

  const Coverage covered(job, strip);
  const Columns<AnyElement, Shape> out(job.out, strip);
  out.with_type([&](const auto& columns) { pad(columns, strip, covered); });
  if (strip.top >= covered.bottom) return;

  Source source(job, waves, findings, strip);
  PHYSAUG_KEEP_LOOP
  for (int y = strip.top; y < covered.bottom; y += kBlockRows) {
    Line<float, Shape> lines[kBlockRows];
    source.read(y, lines);
    Effects::for_each_pointwise([&](auto effect, int rank) {
      if (job.gets(image, rank)) effects.apply<decltype(effect)>(job, rank, strip, y, lines);
    });
    PHYSAUG_UNROLL
    for (int i = 0; i < Shape::kElements; ++i) {
      const Affine output = job.output(strip.channel(i % Shape::kInterleave));
      PHYSAUG_UNROLL
      for (int r = 0; r < kBlockRows; ++r) lines[r][i] = output(lines[r][i]);
    }
    out.with_type([&](const auto& columns) {
      PHYSAUG_UNROLL
      for (int r = 0; r < kBlockRows; ++r) {
        if (y + r < covered.bottom) columns.write(y + r, lines[r], covered.elements);
      }
    });
  }
}

}  // namespace

// Like the folded pass, this follows the output's layout.
void general(const PhysAugJob& job, const Batch& source, const WaveTables& waves,
             const Findings& findings, const Context& context) {
  with_strip_shape<float>(job.out, [&](auto any_shape) {
    using Any = decltype(any_shape);
    using Bytes = StripShape<Any::kInterleave, kElementsFor<uint8_t>, true>;
    const EffectTables effects(job, Any::kInterleave, context);
    const int64_t blocks = job.out.count * job.out.channels * effects.blocks_per_channel();
    launch(effect_tables_kernel, blocks, context, job, effects);

    const auto start = [&](auto kernel, auto shape) {
      const StripGrid grid(job.out, shape, context);
      launch(kernel, grid.blocks, context, job, waves, effects, findings, grid);
    };
    const bool bytes = source.dtype == Dtype::kUInt8 && is_aligned(source, Bytes{}) &&
                       is_aligned(job.out, Bytes{});
    bytes ? start(general_kernel<Bytes, PlainSource<uint8_t, Bytes>>, Bytes{})
          : start(general_kernel<Any, PlainSource<AnyElement, Any>>, Any{});

    if (!job.layout.has_physaug()) return;
    using ByteFilter = SlidingFilter<uint8_t, Bytes, Any::kInterleave == 1 ? kBlockRows : 2>;
    using AnyFilter = SlidingFilter<AnyElement, Any, kBlockRows>;
    if (job.filtered.count > 0) {
      start(general_kernel<Any, PhysAugSource<GivenFilter<AnyElement, Any>, Any>>, Any{});
    } else if (bytes) {
      start(general_kernel<Bytes, PhysAugSource<ByteFilter, Bytes>>, Bytes{});
    } else {
      start(general_kernel<Any, PhysAugSource<AnyFilter, Any>>, Any{});
    }
  });
}

}  // namespace physaug::cuda
