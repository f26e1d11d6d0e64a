#include "verify/demand.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "analysis/selection.h"
#include "ops/traits.h"
#include "opset/schema.h"

namespace onnxfit::verify {
namespace {

constexpr std::int64_t kSmallestTriedSize = 2;
constexpr std::int64_t kUnbounded = std::numeric_limits<std::int64_t>::max();

constexpr std::int64_t kMostPlaces = 64;  // Along a longer axis, it does not matter where an element lies.
constexpr std::size_t kMostThresholds = 64;

using Lead = Tracer::Lead;

std::int64_t integer_attribute(const Node& node, std::string_view name) {
  const Attribute* attribute = attribute_or_default(node, name);
  return attribute && attribute->as<std::int64_t>() ? *attribute->as<std::int64_t>() : 0;
}

std::optional<double> scalar_of(const Value* value) {
  const Tensor* tensor = value ? value->facts.constant.get() : nullptr;
  if (!tensor || tensor->size() != 1 || !is_plain(tensor->type())) return std::nullopt;
  return std::abs(tensor->real(0)) < 0x1p53 ? std::optional(tensor->real(0)) : std::nullopt;
}

bool moves_elements(const Use& use) {
  const Node& node = *use.node;
  if (node.is("Pad") || has_trait(node, kScatters)) return false;
  return moves_input(node, use.index) ||
         (use.index == 0 && (aten_operator(node) == "to" || has_trait(node, kConverts)));
}

/// What the nodes that read one value need of it, and where they take its elements.
class Readers {
 public:
  Readers(const Lead& lead, const Sizes& sizes) : sizes_(sizes) {
    for (const Use& use : lead.value->uses()) visit(use, lead);
  }

  Demand& demand() { return demand_; }
  const std::vector<Lead>& leads() const { return leads_; }

 private:
  void follow(Lead lead) {
    if (lead.width == 0) lead.first = 0;
    if (lead.value) leads_.push_back(lead);
  }

  /// Of a recipe for the whole operand, keeps the part that the input supplies.
  void add_parameter_use(const Use& use, const Lead& lead) {
    const bool had_recipes = !demand_.recipes.empty();
    add_parameter_demand(demand_, use, sizes_);
    for (Ints& recipe : demand_.recipes) {
      if (had_recipes || lead.width == 0 || lead.first + lead.width > std::ssize(recipe)) return;
      recipe = Ints(recipe.begin() + lead.first, recipe.begin() + lead.first + lead.width);
    }
  }

  void visit(const Use& use, const Lead& lead) {
    const Node& node = *use.node;
    if ((node.is_sink() && !node.graph().owner) || node.is("Shape Size IsNaN IsInf")) return;
    if (moves_elements(use)) return follow_move(use, lead);
    demand_.computed_with = true;
    if (add_index_use(use, lead)) return;
    if (!lead.shifted) add_parameter_use(use, lead);
    if (node.is("Add Sub Mul Mod") && lead.value->facts.type == DataType::Int32) demand_.may_wrap = true;
    if (node.is("NonZero") && !lead.shifted) demand_.thresholds.push_back(0);

    const std::optional<double> other = scalar_of(node.input(use.index == 0 ? 1 : 0));
    if (other && !lead.shifted && (has_trait(node, kCompares) || node.is("Min Max"))) {
      demand_.thresholds.push_back(*other);
    } else if (node.is("Clip") && use.index == 0) {
      for (const auto bound : {scalar_of(node.input(1)), scalar_of(node.input(2))}) {
        if (bound) demand_.thresholds.push_back(*bound);
      }
    } else if (node.is("Sub") && use.index == 1 && other == 1 && is_float(lead.value->facts.type)) {
      demand_.mask = true;
    } else if (node.is("Add Mul") && !is_float(lead.value->facts.type)) {
      const auto added = static_cast<std::int64_t>(node.is("Add") ? std::max(0.0, other.value_or(0)) : 0);
      follow({node.output(), 0, 0, std::max(lead.added, added), true});
    }
  }

  void follow_move(const Use& use, Lead lead) {
    const Node& node = *use.node;
    if (!node.output()) return;
    const DataType type = node.output()->facts.type;
    if (type == DataType::Bool && lead.value->facts.type != type) {
      demand_.computed_with = true;
      demand_.thresholds.push_back(0);
      return;
    }
    if (is_plain(type) && type != lead.value->facts.type) {
      demand_.computed_with = demand_.computed_with || is_float(type) || is_float(lead.value->facts.type);
      if (is_float(lead.value->facts.type)) demand_.range = demand_.range.intersect(finite_range(type));
    }
    place(use, lead);
    for (const Value* output : node.outputs()) {
      lead.value = output;
      follow(lead);
    }
  }

  /// Moves `lead` to where the node puts the elements.
  void place(const Use& use, Lead& lead) const {
    const Node& node = *use.node;
    if (node.is("Cast CastLike Identity")) return;
    const Ints before = dims_at(lead.value, sizes_).value_or(Ints());
    const Ints after = dims_at(node.output(), sizes_).value_or(Ints());
    const std::int64_t axis = node.is("Concat") ? integer_attribute(node, "axis") : 0;
    const bool is_short = !after.empty() && after.back() <= kMostPlaces;
    if (is_short && after.back() == 1) {
      lead.first = 0;
      lead.width = 1;
    } else if (node.is("Concat") && is_short && (axis == -1 || axis == std::ssize(after) - 1)) {
      for (int i = 0; i < use.index; ++i) {
        const Ints earlier = dims_at(node.input(i), sizes_).value_or(Ints());
        lead.first += earlier.empty() ? 0 : earlier.back();
      }
    } else if (before.empty() || !is_short || before.back() != after.back() || node.is("Transpose")) {
      lead.width = 0;
    }
  }

  /// The length of an axis of the node's first input.
  std::int64_t length(const Node& node, std::int64_t axis) const {
    const Ints dims = dims_at(node.input(0), sizes_).value_or(Ints());
    if (axis < 0) axis += std::ssize(dims);
    return axis >= 0 && axis < std::ssize(dims) ? dims[axis] : kUnbounded;
  }

  Ints component_tables(const Node& node, const Lead& lead) const {
    const Ints dims = dims_at(node.input(1), sizes_).value_or(Ints());
    const std::int64_t depth = std::clamp<std::int64_t>(dims.empty() ? 1 : dims.back(), 1, kMostPlaces);
    Ints tables;
    for (std::int64_t i = 0; i < depth; ++i) tables.push_back(length(node, integer_attribute(node, "batch_dims") + i));
    if (lead.width == 0 || lead.first + lead.width > depth) return {std::ranges::min(tables)};
    return {tables.begin() + lead.first, tables.begin() + lead.first + lead.width};
  }

  /// PyTorch and TensorFlow leave these unconverted.
  bool add_leftover_use(const Use& use, const Lead& lead) {
    const Node& node = *use.node;
    const std::string_view aten = aten_operator(node);
    if (aten == "index_put" && use.index > 0 && use.index + 2 < node.inputs().size()) {
      return add_indexer(node, lead, {length(node, use.index - 1)}, true);
    }
    if ((aten == "index_select" && use.index == 2) || (node.is("GatherV2") && use.index == 1)) {
      const auto axis = static_cast<std::int64_t>(scalar_of(node.input(3 - use.index)).value_or(0));
      return add_indexer(node, lead, {length(node, axis)}, false);
    }
    if (!node.is("SequenceConstruct") || !node.output()) return false;
    bool found = false;
    for (const Use& reader : node.output()->uses()) {
      if (!aten_operator(*reader.node).starts_with("index") || reader.index != 1) continue;
      found = add_indexer(*reader.node, lead, {length(*reader.node, use.index)}, true);
    }
    return found;
  }

  bool add_index_use(const Use& use, const Lead& lead) {
    const Node& node = *use.node;
    if (lead.value->facts.type == DataType::Bool) return false;
    if (node.is("OneHot") && use.index == 0) {
      const auto depth = static_cast<std::int64_t>(scalar_of(node.input(1)).value_or(0));
      return add_indexer(node, lead, {depth > 0 ? depth : kSmallestTriedSize}, node.opset >= 11, depth > 0);
    }
    if (node.is("RotaryEmbedding") && use.index == 3) {
      const Ints cache = dims_at(node.input(1), sizes_).value_or(Ints());
      return add_indexer(node, lead, {cache.empty() ? kSmallestTriedSize : cache.front()}, false);
    }
    if (use.index != 1) return add_leftover_use(use, lead);

    const auto* reduction = node.get<std::string>("reduction");
    const bool overwrites = has_trait(node, kScatters) && (!reduction || *reduction == "none") && !lead.shifted;
    if (node.is("GatherND ScatterND")) {
      demand_.distinct_rows = demand_.distinct_rows || overwrites;
      return add_indexer(node, lead, component_tables(node, lead), true);
    }
    if (node.is("Gather GatherElements Scatter ScatterElements")) {
      if (overwrites) demand_.distinct_axis = integer_attribute(node, "axis");
      return add_indexer(node, lead, {length(node, integer_attribute(node, "axis"))}, node.opset >= 11);
    }
    if (node.is("MaxUnpool")) {
      demand_.distinct_rows = true;
      return add_indexer(node, lead, {element_count(dims_at(lead.value, sizes_).value_or(Ints())).value_or(1)}, false);
    }
    if (node.is("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")) {
      return add_indexer(node, lead, {length(node, 1)}, false);
    }
    return add_leftover_use(use, lead);
  }

  bool add_indexer(const Node& node, const Lead& lead, Ints tables, bool negative, bool outside = false) {
    for (std::int64_t& table : tables) {
      // Adding the table's whole length is how negative indices are wrapped, and says nothing of the others.
      if (table != kUnbounded && lead.added > 0) table = lead.added < table ? table - lead.added : kUnbounded;
    }
    limit_tables(demand_, tables);
    demand_.whole = true;
    demand_.negative_defined = demand_.negative_defined && negative && !lead.shifted;
    demand_.outside_defined = demand_.outside_defined && outside;
    demand_.indexers.insert(&node);
    return true;
  }

  const Sizes& sizes_;
  Demand demand_;
  std::vector<Lead> leads_;
};

void merge_demand(Demand& demand, const Demand& other) {
  demand.range = demand.range.intersect(other.range);
  for (const auto any : {&Demand::whole, &Demand::nonzero, &Demand::mask, &Demand::computed_with, &Demand::may_wrap,
                         &Demand::distinct_rows}) {
    demand.*any = demand.*any || other.*any;
  }
  for (const auto all : {&Demand::negative_defined, &Demand::outside_defined}) demand.*all = demand.*all && other.*all;
  for (const double threshold : other.thresholds) {
    if (demand.thresholds.size() < kMostThresholds && std::ranges::count(demand.thresholds, threshold) == 0)
      demand.thresholds.push_back(threshold);
  }
  if (demand.recipes.empty()) demand.recipes = other.recipes;
  if (!demand.distinct_axis) demand.distinct_axis = other.distinct_axis;
  limit_tables(demand, other.tables);
  demand.indexers.insert(other.indexers.begin(), other.indexers.end());
}

}  // namespace

std::optional<Ints> dims_at(const Value* value, const Sizes& sizes) {
  if (const auto found = sizes.of_values.find(value); found != sizes.of_values.end()) return found->second;
  if (!value || !value->facts.shape) return std::nullopt;
  Ints dims;
  for (const Dim& dim : *value->facts.shape) dims.push_back(dim.value().value_or(sizes.unknown));
  return dims;
}

void limit_tables(Demand& demand, const Ints& tables) {
  if (tables.empty()) return;
  if (demand.tables.size() <= 1)
    demand.tables.resize(tables.size(), demand.tables.empty() ? kUnbounded : demand.tables[0]);
  for (std::size_t i = 0; i < demand.tables.size(); ++i) {
    const std::int64_t limit = demand.tables.size() == tables.size() ? tables[i] : std::ranges::min(tables);
    demand.tables[i] = std::min(demand.tables[i], limit);
  }
}

Demand Tracer::demand_on(const Value& input, const Ints& dims) {
  const Lead start{&input, 0, dims.empty() ? 1 : dims.back()};
  // Depth first, without recursion, since a chain can be as long as the graph.
  std::vector<std::pair<Lead, std::optional<Readers>>> pending;
  pending.emplace_back(start, std::nullopt);
  while (!pending.empty()) {
    auto& [lead, readers] = pending.back();
    if (!readers && !found_.contains(lead)) {
      for (const Lead& next : std::vector(readers.emplace(lead, sizes_).leads()))
        pending.emplace_back(next, std::nullopt);
      continue;
    }
    if (readers) {
      for (const Lead& next : readers->leads()) merge_demand(readers->demand(), found_.at(next));
      found_.emplace(lead, std::move(readers->demand()));
    }
    pending.pop_back();
  }
  Demand demand = found_.at(start);
  std::ranges::sort(demand.thresholds);
  std::erase_if(demand.recipes, [&](const Ints& recipe) { return std::ssize(recipe) != element_count(dims); });
  if (std::ranges::all_of(demand.tables, [](std::int64_t table) { return table == kUnbounded; })) demand.tables.clear();
  std::ranges::replace(demand.tables, kUnbounded, kSmallestTriedSize);
  return demand;
}

}  // namespace onnxfit::verify
