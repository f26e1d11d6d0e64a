#include "verify/inputs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "support/text.h"
#include "verify/compare.h"
#include "verify/scope.h"

namespace onnxfit::verify {
namespace {

constexpr int kSequenceLength = 3;

constexpr std::int64_t kAnySize = 1 << 30;

/// Adds the values, and all whose elements they are computed from.
void add_sources(std::vector<const Value*> pending, std::unordered_set<const Value*>& sources) {
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (!value || !sources.insert(value).second || !value->producer()) continue;
    if (value->producer()->is("Shape") || value->producer()->is("Size")) continue;
    std::ranges::copy(value->producer()->inputs(), std::back_inserter(pending));
    for (const Graph* graph : value->producer()->subgraphs())
      std::ranges::copy(graph->outputs(), std::back_inserter(pending));
  }
}

/// The sources of one input of each node that has one of these ops.
std::unordered_set<const Value*> sources_of(const Graph& graph,
                                            std::initializer_list<std::pair<Op, std::size_t>> inputs) {
  std::vector<const Value*> operands;
  for_each_node(graph, [&](const Node& node) {
    for (const auto& [op, index] : inputs) {
      if (node.op == op) operands.push_back(node.input(index));
    }
  });
  std::unordered_set<const Value*> sources;
  add_sources(std::move(operands), sources);
  return sources;
}

/// Attention over no key is undefined, and rewrites may differ there.
std::unordered_set<const Value*> attention_masks(const Graph& graph,
                                                 const std::unordered_set<const Value*>& selecting) {
  std::unordered_set<const Value*> masks = sources_of(graph, {{"Softmax", 0}, {"LogSoftmax", 0}});
  std::erase_if(masks, [&](const Value* value) { return selecting.contains(value); });
  for_each_node(graph, [&](const Node& node) {
    if (node.op.name().ends_with("Attention")) add_sources({node.inputs().begin(), node.inputs().end()}, masks);
  });
  return masks;
}

bool has_loop(const Graph& graph) {
  bool found = false;
  for_each_node(graph, [&](const Node& node) { found = found || node.is("Loop"); });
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

void fit_type(Demand& demand, DataType type, bool retyped) {
  if (!is_plain(type)) return;
  demand.whole = demand.whole || !is_float(type);
  demand.mask = demand.mask || type == DataType::Bool;
  demand.range = demand.range.intersect(finite_range(type));
  if (retyped && demand.whole) demand.range = demand.range.intersect(integer_range(type));
}

/// Elements in the port's type, that the rewritten model's type holds too.
TensorPtr stored_for(const Port& port, const Ints& dims, const std::vector<double>& values) {
  const DataType type = port.facts().type;
  const DataType other = port.rewritten ? port.rewritten->facts.type : type;
  if (is_float(type) && is_float(other) && other != type)
    return Tensor::of_reals(coarser(type, other), dims, values)->cast(type);
  return Tensor::of_reals(type, dims, values);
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

bool is_affordable(const Sizes& sizes) {
  std::int64_t left = kMostInputElements;
  for (const Ints& dims : sizes.of_ports) {
    left -= std::min(element_count(dims).value_or(left + 1), left + 1);
    if (left < 0) return false;
  }
  return true;
}

InputMaker::InputMaker(const Ports& ports, const Graph& original, const Graph& rewritten,
                       const std::vector<Note>& assumptions, std::uint64_t seed)
    : ports_(ports),
      selecting_(sources_of(original, {{"NonZero", 0}, {"Compress", 1}, {"NonMaxSuppression", 1}})),
      needs_a_true_(attention_masks(original, selecting_)),
      unpadded_(sources_of(original, {{"com.microsoft::GroupQueryAttention", 5}})),
      may_be_large_(!has_loop(original)),
      any_sizes_{.unknown = kAnySize},
      in_rewritten_(any_sizes_),
      random_(seed) {
  if (std::ranges::all_of(assumptions, is_about_sizes)) return;
  const std::array<ValueIndex, 2> indices = {index_values(original), index_values(rewritten)};
  for (const Note& assumption : assumptions) {
    if (is_about_sizes(assumption)) continue;
    std::vector<const Value*> subjects;
    for (const ValueIndex& index : indices) {
      if (index.contains(assumption.tensor)) subjects.push_back(index.at(assumption.tensor));
    }
    // One that names no tensor may be about any.
    if (subjects.empty()) std::ranges::transform(ports, std::back_inserter(subjects), &Port::original);
    add_sources(std::move(subjects), assumed_);
  }
}

Demand InputMaker::demand_for(const Port& port, const Ints& dims, Tracer& tracer) {
  Demand demand = tracer.demand_on(*port.original, dims);
  demand.negative_defined = demand.negative_defined && !demand.indexers.empty();
  demand.mask = demand.mask && !is_float(port.facts().type);
  demand.mask = demand.mask || (port.name().find("mask") != std::string::npos && demand.indexers.empty());
  demand.selects = selecting_.contains(port.original);
  demand.whole = demand.whole || !is_float(port.facts().type);
  demand.range = demand.range.intersect(port.original->facts.range);
  const bool assumed = assumed_.contains(port.original) || assumed_.contains(port.rewritten);
  const bool retyped = port.rewritten && port.rewritten->facts.type != port.original->facts.type;
  if (port.rewritten) {
    const Demand other = in_rewritten_.demand_on(*port.rewritten, dims);
    // An assumption's bounds are in its words alone, but they are those of the table that it looks up.
    const auto is_bound = [](std::int64_t table) { return table < kAnySize / 2; };
    if (assumed && demand.tables.empty() && std::ranges::all_of(other.tables, is_bound))
      limit_tables(demand, other.tables);
    // The user's own lookup needs no test, and whatever feeds it may count on indices as the model was trained on.
    if (same_indexers(demand, other)) demand.negative_defined = demand.outside_defined = false;
    fit_type(demand, port.rewritten->facts.type, retyped);
  }
  fit_type(demand, port.facts().type, retyped);

  demand.computed_with = demand.computed_with || retyped || !assumed_.empty();
  demand.may_wrap = demand.may_wrap && may_be_large_ && !assumed && !retyped && !port.original->feeds_shape &&
                    demand.tables.empty() && !demand.mask;
  if (assumed) {
    demand.negative_defined = demand.outside_defined = false;
    if (demand.whole) demand.range.min = std::max(demand.range.min, std::min(0.0, demand.range.max));
  }
  return demand;
}

TensorPtr InputMaker::make_tensor(const Port& port, const Ints& dims, const Demand& demand, Style style) {
  if (!is_plain(port.facts().type)) return make_unusual(port.facts().type, dims, random_);
  if (demand.mask || demand.selects) further_styles_.insert({Style::Low, Style::High});
  if (demand.selects && !demand.mask && !demand.thresholds.empty()) further_styles_.insert(Style::Level);
  if (demand.may_wrap) further_styles_.insert(Style::Large);
  std::vector<double> values = make_elements(demand, dims, style, random_);
  if (demand.mask && needs_a_true_.contains(port.original) && !dims.empty()) {
    for (std::size_t i = 0; i < values.size(); i += dims.back()) values[i] = 1;
  }
  if (demand.mask && unpadded_.contains(port.original)) std::ranges::fill(values, 1);
  return stored_for(port, dims, values);
}

Data InputMaker::make(const Sizes& sizes, Style style, bool (*only)(const Value&)) {
  Tracer tracer(sizes);
  Data data;
  for (std::size_t i = 0; i < ports_.size(); ++i) {
    if (only && !only(*ports_[i].original)) continue;
    if (ports_[i].fixed()) {
      data[ports_[i].name()] = ports_[i].fixed();
      continue;
    }
    const Demand demand = demand_for(ports_[i], sizes.of_ports[i], tracer);
    const Container container = ports_[i].facts().container;
    const bool sequence = container == Container::Sequence || container == Container::OptionalSequence;
    std::vector<TensorPtr> items(sequence ? kSequenceLength : 1);
    for (TensorPtr& item : items) item = make_tensor(ports_[i], sizes.of_ports[i], demand, style);
    data[ports_[i].name()] = {sequence ? Datum::Kind::Sequence : Datum::Kind::Tensor, std::move(items)};
  }
  return data;
}

TensorPtr InputMaker::make_near(std::size_t port, const Sizes& sizes, double number, bool exact) {
  const Facts& facts = ports_[port].facts();
  if (facts.container != Container::Tensor || !is_plain(facts.type) || ports_[port].fixed()) return nullptr;
  const Ints& dims = sizes.of_ports[port];
  Tracer tracer(sizes);
  const Demand demand = demand_for(ports_[port], dims, tracer);
  return stored_for(ports_[port], dims,
                    make_elements_near(demand, element_count(dims).value(), number, exact, random_));
}

}  // namespace onnxfit::verify
