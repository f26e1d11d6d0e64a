// Works out the facts of every value: types, symbolic shapes, small constants and ranges.
//
// A fact holds for every input on which the model can run, sizes of 0 and 1 included. Integers wrap. The one limit is
// that dynamic sizes are below 2^31, and that a size which is computed from them, to make a tensor of, fits its type.
//
// Inputs have the facts that they are given, so sizes of one symbol are equal. Beyond that, the file's word counts only
// as far as `Node::trust` says. rewrite/beliefs.h sets both.
//
// In the shape of a sequence, a symbol without a name may stand for another size in each tensor.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graph/model.h"

namespace onnxfit {

/// Sets the facts of the node's outputs, and of all values in its subgraphs, from those of its inputs, at the node's
/// own opset. Declarations count only if trusted, or where the op is unknown. Ranges are cut to `Value::promised`.
/// Returns the reason if the node cannot run on such inputs (shapes that do not broadcast, an axis out of range).
/// Whether it keeps to its schema is for `schema_violation` to say, and a subgraph's nodes answer for themselves.
std::optional<std::string> infer(Node& node);

/// Sets `feeds_shape` throughout, flowing backwards from ops that take sizes, and from graph outputs that have it set.
/// Values of the graphs around `graph` stay as they are.
void mark_shape_values(Graph& graph);

/// `mark_shape_values`, then `infer` on every node in order.
void analyse(Model& model);
/// The same with `step` in place of `infer`, for a caller that wants its reasons or knows more of some nodes.
void analyse(Model& model, const std::function<void(Node&)>& step);

/// Computes the outputs of a node whose inputs are all constant, for those too large for `infer` to do so unasked.
/// None if it reads the elements of an input that is not constant, the op is random or not implemented, the result is
/// undefined (a division by zero, an index out of range), or an output would exceed `most_bytes`.
std::optional<std::vector<TensorPtr>> evaluate(const Node& node, std::int64_t most_bytes);

}  // namespace onnxfit
