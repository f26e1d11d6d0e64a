// What the rules for quantized models share.
#pragma once

#include <functional>

#include "analysis/quantization.h"
#include "rewrite/pass.h"

namespace onnxfit {

/// A DequantizeLinear that stays a node, in the form that backends fuse. Lists of parameters run along `axis`.
Val dequantize(Builder& b, Val levels, Val scale, Val zero, std::int64_t axis = 0);
/// A QuantizeLinear with a single scale. Without a zero point, it gives this type.
Val quantize(Builder& b, Val x, Val scale, Val zero, DataType type);
/// Levels less their zero point, if any, in this type. A list of those runs along the axis with `later_axes` after it.
Val centred(Builder& b, Val levels, Val zero, DataType type, int later_axes);
/// What a DequantizeLinear gives, in ordinary arithmetic, and so a constant if it reads constants.
Val in_arithmetic(Builder& b, const Match& dequantize);

/// States that the model's results are taken not to depend on the rounding of its activations.
void assume_unrounded(Builder& b);

/// Whether the target can quantize with these parameters, in some spelling.
bool takes_parameters(const PassContext& context, const Rule& rule, const TensorPtr& scale, const TensorPtr& zero);
/// Whether the target refuses the node in the output opset.
bool is_refused(const PassContext& context, Node& node);

/// Visits the nodes in running order. `visit` may erase the node and those ahead of it, and returns whether it changed
/// anything. From then on, each node is analysed again before its turn.
bool sweep_forwards(Graph& graph, const std::function<bool(Node&)>& visit);
/// Puts the rule's patch in the place of the node, and leaves it to the driver to legalize that.
/// A quantized tensor has its readers and its writer in different patches, so none can be judged on its own.
bool rewrite_in_place(PassContext& context, const Rule& rule, Node& node);

/// As `Rule::edit`: does so with each refused node that has one of the rule's ops.
template <const Rule& Itself>
bool rewrite_refused(PassContext& context) {
  return sweep_forwards(*context.model.graph, [&](Node& node) {
    return node.is(Itself.ops.set) && is_refused(context, node) && rewrite_in_place(context, Itself, node);
  });
}

}  // namespace onnxfit
