// Chooses what runs before the target, on it, and after it.
#pragma once

#include <vector>

#include "split/extract.h"
#include "split/restrictions.h"
#include "split/work.h"

namespace onnxfit {

enum class Side { Before, Target, After };

struct Piece {
  Side side = Side::Target;
  Ends ends;
  double share = 0;  ///< Of the work, from 0 to 1.
};

/// The pieces of an analysed graph, in running order. The target's has the most work that the restrictions allow, less
/// what is worth giving up for fewer and smaller tensors at its ends. Empty if it would do no arithmetic.
std::vector<Piece> divide(const Graph& graph, const Workload& load, const Restrictions& restrictions);

}  // namespace onnxfit
