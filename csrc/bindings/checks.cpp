#include "bindings/checks.h"

#include <cstdio>

#include "bindings/recipe.h"
#include "bindings/requirements.h"

namespace physaug {
namespace {

Batch list_of(const std::vector<Array>& images, const Array& out, std::vector<Image>& list) {
  require(static_cast<int64_t>(images.size()) == out.sizes[0], "out must hold every image");
  require(images[0].dtype <= Dtype::kDouble, "images has an unsupported dtype");
  for (const Array& image : images) {
    require(image.rank == 3 && image.sizes[0] == out.sizes[1] && image.dtype == images[0].dtype,
            "the images of a list must all be [C, H, W], with one dtype and number of channels");
    list.push_back(image_of(image));
    require_usable("every image of a list", image, out);
  }
  return {list[0], 0, out.sizes[0], list.data(), static_cast<int>(out.sizes[1]), images[0].dtype};
}

Sizes sizes_of(int64_t channels, int64_t particles, int64_t kernel_size) {
  require_within("the number of channels", channels, 1, kMaxChannels);
  require_within("the number of particles", particles, 0, kMaxParticles);
  require_within("the kernel's size", kernel_size, 1, kMaxKernelSize);
  require(kernel_size % 2 == 1, "the kernel's size must be odd");
  return {static_cast<int>(channels), static_cast<int>(particles), static_cast<int>(kernel_size)};
}

void require_waves_fit(const Batch& out, Sizes sizes) {
  require_within("particles × (height + width)",
                 int64_t{sizes.particles} * (out.first.height + out.first.width), 0,
                 kMaxWaveEntries);
}

void set_affines(PhysAugJob& job, const std::vector<double>& mean,
                 const std::vector<double>& deviation) {
  job.affine_count = 1;
  job.affines[0] = {full_scale(job.out.dtype), 0.f};
  if (mean.empty() && deviation.empty()) return;
  require(!is_integer(job.out.dtype), "a normalised output must have a floating dtype");
  require_within("the length of mean", mean.size(), 1, kMaxNormalisedChannels);
  job.affine_count = mean.size();
  if (mean.size() != deviation.size() ||
      (job.affine_count != 1 && job.affine_count != job.out.channels)) {
    fail("mean and std must have one value, or one for each of the images' " +
         std::to_string(job.out.channels) + " channels, got " + std::to_string(mean.size()));
  }
  for (int c = 0; c < job.affine_count; ++c) {
    require(deviation[c] > 0, "std must be positive");
    job.affines[c] = {static_cast<float>(1 / deviation[c]),
                      static_cast<float>(-mean[c] / deviation[c])};
  }
}

Dtype real_dtype(Dtype images) { return images == Dtype::kDouble ? images : Dtype::kFloat; }

Batch operand_of(const char* name, const Array& operand, const Array& out) {
  Batch batch = batch_of(name, operand, out);
  for (int i = 0; i < 4; ++i) {
    if (operand.sizes[i] == 1 || operand.sizes[i] == out.sizes[i]) continue;
    fail(std::string(name) + " of shape " + format(operand.sizes, 4) +
         " does not broadcast to the images' " + format(out.sizes, 4));
  }
  if (operand.dtype != real_dtype(out.dtype) &&
      (operand.dtype != out.dtype || is_integer(out.dtype))) {
    fail(std::string(name) + " has the wrong dtype");
  }
  return batch;
}

}  // namespace

RecordLayout layout_of(int64_t channels, int64_t particles, int64_t kernel_size, int64_t effects) {
  require_within("the set of effects", effects, 0, (1 << Effects::kCount) - 1);
  return RecordLayout::of(sizes_of(channels, particles, kernel_size), effects);
}

DrawJob draw_job(const Array& records, const Array& seeds, const std::vector<double>& numbers,
                 const RecordLayout& layout, std::vector<Rule>& rules) {
  DrawJob job{};
  job.record_size = layout.size;
  job.count = records.sizes[0];
  job.records = table<float>("records", records, {job.count, layout.size}, records);
  job.seeds = table<int64_t>("seeds", seeds, {job.count}, records);
  Recipe recipe(numbers);
  rules = recipe.rules(layout);
  job.probability = recipe.probability();
  job.rules = rules.data();
  job.rule_count = static_cast<int>(rules.size());
  return job;
}

PhysAugJob physaug_job(const Array& out, const std::vector<Array>& images,
                       const OptionalArray& records, const OptionalArray& seeds,
                       const OptionalArray& filtered, int64_t particles, int64_t kernel_size,
                       const std::vector<double>& mean, const std::vector<double>& deviation,
                       int64_t frames, int64_t effects, std::vector<Image>& list) {
  PhysAugJob job{};
  job.out = batch_of("out", out, out);
  require(!images.empty(), "images must not be an empty list");
  const bool stacked = images.size() == 1 && images[0].rank == 4;
  job.source = stacked ? batch_of("images", images[0], out) : list_of(images, out, list);
  require(job.source.count == job.out.count && job.source.channels == job.out.channels,
          "out must have the images' count and channels");
  for (size_t i = 0; i < images.size(); ++i) {
    require(
        job.source[i].height <= job.out.first.height && job.source[i].width <= job.out.first.width,
        "an image is larger than the padded output");
  }
  require(job.out.dtype == job.source.dtype ||
              (job.source.dtype == Dtype::kUInt8 && !is_integer(job.out.dtype) &&
               job.out.dtype != Dtype::kDouble),
          "only uint8 images can change dtype, and only to float16, bfloat16 or float32");
  set_affines(job, mean, deviation);
  require(frames == 1 || (frames > 1 && stacked && job.out.count % frames == 0),
          "clips must be one batch, whose length is a multiple of frames");
  job.frames = frames;

  job.layout = layout_of(job.out.channels, particles, kernel_size, records ? effects : 0);
  job.only_pads = !records && mean.empty();
  if (!records) return job;
  require(seeds.has_value(), "records need seeds");
  require_waves_fit(job.out, job.layout);
  job.records = table<float>("records", *records, {job.out.count, job.layout.size}, out);
  job.seeds = table<int64_t>("seeds", *seeds, {job.out.count}, out);
  if (filtered) {
    require(filtered->dtype == Dtype::kFloat, "filtered must be float32");
    job.filtered = batch_like("filtered", *filtered, out);
  }
  require(filtered || out.device < 0 || kernel_size <= kMaxCudaFusedKernel,
          "on CUDA, a kernel larger than 3×3 needs the filtered images");
  return job;
}

WavesJob waves_job(const Array& out, const Array& frequency, const Array& angle,
                   const Array& strength, const OptionalArray& center, const OptionalArray& depth,
                   const OptionalArray& seeds) {
  WavesJob job{};
  job.out = batch_of("out", out, out);
  require(out.dtype == Dtype::kFloat, "out must be float32");
  require(frequency.rank == 3, "frequency must have shape [N, P, C]");
  job.sizes = sizes_of(job.out.channels, frequency.sizes[1], 1);
  require_waves_fit(job.out, job.sizes);
  const Shape shape = {job.out.count, job.sizes.particles, job.sizes.channels};
  job.frequency = table<float>("frequency", frequency, shape, out);
  job.angle = table<float>("angle", angle, shape, out);
  job.strength = table<float>("strength", strength, shape, out);
  require(center.has_value() == depth.has_value(), "center and depth must be given together");
  if (center) job.center = table<float>("center", *center, {job.out.count, 2}, out);
  if (depth) job.depth = table<float>("depth", *depth, {job.out.count}, out);
  if (seeds) job.seeds = table<int64_t>("seed", *seeds, {job.out.count}, out);
  return job;
}

FilterJob filter_job(const Array& out, const Array& images, const Array& kernels, bool fft) {
  FilterJob job{batch_of("out", out, out), batch_like("images", images, out), nullptr, 0, fft};
  require(out.dtype == (is_integer(images.dtype) ? Dtype::kFloat : images.dtype),
          "out must be float32 for integer images, and else have their dtype");
  require(kernels.rank == 3, "kernel must have shape [N, n, n]");
  job.kernel_size = sizes_of(job.out.channels, 0, kernels.sizes[1]).kernel_size;
  const Shape shape = {job.out.count, job.kernel_size, job.kernel_size};
  if (out.dtype == Dtype::kDouble) {
    job.kernels = table<double>("kernel", kernels, shape, out);
  } else {
    job.kernels = table<float>("kernel", kernels, shape, out);
  }
  require(!fft || (out.device >= 0 && out.dtype != Dtype::kDouble &&
                   job.kernel_size <= kMaxCudaFftKernel),
          "the tiled FFT needs CUDA, less than double precision and a kernel that fits its tile");
  return job;
}

BlendJob blend_job(const Array& out, const Array& images, const Array& transmission,
                   const Array& airlight) {
  require(out.dtype == images.dtype, "out must have the images' dtype");
  return {batch_of("out", out, out), batch_like("images", images, out),
          operand_of("transmission", transmission, out), operand_of("airlight", airlight, out)};
}

void raise_fault(Fault fault, bool deferred) {
  if (fault == kNoFault) return;
  const std::string when =
      deferred ? "An earlier PhysAug call on CUDA got bad input, and left that image all NaN (or "
                 "zero, if it has an integer dtype): "
               : "";
  if (fault == kParametersNotFinite) fail(when + "an image's parameters hold NaN or infinity.");
  char range[32];
  snprintf(range, sizeof range, "%g..%g", kLowestFloat, kHighestFloat);
  fail(when + "a float image must lie in 0..1, but one holds NaN, infinity or values outside " +
       range +
       ". Divide a 0..255 image by 255 or keep it as uint8, and normalise after augmenting, not "
       "before. If a resize overshot that far, clamp its result.");
}

}  // namespace physaug
