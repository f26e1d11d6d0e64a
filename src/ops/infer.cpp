#include "ops/infer.h"

#include <algorithm>
#include <limits>

#include "ops/definitions.h"
#include "ops/support/constants.h"
#include "ops/support/elements.h"

namespace onnxfit {
namespace {

using namespace inference;

bool any_from_data(const std::vector<Value*>& values) {
  return std::ranges::any_of(values, [](const Value* value) { return value && value->facts.from_data; });
}

bool is_sized_by_data(const Node& node) {
  return std::ranges::any_of(node.inputs(), [](const Value* input) { return input && input->facts.sized_by_data; }) ||
         any_from_data(has_trait(node, kSizedByData) ? node.inputs() : size_operands(node));
}

/// What is taken of the outputs until the op says otherwise.
Results first_guess(const Node& node, const OpDefinition& definition) {
  Facts guess{.from_data = any_from_data(node.inputs()), .sized_by_data = is_sized_by_data(node)};
  if (definition.describe && node.input(0)) guess.type = node.input(0)->facts.type;
  return Results(std::max<std::size_t>(node.outputs().size(), 1), guess);
}

void take_declaration(Facts& facts, const Declaration& declared) {
  if (declared.type != DataType::Undefined || declared.container != Container::Tensor) {
    if (facts.type != declared.type) facts.range = {};
    facts.container = declared.container;
    facts.type = declared.type;
  }
  if (declared.shape) facts.shape = declared.shape;
}

void describe_unknown_op(const Node& node, Results& out) {
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i].from_data = true;
    if (!node.output(i) || !node.output(i)->declared) continue;
    take_declaration(out[i], *node.output(i)->declared);
    if (node.trust == Trust::Nothing) out[i].shape.reset();
    if (node.trust == Trust::Ranks && out[i].shape) out[i].shape = unknown_shape(out[i].shape->size());
  }
  for (Graph* subgraph : node.subgraphs()) {
    for (Node& inner : subgraph->nodes()) infer(inner);
  }
}

/// Adds types and sizes, and no elements: a backend that has the op computes those itself.
void describe_by_definition(const Node& node, Results& out) {
  const std::unique_ptr<Graph> body = node.definitions ? node.definitions->body_of(node) : nullptr;
  for (std::size_t i = 0; body && i < body->outputs().size(); ++i) {
    if (!body->outputs()[i]) continue;
    const Facts& found = body->outputs()[i]->facts;
    if (found.type != DataType::Undefined) {
      out[i].container = found.container;
      out[i].type = found.type;
    }
    if (!found.shape) continue;
    Shape shape = *found.shape;
    for (int axis = 0; out[i].rank() == found.rank() && axis < std::ssize(shape); ++axis) {
      if ((*out[i].shape)[axis].is_static()) shape[axis] = (*out[i].shape)[axis];
    }
    out[i].shape = std::move(shape);
    out[i].sized_by_data = found.sized_by_data;
  }
}

/// Elements are a bonus: where they are undefined or out of reach, the node may still be fine.
void add_elements(const Operands& in, const OpDefinition& definition, Results& out) {
  const bool constant = reads_constants(in, kMostConstantElements);
  for (std::size_t i = 0; i < out.size(); ++i) {
    if (out[i].constant || out[i].elements || (!constant && is_float(out[i].type))) continue;
    const std::optional<Wanted> wanted =
        wanted_output(in, out, i, constant ? kMostConstantElements : kMostSymbolicElements);
    if (!wanted) continue;
    try {
      if (constant) {
        if (TensorPtr tensor = compute_output(in, definition, *wanted)) out[i] = Facts::of(std::move(tensor));
      } else if (element_count(wanted->dims) > 0) {
        out[i].elements = follow_elements(in, definition, *wanted, out[i].range);
      }
    } catch (const CannotRun&) {
      return;
    }
  }
}

/// Elements without a symbol are a constant.
void make_constant(Facts& facts) {
  if (const std::optional<Ints> numbers = facts.elements ? static_dims(*facts.elements) : std::nullopt) {
    facts = Facts::of(Tensor::of_ints(facts.type, facts.dims().value(), *numbers));
  }
}

/// Draws what follows from the facts themselves, and from what is vouched for.
void settle(Facts& facts, const Value& value) {
  make_constant(facts);
  if (value.declared && value.declared->trusted && !facts.constant && !facts.elements && !facts.items) {
    take_declaration(facts, *value.declared);
  }
  if (facts.elements && std::ranges::all_of(*facts.elements, [](const Dim& each) { return at_most(0, each); })) {
    facts.range.min = std::max(facts.range.min, 0.0);
  }
  const auto is_static = [](const Dim& size) { return size.is_static(); };
  if (facts.shape && std::ranges::all_of(*facts.shape, is_static)) facts.sized_by_data = false;
  if (facts.sized_by_data) facts.from_data = true;
  const Range possible = range_of_type(facts.type).intersect(value.promised);
  facts.range = facts.range.intersect(possible);
  if (facts.range.min > facts.range.max) facts.range = possible;
}

}  // namespace

void infer_input(Value& input) { settle(input.facts, input); }

std::optional<std::string> infer(Node& node) {
  const Operands in(node);
  const OpDefinition& definition = definition_of(node.op);
  Results out = first_guess(node, definition);
  std::optional<std::string> failure;
  try {
    if (definition.describe) {
      definition.describe(in, out);
    } else if (!describe_by_standard(in, out)) {
      describe_unknown_op(node, out);
      describe_by_definition(node, out);
    }
    if (definition.complete && in.has(0)) definition.complete(in, out);
    if (definition.range) {
      const Range range = definition.range(in, out[0].type);
      for (Facts& result : out) result.range = range;
    }
    if (definition.describe && !node.opaque) add_elements(in, definition, out);
  } catch (const CannotRun& reason) {
    failure = reason.what();
  }
  for (std::size_t i = 0; i < out.size(); ++i) {
    if (Value* output = node.output(i)) {
      settle(out[i], *output);
      output->set_facts(std::move(out[i]));
    }
  }
  // Otherwise more than its inputs counts: a subgraph, or what the file declares.
  node.analysed = !failure && is_inferred(node) && node.subgraphs().empty();
  return failure;
}

std::optional<std::vector<TensorPtr>> evaluate(const Node& node, std::int64_t most_bytes) {
  const Operands in(node);
  const OpDefinition& definition = definition_of(node.op);
  if (!definition.describe || node.opaque || !node.subgraphs().empty() ||
      !reads_constants(in, std::numeric_limits<std::int64_t>::max())) {
    return std::nullopt;
  }
  Results out = first_guess(node, definition);
  std::vector<TensorPtr> tensors;
  try {
    definition.describe(in, out);
    for (std::size_t i = 0; i < node.outputs().size(); ++i) {
      const std::int64_t width = out[i].type == DataType::String ? sizeof(std::string) : bit_width(out[i].type) / 8;
      const std::optional<Wanted> wanted = wanted_output(in, out, i, most_bytes / std::max<std::int64_t>(width, 1));
      if (!wanted) return std::nullopt;
      make_constant(out[i]);
      const auto fold = can_wait(in, definition, *wanted) ? defer_output : compute_output;
      tensors.push_back(out[i].constant ? out[i].constant : fold(in, definition, *wanted));
      if (!tensors.back()) return std::nullopt;
    }
  } catch (const CannotRun&) {
    return std::nullopt;
  }
  return tensors;
}

}  // namespace onnxfit
