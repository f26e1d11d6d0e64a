// What an op needs of its operands' sizes in order to run.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace onnxfit::verify {

struct Need {
  enum class Kind {
    Equal,
    Broadcast,  ///< Equal, or either is 1.
    AtLeast,
    Multiple,
    Unknown,  ///< The node fails for a reason that is not put in numbers. `have` only changes when its operands do.
  };

  bool is_known() const { return have.is_static() && want.is_static(); }
  /// Also if it is not known.
  bool is_met() const;
  bool operator==(const Need&) const = default;

  Kind kind = Kind::Equal;
  Dim have;
  Dim want;
};

/// For an analysed node. At the same ranks, the same needs come in the same order.
std::vector<Need> needs_of(const Node& node);

}  // namespace onnxfit::verify
