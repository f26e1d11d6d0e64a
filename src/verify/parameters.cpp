// Sensible values for inputs that act as shapes, axes, counts or scales, or that must stay in an op's domain.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "ops/traits.h"
#include "verify/demand.h"

namespace onnxfit::verify {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Range kPositive{0.0625, kInfinity};
constexpr Range kScale{0.03125, 0.5};
constexpr Range kInsideOne{-0.96875, 0.96875};
constexpr std::int64_t kLongestRecipe = 1024;

struct Domain {
  Op op;
  int input;
  Range range;
};

// clang-format off
constexpr auto kDomains = std::to_array<Domain>({
    {"Sqrt", 0, kPositive}, {"Log", 0, kPositive}, {"ReduceLogSum", 0, kPositive}, {"Acosh", 0, {1, kInfinity}},
    {"Acos", 0, kInsideOne}, {"Asin", 0, kInsideOne}, {"Atanh", 0, kInsideOne}, {"Tan", 0, {-1.25, 1.25}},
    {"Pow", 1, {0, 3}}, {"BitShift", 1, {0, 7}}, {"ReduceProd", 0, {-2, 2}}, {"Bernoulli", 0, {0, 1}},
    {"BatchNormalization", 4, kPositive}, {"Dropout", 1, {0, 0.75}}, {"Clip", 1, {-2, 0}}, {"Clip", 2, {0.25, 2}},
    {"QuantizeLinear", 1, kScale}, {"DequantizeLinear", 1, kScale},
    {"QLinearConv", 1, kScale}, {"QLinearConv", 4, kScale}, {"QLinearConv", 6, kScale},
    {"QLinearMatMul", 1, kScale}, {"QLinearMatMul", 4, kScale}, {"QLinearMatMul", 6, kScale},
    {"ConstantOfShape", 0, {1, 4}}, {"Tile", 1, {1, 3}}, {"OneHot", 1, {2, 6}}, {"Pad", 1, {0, 1}},
    {"Range", 0, {-2, 2}}, {"Range", 1, {5, 9}}, {"Range", 2, {1, 2}}, {"Loop", 0, {1, 4}},
    {"Slice", 1, {0, 1}}, {"Slice", 2, {2, 5}}, {"Slice", 4, {1, 2}}, {"Trilu", 1, {-2, 2}},
    {"SequenceAt", 1, {-1, 1}}, {"SequenceErase", 1, {-1, 1}}, {"SequenceInsert", 2, {-1, 1}},
    {"SplitToSequence", 1, {1, 2}}, {"CenterCropPad", 1, {2, 9}}, {"Resize", 1, {0, 1}},
    {"NonMaxSuppression", 2, {1, 4}}, {"NonMaxSuppression", 3, {0.25, 0.75}}, {"NonMaxSuppression", 4, {0, 0.5}},
    {"RoiAlign", 1, {0, 9}}, {"RoiAlign", 2, {0, 0}}, {"DFT", 1, {2, 8}}, {"STFT", 1, {1, 4}},
    {"Attention", 6, {1, 2}}, {"TensorScatter", 2, {0, 1}},
    {"HannWindow", 0, {4, 12}}, {"HammingWindow", 0, {4, 12}}, {"BlackmanWindow", 0, {4, 12}},
});
// clang-format on

/// A list of `count` numbers, the one at `i` being `at(i)`.
template <typename At>
Ints listed(std::int64_t count, const At& at) {
  Ints values(count);
  for (std::int64_t i = 0; i < count; ++i) values[i] = at(i);
  return values;
}

bool reads_axes(const Node& node, int input) {
  if (input == 3) return node.is("Slice Pad");
  return input == 1 && (has_trait(node, kReduces) || node.is("CumSum Unsqueeze"));
}

/// The size of `dims` that lies under place `i` when a list of `count` is aligned with its end.
std::int64_t aligned(const Ints& dims, std::int64_t i, std::int64_t count) {
  const std::int64_t axis = std::ssize(dims) - count + i;
  return axis >= 0 ? dims[axis] : 1;
}

std::int64_t length_along(const Node& node, const Ints& dims, std::string_view attribute, std::int64_t usual) {
  std::int64_t axis = node.get<std::int64_t>(attribute) ? *node.get<std::int64_t>(attribute) : usual;
  if (axis < 0) axis += std::ssize(dims);
  return axis >= 0 && axis < std::ssize(dims) ? dims[axis] : 1;
}

/// Values that must suit `data`, the sizes of the node's first input.
std::optional<Ints> recipe_for(const Node& node, int input, std::int64_t count, const Ints& data) {
  if (reads_axes(node, input)) {
    return listed(count, [&](std::int64_t i) { return i == 0 && count < std::ssize(data) ? -1 : i; });
  }
  if (node.is("Resize Upsample")) {
    const auto scale = [&](std::int64_t i) { return i + 2 >= count ? 2 : 1; };
    if (input == 3) return listed(count, [&](std::int64_t i) { return aligned(data, i, count) * scale(i); });
    if (input == (node.opset < 11 ? 1 : 2)) return listed(count, scale);
  }
  if (input != 1) return std::nullopt;
  if (node.is("Expand")) {
    return listed(count, [&](std::int64_t i) { return aligned(data, i, count) == 1 ? 2 : aligned(data, i, count); });
  }
  if (node.is("Split")) {
    const std::int64_t length = length_along(node, data, "axis", 0);
    return listed(count, [&](std::int64_t i) { return length / count + (i == 0 ? length % count : 0); });
  }
  if (!node.is("Squeeze")) return std::nullopt;
  Ints axes;
  for (std::int64_t axis = 0; axis < std::ssize(data); ++axis) {
    if (data[axis] == 1) axes.push_back(axis);
  }
  axes.resize(count);
  return axes;
}

/// The last size of the data comes first, and the rest goes last: as a number, and as -1.
std::vector<Ints> reshape_recipes(std::int64_t count, const Ints& data) {
  if (count == 0) return {};
  Ints sizes = listed(count, [&](std::int64_t i) { return i == 0 && count > 1 ? aligned(data, 0, 1) : 1; });
  Ints inferred = sizes;
  sizes.back() = element_count(data).value_or(0) / std::max<std::int64_t>(sizes.front(), 1);
  inferred.back() = -1;
  return {sizes, inferred};
}

/// The most that a count may be, which is at least 1.
std::optional<std::int64_t> count_limit(const Node& node, int input, const Ints& data) {
  if (node.is("TopK") && input == 1) return length_along(node, data, "axis", -1);
  if (node.is("ReverseSequence") && input == 1) return length_along(node, data, "time_axis", 0);
  if ((node.is("LSTM GRU RNN")) && input == 4) return length_along(node, data, "layout", 0);
  return std::nullopt;
}

bool has_whole_exponent(const Node& pow) {
  if (!pow.input(1)) return false;
  const Facts& exponent = pow.input(1)->facts;
  if (is_integer(exponent.type)) return true;
  return exponent.range.min == exponent.range.max && exponent.range.min == std::floor(exponent.range.min);
}

}  // namespace

void add_parameter_demand(Demand& demand, const Use& use, const Sizes& sizes) {
  const Node& node = *use.node;
  const auto keep_within = [&](const Range& range) { demand.range = demand.range.intersect(range); };
  if (!node.op.domain().empty()) {
    // The integers that such an op reads may be positions, which its kernel need not check.
    const DataType type = node.input(use.index)->facts.type;
    if (type == DataType::Int32 || type == DataType::Int64) keep_within({0, 1});
    return;
  }

  for (const Domain& domain : kDomains) {
    if (domain.op == node.op && domain.input == use.index) keep_within(domain.range);
  }
  if (node.is("Pow") && use.index == 0 && !has_whole_exponent(node)) keep_within(kPositive);
  if (node.is("Reciprocal") || (use.index == 1 && (node.is("Div Mod")))) demand.nonzero = true;

  const Ints data = dims_at(node.input(0), sizes).value_or(Ints());
  if (const auto most = count_limit(node, use.index, data)) keep_within({1, static_cast<double>(*most)});
  const std::int64_t count = element_count(dims_at(node.input(use.index), sizes).value_or(Ints())).value_or(-1);
  if (!demand.recipes.empty() || count < 0 || count > kLongestRecipe) return;
  if (node.is("Reshape") && use.index == 1 && node.input(0)) {
    demand.recipes = reshape_recipes(count, data);
    // Where the data's sizes are guessed, only -1 will do.
    if (!node.input(0)->facts.dims() && !sizes.of_values.contains(node.input(0))) std::ranges::reverse(demand.recipes);
  } else if (std::optional<Ints> recipe = recipe_for(node, use.index, count, data)) {
    demand.recipes = {std::move(*recipe)};
  }
}

}  // namespace onnxfit::verify
