// Legal means valid ONNX and accepted by the target. The driver and the checker ask the same questions.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.h"
#include "target/target.h"

namespace onnxfit {

/// One reason why a target would not run a model, or might run it wrongly.
struct Finding {
  std::string code;              ///< Stable: "unsupported-op", "invalid-node", "opset", or the id of a limit.
  std::string message;           ///< A sentence about the cause, without the node's name, so that equal causes group.
  bool warning = false;          ///< It depends on run-time values, and does not block.
  const Node* node = nullptr;    ///< Null if it is about the model as a whole, or about `value`.
  const Value* value = nullptr;  ///< The input, output or initializer that it is about, if any.
  bool silently_wrong = false;   ///< The backend accepts this, and computes something else.
  bool dynamic_size = false;     ///< A size that is not static is what stands in the way.
  bool if_empty = false;         ///< It is a warning that holds where a size that depends on the data is 0.
  bool undecided = false;        ///< It blocks only because a type, a rank, a size or a value is not known.
  bool avoided = false;          ///< A warning that `convert` removes where it can, and that no rewrite may add.
};

/// What stands against one analysed node, spelled as it is, at its own opset. Its subgraphs are not entered.
/// A limit that depends on run-time values is a warning on the user's own node, and blocks one that a rule made.
/// A limit that depends on an unknown fact blocks.
std::vector<Finding> review(const Node& node, const Target& target);

/// Whether `review` finds more than warnings.
bool is_refused(const Node& node, const Target& target);

/// The finding for a fault that `infer` has returned.
Finding invalid_node(const Node& node, std::string_view fault);

/// What stands against the model apart from its nodes: opsets, IR version, inputs, outputs, initializers and names.
std::vector<Finding> review_frame(const Model& model, const Target& target);

/// Analyses the model, and reviews its frame and every node. A node that cannot run on its inputs is invalid.
/// A call to one of the model's own functions answers for the nodes of its body.
std::vector<Finding> review_model(Model& model, const Target& target);
/// The same, but it keeps the facts of the nodes that are `analysed`.
std::vector<Finding> review_model_again(Model& model, const Target& target);

/// How libonnx is shown a model. Tests compare the last two.
enum class Inspection { Quickest, Whole, NodeByNode };

/// What libonnx's own checker and its strict shape inference have against a model file, if anything. Nodes that the
/// target takes although the standard does not define them are no fault. Large tensors stay on disk.
std::optional<std::string> official_check(const std::string& path, const Target& target,
                                          Inspection inspection = Inspection::Quickest);

}  // namespace onnxfit
