#include "verify/inputs.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "support/text.h"
#include "verify/compare.h"

namespace onnxfit::verify {
namespace {

constexpr int kSequenceLength = 3;

/// Attention over no key and the mean of no element are undefined, and rewrites may differ there.
bool needs_a_true(const Graph& graph) {
  const auto has = [&](std::string_view op) {
    return std::ranges::any_of(graph.nodes(), [&](const Node& node) { return node.op == op; });
  };
  return has("Softmax") || has("Attention") ||
         (has("NonZero") && (has("ReduceMean") || has("ReduceMax") || has("ReduceMin")));
}

/// Adds the named values and all that they are computed from. Returns the names that it found.
std::set<std::string> add_sources(const Graph& graph, const std::set<std::string>& names,
                                  std::unordered_set<const Value*>& sources) {
  std::set<std::string> found;
  std::vector<const Value*> pending;
  const auto seed = [&](const Value* value) {
    if (!value || !names.contains(value->name)) return;
    found.insert(value->name);
    pending.push_back(value);
  };
  std::ranges::for_each(graph.inputs, seed);
  for (const Node& node : graph.nodes()) std::ranges::for_each(node.outputs(), seed);
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (!value || !sources.insert(value).second || !value->producer()) continue;
    pending.insert(pending.end(), value->producer()->inputs().begin(), value->producer()->inputs().end());
  }
  return found;
}

/// Whether the rewritten model indexes with the user's own nodes, and with nothing else.
bool same_indexers(const Demand& original, const Demand& rewritten) {
  const auto spelled = [](const Demand& demand) {
    std::set<std::string> nodes;
    for (const Node* node : demand.indexers) {
      std::string text = cat(node->made_by, " ", node->op, " ", label(*node));
      for (const Value* input : node->inputs()) text += cat(" ", input ? input->name : "");
      nodes.insert(text);
    }
    return nodes;
  };
  return spelled(original) == spelled(rewritten);
}

void fit_type(Demand& demand, const Facts& facts, bool retyped) {
  if (!is_plain(facts.type)) return;
  demand.whole = demand.whole || !is_float(facts.type);
  demand.mask = demand.mask || facts.type == DataType::Bool;
  demand.range = demand.range.intersect(facts.range).intersect(finite_range(facts.type));
  if (retyped && demand.whole) demand.range = demand.range.intersect(integer_range(facts.type));
}

/// For strings, which a model may well cast to numbers, and for the types that we cannot compute with.
TensorPtr make_unusual(DataType type, const Ints& dims, Random& random) {
  const std::int64_t count = element_count(dims).value();
  if (type == DataType::String) {
    std::vector<std::string> strings(count);
    for (std::string& text : strings) text = to_text(random.between(-3, 12));
    return Tensor::of_strings(dims, std::move(strings));
  }
  std::string bytes((count * bit_width(type) + 7) / 8, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random.between(0x20, 0x4f));  // Finite in every 8-bit float.
  return Tensor::of_bytes(type, dims, std::move(bytes));
}

}  // namespace

bool can_make(const Facts& facts) { return facts.container != Container::Other && facts.type != DataType::Undefined; }

InputMaker::InputMaker(const Ports& ports, const Graph& original, const Graph& rewritten,
                       const std::vector<Note>& assumptions, std::uint64_t seed)
    : ports_(ports), needs_a_true_(needs_a_true(original)), random_(seed) {
  std::set<std::string> names;
  for (const Note& assumption : assumptions) names.insert(assumption.tensor);
  std::set<std::string> found = add_sources(original, names, assumed_);
  found.merge(add_sources(rewritten, names, assumed_));
  if (found == names) return;
  for (const Port& port : ports) assumed_.insert(port.original);
}

Demand InputMaker::demand_for(const Port& port, const Ints& dims, const Sizes& sizes) const {
  Demand demand = demand_on(*port.original, dims, sizes);
  demand.negative_defined = demand.negative_defined && !demand.indexers.empty();
  demand.mask = demand.mask && !is_float(port.facts().type);
  demand.mask = demand.mask || (port.name().find("mask") != std::string::npos && demand.indexers.empty());
  const bool retyped = port.rewritten && port.rewritten->facts.type != port.original->facts.type;
  if (port.rewritten) {
    const Demand other = demand_on(*port.rewritten, dims, sizes);
    limit_tables(demand, other.tables);
    demand.outside_defined = demand.outside_defined && other.outside_defined;
    // The user's own lookup needs no test, and whatever feeds it may count on indices as the model was trained on.
    if (same_indexers(demand, other)) demand.negative_defined = demand.outside_defined = false;
    demand.range = demand.range.intersect(port.rewritten->promised);
    demand.whole = demand.whole || !is_float(port.facts().type);
    fit_type(demand, port.rewritten->facts, retyped);
  }
  fit_type(demand, port.facts(), retyped);

  demand.computed_with = demand.computed_with || retyped || !assumed_.empty();
  if (assumed_.contains(port.original) || assumed_.contains(port.rewritten)) {
    demand.negative_defined = demand.outside_defined = false;
    if (demand.whole) demand.range.min = std::max(demand.range.min, std::min(0.0, demand.range.max));
  }
  return demand;
}

TensorPtr InputMaker::make_tensor(const Port& port, const Ints& dims, const Sizes& sizes, Style style) {
  const DataType type = port.facts().type;
  if (!is_plain(type)) return make_unusual(type, dims, random_);
  const Demand demand = demand_for(port, dims, sizes);
  std::vector<double> values = make_elements(demand, dims, style, random_);
  made_masks_ = made_masks_ || demand.mask;
  if (demand.mask && needs_a_true_ && !dims.empty()) {
    for (std::size_t i = 0; i < values.size(); i += dims.back()) values[i] = 1;
  }
  const DataType other = port.rewritten ? port.rewritten->facts.type : type;
  if (is_float(type) && is_float(other) && other != type)
    return Tensor::of_reals(coarser(type, other), dims, values)->cast(type);
  return Tensor::of_reals(type, dims, values);
}

Data InputMaker::make(const Sizes& sizes, Style style) {
  Data data;
  for (std::size_t i = 0; i < ports_.size(); ++i) {
    const Container container = ports_[i].facts().container;
    const bool sequence = container == Container::Sequence || container == Container::OptionalSequence;
    std::vector<TensorPtr> items(sequence ? kSequenceLength : 1);
    for (TensorPtr& item : items) item = make_tensor(ports_[i], sizes.of_ports[i], sizes, style);
    data[ports_[i].name()] = {sequence ? Datum::Kind::Sequence : Datum::Kind::Tensor, std::move(items)};
  }
  return data;
}

}  // namespace onnxfit::verify
