// What follows for one node from its op's definition.
#pragma once

#include <optional>
#include <string>

#include "ops/traits.h"

namespace onnxfit {

/// Sets the facts of the node's outputs, and of all values in its subgraphs, from those of its inputs, at the node's
/// own opset. Declarations count only if trusted, or where the op is unknown. Ranges are cut to `Value::promised`.
/// Returns the reason if the node cannot run on such inputs (shapes that do not broadcast, an axis out of range).
/// Whether it keeps to its schema is for `schema_violation` to say, and a subgraph's nodes answer for themselves.
std::optional<std::string> infer(Node& node);
/// The same, unless the node is still `analysed`.
inline std::optional<std::string> infer_again(Node& node) { return node.analysed ? std::nullopt : infer(node); }

/// Draws what follows from the facts that an input of the model is given.
void infer_input(Value& input);

/// Computes the outputs of a node whose inputs are all constant, for those too large for `infer` to do so unasked.
/// None if it reads the elements of an input that is not constant, the op is random or not implemented, the result is
/// undefined (a division by zero, an index out of range), or an output would exceed `most_bytes`.
/// What is folded from weights is not computed until its elements are read.
std::optional<std::vector<TensorPtr>> evaluate(const Node& node, std::int64_t most_bytes);

}  // namespace onnxfit
