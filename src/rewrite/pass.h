// What a rule of Stage::Model works with.
#pragma once

#include <set>
#include <vector>

#include "graph/model.h"
#include "rewrite/builder.h"
#include "rewrite/patch.h"
#include "target/target.h"

namespace onnxfit {

struct Bounding;

/// The model is analysed before each such rule, and its nodes are still in their own opsets. A node that the rule
/// adds needs `made_by`, and the `origin` and the name of the node that it is for.
struct PassContext {
  Model& model;
  const FitSetting& setting;
  /// Whether inputs and outputs may change their element types. That is offered only after an attempt without it.
  bool retype;
  /// The origins of the nodes that this earlier attempt left refused, or rewrote only under an assumption.
  const std::set<int>& flawed;
  const RuleBook& rules;
  /// Whether this is the second turn, which a rule gets if it sets `wants_second_turn` in the first. The nodes have
  /// been lowered in between, so what the target refuses now is what no other rule could remove. They are lowered again
  /// after.
  bool lowered;
  /// Set in an attempt that may hold tensors at their bounds, which follows one that left such tensors refused.
  Bounding* bounding = nullptr;

  bool wants_second_turn = false;
  Record record;
  std::vector<int> rewritten;  ///< The origins of the nodes that the rule removed or changed.
  std::vector<Note> interface_changes;
};

/// Declares an input or output of the main graph with another element type, and notes that for the report.
/// An input is still fed the same numbers, so one that was an integer or a bool keeps its range.
void redeclare(PassContext& context, Value& value, DataType type);

}  // namespace onnxfit
