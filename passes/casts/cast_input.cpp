#include <algorithm>

#include "rewrite/pass.h"

namespace onnxfit {
namespace {

/// Whether the node's results are made of this input's elements alone.
bool passes_on(const Use& use) { return use.index == 0 && moves_input(*use.node, 0) && !moves_input(*use.node, 2); }

struct Flow {
  std::vector<Value*> values;  // The input, and what is made of it by moving its elements.
  std::vector<Node*> casts;    // Where they all end.
};

/// None if the elements are also used in any other way.
std::optional<Flow> flow_into_casts(Value& input) {
  Flow flow{{&input}, {}};
  for (std::size_t i = 0; i < flow.values.size(); ++i) {
    for (const Use& use : flow.values[i]->uses()) {
      if ((use.node->is("Cast") || use.node->is("CastLike")) && use.index == 0 && use.node->output()) {
        flow.casts.push_back(use.node);
      } else if (passes_on(use)) {
        std::ranges::copy_if(use.node->outputs(), std::back_inserter(flow.values), std::identity());
      } else if (!use.node->is("Shape") && !use.node->is("Size")) {
        return std::nullopt;
      }
    }
  }
  return flow;
}

bool cast_input(PassContext& context) {
  // Removing a type can leave Casts that were not there before.
  context.wants_second_turn = context.retype;
  if (!context.retype) return false;
  for (Value* input : fed_inputs(*context.model.graph)) {
    const std::optional<Flow> flow = flow_into_casts(*input);
    if (!flow ||
        std::ranges::none_of(flow->casts, [&](const Node* cast) { return context.flawed.contains(cast->origin); }))
      continue;
    const DataType type = flow->casts[0]->output()->facts.type;
    const auto agrees = [&](const Node* cast) { return cast->output()->facts.type == type; };
    if (type == input->facts.type || !std::ranges::all_of(flow->casts, agrees)) continue;
    // A caller would have to do more than hand over the same numbers: truncate them, or wrap them around.
    if (!is_float(type) && !holds_every(type, input->facts.type)) continue;
    if (context.setting.target.support(type) == TypeSupport::Absent) continue;

    redeclare(context, *input, type);
    for (std::size_t i = 1; i < flow->values.size(); ++i) flow->values[i]->declared = nullptr;
    for (const Node* cast : flow->casts) context.rewritten.push_back(cast->origin);
  }
  return !context.rewritten.empty();
}

}  // namespace

extern const Rule kCastInput = {
    .name = "cast-input",
    .ops = "Cast",
    .stage = Stage::Model,
    .summary = "Declares an input with the type that the model casts it to anyway. Needs `--allow-retype`.",
    .details = R"(
    Cast<float>(Unsqueeze(mask: int64))  ->  Unsqueeze(mask: float)

The caller then feeds the same numbers in the new type.
)",
    .edit = cast_input,
};

}  // namespace onnxfit
