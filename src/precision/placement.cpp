#include "precision/placement.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "ops/traits.h"
#include "split/min_cut.h"
#include "support/text.h"

namespace onnxfit::precision {
namespace {

// What the cut weighs. A row of light nodes goes to half if it is long enough to repay its casts.
constexpr std::int64_t kLightGain = 1;
constexpr std::int64_t kCastCost = 12;
constexpr std::int64_t kDecided = std::int64_t{1} << 30;

bool touches_floats(const Node& node) {
  return !node.is("Constant") && !has_trait(node, kMeasures) &&
         (std::ranges::any_of(node.inputs(), holds_floats) || std::ranges::any_of(node.outputs(), holds_floats));
}

bool reads_weights(const Node& node) {
  constexpr std::int64_t kLeastElements = 1024;
  return std::ranges::any_of(node.inputs(), [](const Value* input) {
    return holds_floats(input) && input->is_stored() && input->facts.constant &&
           input->facts.constant->size() > kLeastElements;
  });
}

/// A layer whose work is many times its elements, as that of a Conv is. An outer product is none.
bool is_heavy(const Node& node) {
  const bool is_layer = node.is("Attention Conv ConvTranspose DeformConv Einsum GRU Gemm LSTM MatMul RNN");
  const InternedShape shape = is_layer ? node.input(0)->facts.shape : InternedShape();
  const bool is_outer_product = node.is("MatMul") && shape && !shape->empty() && shape->back() == 1;
  return is_layer && !is_outer_product;
}

double least_normal(DataType type) { return type == DataType::Float16 ? 0x1p-14 : 0x1p-126; }

std::optional<Cause> cause_in(const Node& node, DataType type, const Target& target, const Magnitudes& magnitudes) {
  if (!node.subgraphs().empty()) return Cause::Subgraph;
  const auto is_dequantized = [](const Value* input) {
    return input && input->producer_op() == Op("DequantizeLinear");
  };
  if (node.is("QuantizeLinear DequantizeLinear") || std::ranges::any_of(node.inputs(), is_dequantized))
    return Cause::Quantized;
  std::vector<const Value*> rounded;
  for (std::size_t i = 0; i < node.inputs().size(); ++i) {
    if (follows_node(node, i, type)) rounded.push_back(node.input(i));
  }
  std::ranges::copy_if(node.outputs(), std::back_inserter(rounded), holds_floats);
  for (const Value* value : rounded) {
    const double magnitude = magnitudes.at(value->name);
    if (magnitude * kHeadroom > finite_range(type).max) return Cause::Overflow;
    // A bias is added to larger numbers, where a scale or an epsilon has its effect by itself.
    const bool is_bias = is_heavy(node) && value == node.input(2);
    if (magnitude > 0 && magnitude < least_normal(type) && !is_bias) return Cause::Vanishes;
  }
  return can_halve(node, type, target) ? std::nullopt : std::optional(Cause::Unsupported);
}

FloatNode explain(const Node& node, Cause cause, DataType type) {
  const auto because = [&](const char* code, const std::string& message) {
    return FloatNode{label(node), to_text(node.op), code, message};
  };
  switch (cause) {
    case Cause::Overflow:
      return because("overflow", cat("Numbers overflow ", type, ", or come near that."));
    case Cause::Vanishes:
      return because("vanishes", cat("Numbers are too small for ", type, "."));
    case Cause::Indices:
      return because("indices", "Floats carry sizes, positions or indices.");
    case Cause::Accumulates:
      return because("accumulates", "It adds to a long running sum, in which every rounding would stay.");
    case Cause::Accuracy:
      return because("accuracy", "Rounding there costs the most accuracy.");
    case Cause::Quantized:
      return because("quantized", "It belongs to a quantized layer.");
    case Cause::Subgraph:
      return because("subgraph", "What a subgraph computes is not measured.");
    case Cause::Unsupported:
      return because("unsupported", cat("The target or the opset lacks the op in ", type, "."));
    case Cause::Casts:
      break;
  }
  return because("casts", "That takes fewer casts.");
}

}  // namespace

Placement::Placement(const Graph& graph, DataType type, const Target& target, const Magnitudes& magnitudes)
    : graph_(graph), type_(type) {
  for (const Node& node : graph.nodes()) {
    places_[&node] = nodes_.size();
    nodes_.push_back(&node);
    causes_.push_back(touches_floats(node) ? cause_in(node, type, target, magnitudes) : std::nullopt);
  }
  keep_indices();
  keep_running_sums();
}

void Placement::keep(std::size_t node, Cause cause) {
  if (!causes_[node]) causes_[node] = cause;
}

/// A sample says nothing of these, since they grow with the sizes, and one that is off by 1 is another index.
void Placement::keep_indices() {
  std::unordered_set<const Value*> counts;  // Floats that follow from integers and constants alone.
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    const Node& node = *nodes_[i];
    if (!holds_floats(node.output()) || node.output()->facts.constant || is_heavy(node)) continue;
    const Facts* source = node.is("Cast") ? &node.input(0)->facts : nullptr;
    const bool starts =
        node.is("Range") || (source && is_integer(source->type) && !source->range.within(integer_range(type_)));
    const auto is_count = [&](const Value* input) { return counts.contains(input); };
    const auto is_other = [&](const Value* input) {
      return holds_floats(input) && !input->facts.constant && !is_count(input);
    };
    if (!starts && (std::ranges::none_of(node.inputs(), is_count) || std::ranges::any_of(node.inputs(), is_other)))
      continue;
    keep(i, Cause::Indices);
    if (!node.is("Sin Cos")) counts.insert(node.outputs().begin(), node.outputs().end());
  }

  std::unordered_set<const Value*> indices;  // Floats that become integers, back to the last layer.
  const auto is_index = [&](const Value* value) {
    return holds_floats(value) && (value->feeds_shape || indices.contains(value));
  };
  for (std::size_t i = nodes_.size(); i-- > 0;) {
    const Node& node = *nodes_[i];
    const bool ends = node.is("Cast") && holds_floats(node.input(0)) && is_integer(node.output()->facts.type);
    if (is_heavy(node) || (!ends && std::ranges::none_of(node.outputs(), is_index))) continue;
    keep(i, Cause::Indices);
    indices.insert(node.inputs().begin(), node.inputs().end());
  }
}

/// A transformer's residual stream. Its roundings reach all later layers, and cost the most on rare inputs that a few
/// samples do not hold. Keeping it costs next to no work.
void Placement::keep_running_sums() {
  constexpr int kLeastTerms = 6;
  const auto adds_tensors = [](const Node* node) {
    return node && node->is("Add") && holds_floats(node->output()) && !node->input(0)->facts.constant &&
           !node->input(1)->facts.constant;
  };
  const auto source_of = [](const Value* value) {
    while (value->producer() && value->producer()->is("Cast Dropout Identity")) value = value->producer()->input(0);
    return value->producer();
  };
  std::unordered_map<const Node*, int> terms;
  for (const Node* node : nodes_ | std::views::filter(adds_tensors)) {
    int before = 0;
    for (const Value* input : node->inputs()) before = std::max(before, terms[source_of(input)]);
    terms[node] = before + 1;
  }
  for (const Node* node : nodes_ | std::views::reverse | std::views::filter(adds_tensors)) {
    if (terms[node] < kLeastTerms) continue;
    keep(places_.at(node), Cause::Accumulates);
    for (const Value* input : node->inputs()) terms[source_of(input)] = kLeastTerms;
  }
}

NodeFlags Placement::in_half() const {
  MinCut cut;
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    const Node& node = *nodes_[i];
    const bool is_free = touches_floats(node) && !causes_[i];
    cut.gain(cut.add(), !is_free ? -kDecided : is_heavy(node) || reads_weights(node) ? kDecided : kLightGain);
  }
  const int outside = cut.add();  // The caller, and the nodes of subgraphs.
  cut.gain(outside, -kDecided);
  // All readers of a tensor share one cast to the other type.
  const auto weigh_casts = [&](const Value* value) {
    if (!holds_floats(value) || value->is_stored()) return;
    const int source = value->producer() ? static_cast<int>(places_.at(value->producer())) : outside;
    const int all_half = cut.add();
    const int any_half = cut.add();
    cut.imply(source, all_half, kCastCost);
    cut.imply(any_half, source, kCastCost);
    for (const Use& use : value->uses()) {
      if (has_trait(*use.node, kMeasures)) continue;
      const int reader = places_.contains(use.node) ? static_cast<int>(places_.at(use.node)) : outside;
      cut.imply(all_half, reader);
      cut.imply(reader, any_half);
    }
  };
  std::ranges::for_each(fed_inputs(graph_), weigh_casts);
  for (const Node* node : nodes_) std::ranges::for_each(node->outputs(), weigh_casts);
  std::vector<bool> chosen = cut.best();
  chosen.resize(nodes_.size());
  return chosen;
}

std::vector<std::size_t> Placement::rounding(const NodeFlags& in_half) const {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    if (in_half[i] && (!is_movement(*nodes_[i]) || reads_weights(*nodes_[i]))) found.push_back(i);
  }
  return found;
}

MixedPrecision Placement::describe(const NodeFlags& in_half, const std::vector<double>& work) const {
  MixedPrecision description{to_text(type_)};
  double total = 0;
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    if (!touches_floats(*nodes_[i])) continue;
    total += work[i];
    if (in_half[i]) {
      description.work += work[i];
    } else {
      description.in_float32.push_back(explain(*nodes_[i], causes_[i].value_or(Cause::Casts), type_));
    }
  }
  description.work = total > 0 ? description.work / total : 0;
  return description;
}

}  // namespace onnxfit::precision
