#include "ops/registry.h"

namespace onnxfit::inference {

void Registry::define(OpSet ops, const OpDefinition& part) {
  for (std::size_t id = 0; id < Op::kRegistered; ++id) {
    if (!ops.contains(id)) continue;
    OpDefinition& whole = definitions_[id];
    whole.traits |= part.traits;
    const auto take = [&](auto... fields) { ((whole.*fields = part.*fields ? part.*fields : whole.*fields), ...); };
    using Is = OpDefinition;
    take(&Is::moved, &Is::sizes, &Is::unread, &Is::describe, &Is::complete, &Is::pick, &Is::compute, &Is::always_folds,
         &Is::range, &Is::follow, &Is::work);
  }
}

const OpDefinition& definition_of(Op op) {
  static const Registry registry = [] {
    Registry ops;
    for (const auto define : {define_casts, define_classical, define_containers, define_contrib, define_control_flow,
                              define_elementwise, define_generating, define_indexing, define_layers, define_logic,
                              define_matrices, define_others, define_reducing, define_reshaping, define_slicing})
      define(ops);
    return ops;
  }();
  return registry[op];
}

void complete(Facts& facts, DataType type, std::optional<Shape> shape) {
  if (facts.type == DataType::Undefined) facts.type = type;
  if (!facts.shape) facts.shape = std::move(shape);
}

void describe_broadcast(const Operands& in, Results& out) {
  for (std::size_t i = 1; i < in.count() && out[0].type == DataType::Undefined; ++i) out[0].type = in[i].type;
  // Before opset 7 the second operand is stretched to the first, along an `axis` of the node's choosing.
  const bool one_way = in.integer("broadcast", 0) != 0;
  std::optional<Shape> shape = in[0].shape;
  for (std::size_t i = 1; i < in.count() && shape && !one_way; ++i) {
    shape = in[i].shape ? std::optional(broadcast(*shape, *in[i].shape)) : std::nullopt;
  }
  out[0].shape = std::move(shape);
}

void describe_same_rank(const Operands& in, Results& out) {
  describe_by_standard(in, out);
  if (!out[0].shape && in[0].shape) out[0].shape = unknown_shape(in[0].shape->size());
}

double work_of_results(const Node& node, const Measure& measure) {
  double made = 0;
  for (const Value* output : node.outputs()) made += measure.elements(output);
  return made;
}

}  // namespace onnxfit::inference
