// Emitting nodes, and what a rule tells the driver.
#include "rewrite/builder.h"

#include <algorithm>
#include <numeric>

#include "analysis/analyse.h"
#include "opset/schema.h"
#include "rewrite/clone.h"
#include "rewrite/patch.h"
#include "rewrite/search.h"
#include "target/habits.h"
#include "target/target.h"

namespace onnxfit {
namespace {

// Folding may widen a weight (int8 to float), but not spread a small constant over a large tensor.
constexpr std::int64_t kMostGrowth = 4;
constexpr std::int64_t kFreeBytes = std::int64_t{64} * 1024;

/// The node's outputs, if they are constant and not much larger than its inputs.
std::optional<std::vector<TensorPtr>> folded(const Node& node) {
  std::vector<TensorPtr> known;
  for (const Value* output : node.outputs()) known.push_back(output ? output->facts.constant : nullptr);
  if (std::ranges::count(known, nullptr) == 0) return known;

  std::int64_t bytes = 0;
  for (const Value* input : node.inputs()) {
    if (input && !input->facts.constant) return std::nullopt;
    if (input) bytes += input->facts.constant->byte_size();
  }
  return evaluate(node, std::max(kFreeBytes, bytes * kMostGrowth));
}

}  // namespace

Ints axes_from(std::int64_t begin, std::int64_t end) {
  Ints axes(std::max<std::int64_t>(end - begin, 0));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

Builder::Builder(Patch& patch, const FitSetting& setting, const Rule& rule, const Node& replaced, std::size_t variant)
    : patch_(patch), setting_(setting), rule_(rule), replaced_(replaced), variant_(variant) {}

/// A computed constant is read as an initializer, which backends often demand. A quantized weight stays quantized.
Value* Builder::read(Val input) {
  const bool store = input.is_constant() && !input.value()->is_stored() && stores(input.type()) &&
                     !input.produced_by("DequantizeLinear");
  return store ? constant(input.facts().constant).value() : input.value();
}

Node& Builder::emit(Op op, int opset, const Vals& inputs, Attributes attributes) {
  std::vector<Value*> values;
  for (const Val input : inputs) values.push_back(read(input));
  while (!values.empty() && !values.back()) values.pop_back();

  Node& node = patch_.graph.add_node(op, opset);
  node.set_inputs(std::move(values));
  node.attributes = std::move(attributes);
  node.name = label(replaced_);
  node.origin = replaced_.origin;
  node.made_by = rule_.name;
  return node;
}

Node& Builder::emit_like(const Node& model, const Vals& inputs) {
  Node& node = emit(model.op, model.opset, inputs, model.attributes);
  node.definitions = model.definitions;
  node.trust = model.trust;
  node.opaque = model.opaque;
  for (const Value* output : model.outputs()) {
    if (output) {
      node.add_output();
    } else {
      node.add_omitted_output();
    }
  }
  return node;
}

Vals Builder::settle(Node& node, bool fold) {
  // A type that the op does not take is for the driver to mend. Any other fault is in the rule or in the model.
  if (const auto fault = infer(node); fault && (form_violation(node) || !schema_violation(node))) {
    decline(cat("its ", node.op, " would be invalid: ", *fault));
  }
  Vals outputs;
  if (const auto tensors = fold ? folded(node) : std::nullopt) {
    patch_.graph.erase(node);
    for (const TensorPtr& tensor : *tensors) outputs.push_back(tensor ? constant(tensor) : Val());
  } else {
    for (Value* output : node.outputs()) outputs.push_back(val(output));
  }
  return outputs;
}

Val Builder::op(Op op, const Vals& inputs, Attributes attributes) {
  return op_at(newest_opset(), op, inputs, std::move(attributes));
}

Val Builder::op_at(int opset, Op op, const Vals& inputs, Attributes attributes) {
  Node& node = emit(op, opset, inputs, std::move(attributes));
  node.add_output();
  return settle(node)[0];
}

Val Builder::unfolded(Op op, const Vals& inputs, Attributes attributes) {
  Node& node = emit(op, newest_opset(), inputs, std::move(attributes));
  node.add_output();
  return settle(node, false)[0];
}

Vals Builder::ops(Op op, const Vals& inputs, Attributes attributes, std::size_t outputs) {
  Node& node = emit(op, newest_opset(), inputs, std::move(attributes));
  for (std::size_t i = 0; i < outputs; ++i) node.add_output();
  return settle(node);
}

Vals Builder::again(const Match& match, const Vals& inputs, const Attributes& changes) {
  Node& node = emit_like(match.node(), inputs);
  for (const Attribute& change : changes) node.set(change);
  Copies copies;
  return settle(clone_subgraphs(node, copies));
}

Vals Builder::inline_graph(const Graph& body, const Vals& arguments) {
  Copies copies;
  const std::vector<Value*> parameters = fed_inputs(body);
  for (std::size_t i = 0; i < parameters.size(); ++i)
    copies[parameters[i]] = i < arguments.size() ? arguments[i].value() : nullptr;

  const auto vals = [&](const std::vector<Value*>& values) {
    Vals found;
    for (Value* value : copies_of(values, copies)) found.push_back(val(value));
    return found;
  };
  const std::function<Vals(const Graph&)> copy = [&](const Graph& graph) {
    for (const Value* initializer : graph.initializers())
      copies[initializer] = constant(initializer->facts.constant).value();
    for (const Node& node : graph.nodes()) {
      const Vals inputs = vals(node.inputs());
      const Graph* branch = node.is("If") && !inputs.empty() ? branch_taken(node, inputs[0].facts()) : nullptr;
      const Vals outputs = branch ? copy(*branch) : settle(clone_subgraphs(emit_like(node, inputs), copies));
      for (std::size_t i = 0; i < outputs.size(); ++i)
        copies[node.output(i)] = node.output(i) ? outputs[i].value() : nullptr;
    }
    return vals(graph.outputs());
  };
  return copy(body);
}

Val Builder::constant(TensorPtr tensor) { return val(&patch_.graph.add_initializer(std::move(tensor))); }

Val Builder::promise(Val x, Range range) {
  if (Node* node = x.value()->producer(); node && &node->graph() == &patch_.graph) {
    x.value()->promised = x.value()->promised.intersect(range);
    x.value()->facts.range = x.range().intersect(range);
  }
  return x;
}

std::size_t Builder::choose(std::size_t count) {
  if (count == 0) does_not_apply();
  variants_ = count;
  return std::min(variant_, count - 1);
}

void Builder::assume(std::string code, std::string message, Val about) {
  if (setting_.exact) decline(cat("--exact rules out assuming that ", message));
  add_notes(patch_.record.assumptions, {{std::move(code), std::move(message), about ? about.value()->name : ""}});
}

void Builder::warn(std::string code, std::string message) {
  add_notes(patch_.record.warnings, {{std::move(code), std::move(message), ""}});
}

void Builder::unsafe_in_fp16(std::string message) {
  add_notes(patch_.record.fp16_hazards, {{"unsafe-in-fp16", std::move(message), ""}});
}

bool Builder::stores(DataType type) const { return computes_in(type) && setting_.target.stores(type); }

bool Builder::accepts(Val x) const {
  Node* node = x.value()->producer();  // None if it was folded.
  return !node || !refusal(*node, setting_, Reach::OwnGraph);
}

void Builder::needs_special_values() const {
  if (habits_of(setting_.target).fast_math) decline("the backend does not keep NaN and infinities apart from numbers");
}

std::optional<DataType> Builder::computes_in(DataType type) const {
  if (setting_.target.support(type) == TypeSupport::Absent) return std::nullopt;
  return setting_.target.narrowed_to(type);
}

}  // namespace onnxfit
