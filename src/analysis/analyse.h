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
#include "ops/infer.h"

namespace onnxfit {

/// Sets `feeds_shape` throughout, flowing backwards from ops that take sizes, and from graph outputs that have it set.
/// Values of the graphs around `graph` stay as they are.
void mark_shape_values(Graph& graph);

/// `mark_shape_values`, then `infer` on every node in order.
void analyse(Model& model);
/// The same, but only for the nodes that are no longer `analysed`, and for those whose inputs change by that.
void analyse_again(Model& model);
/// Clears `analysed` throughout, after edits that did not.
void forget_analysis(Graph& graph);
/// `analyse` with `step` in place of `infer`, for a caller that wants its reasons or knows more of some nodes.
void analyse(Model& model, const std::function<void(Node&)>& step);

}  // namespace onnxfit
