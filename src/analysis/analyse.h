// Works out the facts of every value: types, symbolic shapes, small constants and ranges.
//
// A fact holds for every input on which the model can run, sizes of 0 and 1 included, under these assumptions:
// - Sizes that have the same name are equal. Dynamic sizes are below 2^31, and arithmetic on sizes does not overflow.
// - A size that Reshape is given is not 0, where that would mean "copy", if it is computed from the inputs' sizes.
//   Exporters write every `view` that way, and the tensor would be empty under either reading.
// - An int32 or int64 result that cannot be negative in exact arithmetic does not overflow. Other integers wrap.
// - An unknown op gives what the file declares, and its sizes follow from those of its inputs.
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

/// `infer` on every node in order, then `mark_shape_values`.
void analyse(Model& model);
/// The same with `step` in place of `infer`, for a caller that wants its reasons or knows more of some nodes.
void analyse(Model& model, const std::function<void(Node&)>& step);

/// Computes the outputs of a node whose inputs are all constant, for those too large for `infer` to do so unasked.
/// None if it reads the elements of an input that is not constant, the op is random or not implemented, the result is
/// undefined (a division by zero, an index out of range), or an output would exceed `most_bytes`.
std::optional<std::vector<TensorPtr>> evaluate(const Node& node, std::int64_t most_bytes);

}  // namespace onnxfit
