#pragma once

#include <memory>
#include <string>
#include <vector>

#include "rewrite/builder.h"
#include "rewrite/patch.h"

namespace onnxfit {

/// What one rule makes of one node, before any of it is legalized.
struct Draft {
  std::unique_ptr<Patch> patch;  ///< Null if the rule declined, or is not meant for the node.
  std::string reason;            ///< Why it declined; or, beside a patch, what to say if that is refused.
  std::size_t variants = 1;
  std::vector<const Node*> covered;
};

/// Runs a rule on a node, and checks that its results can stand in for the node's outputs.
Draft draft(const Rule& rule, std::size_t variant, const Node& node, const FitSetting& setting);

}  // namespace onnxfit
