#include "graph/facts.h"

#include <algorithm>
#include <cmath>

#include "support/text.h"

namespace onnxfit {
namespace {

constexpr std::int64_t kMostWeightsScanned = 64;
constexpr std::int64_t kMostIntegersScanned = 1 << 20;

Range range_of(const Tensor& tensor) {
  if (!is_plain(tensor.type())) return {};
  if (tensor.recipe()) return tensor.recipe()->range;
  const bool floats = is_float(tensor.type());
  // Narrow integers on disk are quantized weights, and scanning them would load them.
  const bool weights = floats || (tensor.span() && bit_width(tensor.type()) < 32);
  if (tensor.size() > (weights ? kMostWeightsScanned : kMostIntegersScanned)) {
    return floats ? Range{} : integer_range(tensor.type());
  }
  if (tensor.size() == 0) return {0, 0};
  const std::vector<double> values = tensor.reals();
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return {};
  const auto [min, max] = std::ranges::minmax(values);
  return {min, max};
}

}  // namespace

Facts Facts::of(TensorPtr tensor) {
  Facts facts{.type = tensor->type(), .shape = Shape(tensor->dims().begin(), tensor->dims().end())};
  facts.range = range_of(*tensor);
  facts.from_data = false;
  facts.constant = std::move(tensor);
  return facts;
}

std::string to_text(const Facts& facts) {
  std::string tensor = cat(facts.type, facts.shape ? to_text(*facts.shape) : "");
  switch (facts.container) {
    case Container::Tensor:
      return tensor;
    case Container::Sequence:
      return cat("seq(", tensor, ")");
    case Container::Optional:
      return cat("optional(", tensor, ")");
    case Container::OptionalSequence:
      return cat("optional(seq(", tensor, "))");
    case Container::Other:
      break;
  }
  return "a map or another type that is no tensor";
}

}  // namespace onnxfit
