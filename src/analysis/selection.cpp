#include "analysis/selection.h"

#include <algorithm>
#include <set>
#include <string>

#include "ops/traits.h"
#include "opset/schema.h"
#include "support/text.h"

namespace onnxfit {
namespace {

// How many nodes are looked at behind a value. Exporters' patterns are far shorter.
constexpr std::size_t kMostNodes = 64;
constexpr int kMostComparedLevels = 4;

std::int64_t integer_or(const Node& node, std::string_view name, std::int64_t fallback) {
  const auto* value = node.get<std::int64_t>(name);
  return value ? *value : fallback;
}

std::optional<Selection> aten_selection(const Node& index) {
  const Node* list = produced_by(index.input(1), "SequenceConstruct");
  if (!list) return std::nullopt;
  const auto& indices = list->inputs();
  const auto given = [](const Value* value) { return value != nullptr; };
  if (std::ranges::count_if(indices, given) != 1) return std::nullopt;
  const auto mask = std::ranges::find_if(indices, given);
  if ((*mask)->facts.type != DataType::Bool && (*mask)->facts.type != DataType::UInt8) return std::nullopt;
  return Selection{index.input(0), *mask, static_cast<int>(mask - indices.begin()), {&index}};
}

/// PyTorch 1.6 and 1.7 write this for a mask of any rank, though it is valid only for one of rank 1.
std::optional<Selection> gather_selection(const Node& gather) {
  const Node* squeeze = produced_by(gather.input(1), "Squeeze");
  if (!squeeze || parameter_ints(*squeeze, "axes") != Ints{1}) return std::nullopt;
  const Node* nonzero = nonzero_behind(squeeze->input(0));
  std::int64_t axis = integer_or(gather, "axis", 0);
  if (axis < 0) axis += gather.input(0)->facts.rank().value_or(0);
  if (!nonzero || axis < 0) return std::nullopt;
  return Selection{gather.input(0), nonzero->input(0), static_cast<int>(axis), {&gather, squeeze, nonzero}};
}

bool same_value(const Value* a, const Value* b, int levels) {
  if (a == b) return true;
  if (!a || !b) return false;
  if (a->facts.constant && b->facts.constant) return *a->facts.constant == *b->facts.constant;
  const Node* first = a->producer();
  const Node* second = b->producer();
  return levels > 0 && first && second && is_elementwise(*first) && second->op == first->op &&
         first->attributes == second->attributes &&
         std::ranges::equal(first->inputs(), second->inputs(),
                            [&](const Value* x, const Value* y) { return same_value(x, y, levels - 1); });
}

}  // namespace

Node* produced_by(const Value* value, const OpSet& ops) {
  Node* node = value && ops.contains(value->producer_op()) ? value->producer() : nullptr;
  return node && !node->opaque && (node->input(0) || node->is("SequenceConstruct")) ? node : nullptr;
}

std::string_view aten_operator(const Node& node) {
  const auto* name = node.get<std::string>("operator");
  return node.is("ATen org.pytorch.aten::ATen") && name && node.input(0) ? std::string_view(*name) : "";
}

Node* nonzero_behind(const Value* positions) {
  const Node* transpose = produced_by(positions, "Transpose");
  if (!transpose) return nullptr;
  const Ints* order = transpose->get<Ints>("perm");
  return !order || *order == Ints{1, 0} ? produced_by(transpose->input(0), "NonZero") : nullptr;
}

std::optional<Selection> as_selection(const Value& value) {
  if (const Node* gather = produced_by(&value, "Gather")) return gather_selection(*gather);
  if (const Node* gather = produced_by(&value, "GatherND")) {
    const Node* nonzero = nonzero_behind(gather->input(1));
    if (!nonzero || integer_or(*gather, "batch_dims", 0) != 0) return std::nullopt;
    return Selection{gather->input(0), nonzero->input(0), 0, {gather, nonzero}};
  }
  const Node* node = value.producer();
  return node && aten_operator(*node) == "index" ? aten_selection(*node) : std::nullopt;
}

std::optional<Selection> selection_behind(const Value& value) {
  std::vector<const Value*> reached{&value};
  for (std::size_t i = 0; i < std::min(reached.size(), kMostNodes); ++i) {
    if (auto selection = as_selection(*reached[i])) return selection;
    const Node* node = reached[i]->producer();
    if (!node || !is_elementwise(*node)) continue;
    for (const Value* input : node->inputs()) {
      if (input && std::ranges::find(reached, input) == reached.end()) reached.push_back(input);
    }
  }
  return std::nullopt;
}

Value* plain_mask(Value* mask) {
  for (std::size_t i = 0; i < kMostNodes; ++i) {
    const Node* node = produced_by(mask, "Identity");
    if (!node && mask->facts.type == DataType::Bool) node = produced_by(mask, "Cast");
    if (!node) break;
    mask = node->input(0);
  }
  return mask;
}

bool same_mask(Value* a, Value* b) { return same_value(plain_mask(a), plain_mask(b), kMostComparedLevels); }

bool is_padded_mask(Value* condition, Value* mask) {
  if (!mask->facts.shape || !condition->facts.shape) return same_mask(condition, mask);
  Shape padded = *mask->facts.shape;
  padded.resize(std::max(padded.size(), condition->facts.shape->size()), 1);
  if (padded != *condition->facts.shape) return same_mask(condition, mask);
  for (std::size_t i = 0; i < kMostNodes && !same_mask(condition, mask); ++i) {
    const Node* node = plain_mask(condition)->producer();
    if (!node || !node->input(0) || !(node->is("Unsqueeze Reshape"))) return false;
    condition = node->input(0);
  }
  return same_mask(condition, mask);
}

bool is_broken_masked_where(const Node& node) {
  if (!node.is("Where") || !node.input(0) || !node.input(1) || !node.input(2)) return false;
  const std::optional<Selection> selection = selection_behind(*node.input(1));
  return selection && selection->axis == 0 && is_padded_mask(node.input(0), selection->mask);
}

}  // namespace onnxfit
