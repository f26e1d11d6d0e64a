// Cuts two models at the tensors they share, around nodes that cannot be run.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "verify/part.h"
#include "verify/port.h"

namespace onnxfit::verify {

/// A node that cannot be run or compared.
struct Hole {
  const Node* node;
  std::string why;
};

/// Random ops, and an exporter's Where that runs only by chance: on these a run proves nothing, though it may succeed.
std::vector<Hole> unrepeatable_nodes(const Model& model);
/// Those, and the nodes that are not valid ONNX.
std::vector<Hole> evident_holes(const Model& model);

struct Cut {
  Part original;
  Part rewritten;
  /// The part that runs first computes what it can of the tensors that the other lacks. Real values are better than
  /// generated ones, which need not agree with the tensors around them.
  bool rewritten_leads = false;
  std::set<std::string> lent;
  Ports generated;

  std::vector<const Value*> compared;  ///< In the rewritten model.
  NodeSet covered;                     ///< Its nodes that those are computed by.
};

Cut cut_around(const Model& original, const std::vector<Hole>& original_holes, const Model& rewritten,
               const std::vector<Hole>& rewritten_holes);

}  // namespace onnxfit::verify
