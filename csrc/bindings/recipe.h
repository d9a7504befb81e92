// Reads a recipe: what the draw operator is told of the settings.
//
// It starts with the probability that an image is augmented. Then, for each field of the record,
// come whether its entries share a draw, a number of distributions, and four numbers for each of
// those. They take equal runs of the field.
#pragma once

#include <vector>

#include "bindings/requirements.h"
#include "draw.h"
#include "record.h"

namespace physaug {

class Recipe {
 public:
  explicit Recipe(const std::vector<double>& numbers) : numbers_(numbers), probability_(next()) {}

  double probability() const { return probability_; }

  std::vector<Rule> rules(const RecordLayout& layout) {
    rules_.reserve(numbers_.size() / 4);
    Effects::for_each([&](auto effect, int rank) {
      if (!layout.has(rank)) return;
      layout.for_each_field(effect, rank, [&](FieldPlace field) {
        const bool shared = next() != 0, is_flag = field.offset == layout.starts[rank];
        const Rule::Form form = is_flag ? Rule::kFlag : shared ? Rule::kShared : Rule::kEach;
        read(keyed({field.offset, field.count, form, 0, 0, 0, {}, {}}, effect, field.name, layout));
      });
    });
    require(read_ == numbers_.size(), "the recipe is too long");
    return std::move(rules_);
  }

 private:
  // By name, so that neither a new effect nor a new field moves a draw.
  template <class Effect>
  static Rule keyed(Rule rule, Effect, const char* field, Sizes) {
    rule.field = key_of(field);
    rule.effect = key_of(Effect::kName);
    return rule;
  }

  // By offset, as in the first release, whose seeds keep their draws.
  static Rule keyed(Rule rule, PhysAug, const char*, Sizes sizes) {
    const PhysAug::Fields fields = PhysAug::fields(sizes);
    rule.element = rule.offset;
    if (rule.offset == fields.airlight) rule.form = Rule::kAirlight;
    if (rule.offset == fields.kernel && rule.count > 0) rule.form = Rule::kKernel;
    return rule;
  }

  void read(Rule rule) {
    const double given = next();
    if (rule.form == Rule::kAirlight || rule.form == Rule::kKernel) {
      require(given == 2, "the recipe needs two distributions for the airlight and the kernel");
      rule.first = distribution();
      rule.second = distribution();
      return rules_.push_back(rule);
    }
    const int runs = given >= 1 && given <= kMaxChannels ? static_cast<int>(given) : 0;
    require(runs && rule.count % runs == 0, "the recipe's distributions do not fit their field");
    rule.count /= runs;
    for (int run = 0; run < runs; ++run, rule.offset += rule.count, rule.element += rule.count) {
      rule.first = distribution();
      if (rule.count > 0) rules_.push_back(rule);
    }
  }

  Distribution distribution() { return {next(), next(), next(), next()}; }

  double next() {
    require(read_ < numbers_.size(), "the recipe is too short");
    return numbers_[read_++];
  }

  const std::vector<double>& numbers_;
  size_t read_ = 0;
  double probability_;
  std::vector<Rule> rules_;
};

}  // namespace physaug
