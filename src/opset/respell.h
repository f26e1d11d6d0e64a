#pragma once

#include <optional>
#include <string>

#include "graph/graph.h"

namespace onnxfit {

/// Spells a node of the standard domain in another opset, up or down, with the same meaning: attributes move to
/// inputs and back, defaults are written out or dropped, negative axes are resolved. New inputs are unnamed
/// initializers of the node's graph; inputs that it no longer reads are left for the caller to clean up.
/// An output that the new version lacks is dropped if the node's other outputs are read and it is not.
/// Element types are not its concern: `schema_violation` tells whether the new version takes them.
///
/// Returns why that cannot be done ("before opset 13 its axes must be constant"), and then leaves the node as it was.
std::optional<std::string> respell(Node& node, int opset);

/// Whether a reader that knows only `opset`, and skips attributes that it does not know, gets the node's meaning:
/// the node has its types there, and respelling it would do no more than drop what has no effect.
bool reads_alike(const Node& node, int opset);

}  // namespace onnxfit
