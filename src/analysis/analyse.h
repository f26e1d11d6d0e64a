// Works out the facts of every value: types, symbolic shapes, small constants and ranges.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/model.h"

namespace onnxfit {

/// Sets the facts of the node's outputs, and of all values in its subgraphs, from those of its inputs, at the node's
/// own opset. Declarations count only if trusted, or where the op is unknown. Ranges are cut to `Value::promised`.
/// Returns the reason if the node cannot run on such inputs (shapes that do not broadcast, an axis out of range).
std::optional<std::string> infer(Node& node);

/// Sets `feeds_shape` throughout, flowing backwards from ops that take sizes, and from graph outputs that have it set.
void mark_shape_values(Graph& graph);

/// `infer` on every node in order, then `mark_shape_values`.
void analyse(Model& model);

/// Computes the outputs of a node whose inputs are all constant, for those too large for `infer` to do so unasked.
/// None if an input is not constant, the op is random or not implemented, or an output would exceed `most_bytes`.
std::optional<std::vector<TensorPtr>> evaluate(const Node& node, std::int64_t most_bytes);

}  // namespace onnxfit
