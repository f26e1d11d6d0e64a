// The bodies of functions, as graphs that can take the place of a call.
#pragma once

#include <memory>
#include <string>

#include "graph/model.h"

namespace onnxfit {

/// A function's body, made for one call: its attributes and their defaults are filled in, and where the call omits an
/// input, so do the body's nodes.
///
/// `graph->inputs[i]` stands for the call's input i and has its facts; it is unused if the call omits that one.
/// `graph->outputs()[i]` stands for the call's output i, and is null if the call omits it. It can be one of the inputs.
/// Values and nodes have no names, and other values have no facts yet. Each node has the opset that the function
/// imports for its domain, and the call's `origin` and `definitions`. It may be a call in turn.
struct FunctionBody {
  std::unique_ptr<Graph> graph;
  std::string reason;  ///< Why there is no graph.
};

/// The model's own function that the node calls, or null.
const LocalFunction* find_function(const Model& model, const Node& call);

/// The body of the model's own function.
FunctionBody local_function_body(const Model& model, const Node& call);

/// The body of a function that is given apart from the model, and imports all that it needs. Where the standard has a
/// default for an attribute of the call, that holds. Outputs of the call past the function's last count as omitted.
FunctionBody function_body(const LocalFunction& function, const Node& call);

/// The standard's definition of the op in simpler ones. Some depend on the inputs' types, which must then be known.
/// It may be spelled in a later opset than the call, and may be numerically naive.
FunctionBody standard_function_body(const Node& call);

}  // namespace onnxfit
