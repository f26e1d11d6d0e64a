#pragma once

#include <functional>
#include <vector>

#include "target/legality.h"

namespace onnxfit {

/// A size that depends on the data can be 0: no boxes, an all-false mask. This calls `review_again` with those sizes
/// of the node's values at 0, and adds a warning for each blocker that comes up only then.
void add_findings_if_empty(const Node& node, const std::function<std::vector<Finding>()>& review_again,
                           std::vector<Finding>& findings);

bool has_size_from_data(const Node& node);

}  // namespace onnxfit
