// The planar_waves operator: one launch for the tables, and one that streams out their products.
#include "cuda/columns.cuh"
#include "cuda/strip_waves.cuh"

namespace physaug::cuda {
namespace {

__global__ void prepare_waves_kernel(PHYSAUG_ARGUMENT WavesJob job,
                                     PHYSAUG_ARGUMENT WaveTables tables) {
  const unsigned parts = tables.blocks_per_image();
  tables.fill(job, job.sizes, blockIdx.x / parts, blockIdx.x % parts, job.out.first, true);
}

template <class Shape>
__global__ __launch_bounds__(kThreads, 6) void waves_kernel(PHYSAUG_ARGUMENT WavesJob job,
                                                            PHYSAUG_ARGUMENT WaveTables tables,
                                                            PHYSAUG_ARGUMENT StripGrid grid) {
  const Strip<Shape> strip(grid, blockIdx.x);
  if (strip.empty()) return;
  const Columns<float, Shape> out(job.out[strip.image], strip);
  const StripMask<Shape> mask(tables, strip);
  const int64_t* seed = job.seeds ? job.seeds + strip.image : nullptr;
  with_strip_waves(tables, strip, seed, [&](const auto& waves) {
    for (int y = strip.top; y < strip.bottom; y += kBlockRows) {
      waves.start_block(y);
      Line<float, Shape> lines[kBlockRows];
      PHYSAUG_UNROLL
      for (int r = 0; r < kBlockRows; ++r) {
        PHYSAUG_UNROLL
        for (int i = 0; i < Shape::kElements; ++i) lines[r][i] = waves(y, r, i) * mask(y, r, i);
      }
      PHYSAUG_UNROLL
      for (int r = 0; r < kBlockRows; ++r) {
        if (y + r < strip.bottom) out.write(y + r, lines[r]);
      }
    }
  });
}

}  // namespace

void run(const WavesJob& job, const Context& context) {
  const WaveTables tables(job.out, job.sizes.particles, context);
  launch(prepare_waves_kernel, job.out.count * tables.blocks_per_image(), context, job, tables);
  using Shape = StripShape<1, kElementsFor<float>>;
  const StripGrid grid(job.out, Shape{}, context, 16);
  launch(waves_kernel<Shape>, grid.blocks, context, job, tables, grid);
}

}  // namespace physaug::cuda
