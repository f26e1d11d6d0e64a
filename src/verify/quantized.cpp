#include "verify/quantized.h"

#include <algorithm>
#include <cmath>

#include "analysis/quantization.h"
#include "analysis/selection.h"

namespace onnxfit::verify {
namespace {

/// In steps: how far the sums of two float kernels can lie apart.
constexpr double kTieWidth = 1.0 / 64;
/// In steps: half for the rounding, one for a range that is no longer clipped, and half for a kernel that cuts off.
constexpr double kUnroundedSlack = 2;
constexpr std::int64_t kElementsPerTie = 200;

/// The grid that the value's levels or numbers are on.
std::optional<Grid> grid_behind(const Value& value) {
  const Node* node = value.producer();
  // An op that takes and gives levels without a scale of its own only moves them.
  while (node && !grid_of(*node) && !quantizes(*node) && is_level_type(value.facts.type)) {
    const auto is_alike = [&](const Value* input) {
      return input && input->producer() && input->facts.type == value.facts.type;
    };
    const auto moved = std::ranges::find_if(node->inputs(), is_alike);
    node = moved == node->inputs().end() ? nullptr : (*moved)->producer();
  }
  return node ? grid_of(*node) : std::nullopt;
}

bool are_comparable(const TensorPtr& a, const TensorPtr& b) {
  return a && b && a->dims() == b->dims() && is_plain(a->type()) && is_plain(b->type());
}

double squared_distance(const std::vector<double>& a, const std::vector<double>& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += std::isfinite(a[i] - b[i]) ? (a[i] - b[i]) * (a[i] - b[i]) : 0;
  return sum;
}

/// ONNX Runtime's kernels for these do not round to the nearest level.
bool misses_nearest_level(const Node& node) {
  const auto* mode = node.get<std::string>("mode");
  return node.is("com.microsoft::QLinearSoftmax") || (node.is("Resize") && mode && *mode != "nearest");
}

TensorPtr on_dynamic_grid(const Tensor& tensor) {
  constexpr double kHighestLevel = 255;
  std::vector<double> values = tensor.reals();
  if (values.empty() || !std::ranges::all_of(values, [](double x) { return std::isfinite(x); })) return nullptr;
  const auto [least, greatest] = std::ranges::minmax(values);
  // In float32, as the op has it. The zero point of a symmetric range is a tie, which doubles may break otherwise.
  const auto low = static_cast<float>(std::min(least, 0.0));
  const float step = (static_cast<float>(std::max(greatest, 0.0)) - low) / static_cast<float>(kHighestLevel);
  if (step == 0) return nullptr;
  const double zero = std::nearbyint(-low / step);
  for (double& x : values) {
    // The extremes take the ends of the grid even at a tie, or the next grid would be another.
    const double level =
        x == greatest && x > 0 ? kHighestLevel : std::min(std::nearbyint(x / step) + zero, kHighestLevel);
    x = (level - zero) * step;
  }
  return Tensor::of_reals(tensor.type(), tensor.dims(), values);
}

}  // namespace

bool is_near_quantization(const Value& value) {
  const auto is_quantizing = [](const Use& use) { return quantizes(*use.node); };
  return is_level_type(value.facts.type) || is_quantized_op(*value.producer()) ||
         std::ranges::any_of(value.uses(), is_quantizing);
}

Datum in_terms_of(const Value& value, const Datum& expected, const Datum& actual) {
  const TensorPtr levels = expected.tensor();
  const TensorPtr twin = actual.tensor();
  if (!are_comparable(levels, twin) || !is_level_type(levels->type()) || levels->type() == twin->type())
    return expected;
  const std::vector<double> original = levels->reals();
  std::vector<double> moved = original;
  if (levels->type() == DataType::UInt8 && twin->type() == DataType::Int8) {
    for (double& level : moved) level -= 128;
  } else if (const std::optional<Grid> grid = grid_behind(value); grid && is_float(twin->type())) {
    for (double& level : moved) level = grid->real(level);
  }
  // A wider type may also just carry the same levels.
  const std::vector<double> given = twin->reals();
  const bool are_whole = std::ranges::all_of(given, [](double x) { return x == std::nearbyint(x); });
  if (are_whole && squared_distance(original, given) <= squared_distance(moved, given)) return expected;
  return Tensor::of_reals(twin->type(), levels->dims(), moved);
}

const Node* nearest_rounding(const std::vector<const Node*>& nodes) {
  const auto found = std::ranges::find_if(
      nodes, [](const Node* node) { return node->is("Round") || (node->is("QuantizeLinear") && grid_of(*node)); });
  return found == nodes.end() ? nullptr : *found;
}

bool differs_only_at_ties(const Value& value, const Datum& expected, const Datum& actual, const Node* rounding,
                          const Datum& unrounded) {
  const std::optional<Grid> grid = grid_behind(value);
  if (!grid || !are_comparable(expected.tensor(), actual.tensor())) return false;
  const std::vector<double> wanted = expected.tensor()->reals();
  const std::vector<double> given = actual.tensor()->reals();
  const double step = is_float(value.facts.type) ? grid->step : 1;
  const bool anywhere = misses_nearest_level(*value.producer());
  const TensorPtr numbers =
      rounding && are_comparable(unrounded.tensor(), actual.tensor()) ? unrounded.tensor() : nullptr;
  const double unit = numbers && grid_of(*rounding) ? grid_of(*rounding)->step : 1;
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < std::ssize(wanted); ++i) {
    const double levels = std::abs(wanted[i] - given[i]) / step;
    if (levels <= kTieWidth) continue;
    if (!(std::abs(levels - 1) <= kTieWidth)) return false;
    const double steps = numbers ? numbers->real(i) / unit : 0.5;
    if (!anywhere && !(std::abs(steps - std::floor(steps) - 0.5) <= kTieWidth)) return false;
    ++count;
  }
  return anywhere || numbers || count <= 1 + std::ssize(wanted) / kElementsPerTie;
}

bool differs_only_by_rounding(const Value& value, const Datum& expected, const Datum& actual) {
  const std::optional<Grid> grid = grid_behind(value);
  const TensorPtr wanted = expected.tensor();
  const TensorPtr given = actual.tensor();
  if (!grid || !are_comparable(wanted, given) || !is_float(wanted->type()) || !is_float(given->type())) return false;
  return std::ranges::equal(wanted->reals(), given->reals(),
                            [&](double a, double b) { return std::abs(a - b) <= kUnroundedSlack * grid->step; });
}

bool put_on_dynamic_grids(const Graph& graph, Data& data) {
  bool any = false;
  for (const Node& node : graph.nodes()) {
    if (!node.is("DynamicQuantizeLinear com.microsoft::DynamicQuantizeMatMul") || !node.input(0)) continue;
    const auto found = data.find(node.input(0)->name);
    const TensorPtr tensor = found == data.end() ? nullptr : found->second.tensor();
    if (const TensorPtr moved = tensor && is_float(tensor->type()) ? on_dynamic_grid(*tensor) : nullptr) {
      found->second = moved;
      any = true;
    }
  }
  return any;
}

const Value* scale_of_sums(const Value& value) {
  const Node* product = produced_by(&value, "Mul");
  for (std::size_t side = 0; product && side < 2; ++side) {
    const Node* cast = produced_by(product->input(side), "Cast");
    const Node* add = cast ? produced_by(cast->input(0), "Add") : nullptr;
    if (add && produced_by(add->input(0), "ConvInteger MatMulInteger")) return product->input(1 - side);
  }
  return nullptr;
}

bool quantizes_out_of_sight(const Node& node) {
  bool found = node.is("com.microsoft::DynamicQuantizeLSTM");
  for (const Graph* subgraph : node.subgraphs())
    for_each_node(*subgraph, [&](const Node& inner) { found = found || quantizes(inner); });
  return found;
}

double drift(const Data& expected, const Data& actual) {
  double largest = 0;
  for (const auto& [name, datum] : expected) {
    const TensorPtr wanted = datum.tensor();
    const TensorPtr given = actual.contains(name) ? actual.at(name).tensor() : nullptr;
    if (!are_comparable(wanted, given) || !is_float(wanted->type())) continue;
    const std::vector<double> numbers = wanted->reals();
    const double size = squared_distance(numbers, std::vector<double>(numbers.size()));
    if (size > 0) largest = std::max(largest, std::sqrt(squared_distance(numbers, given->reals()) / size));
  }
  return largest;
}

}  // namespace onnxfit::verify
