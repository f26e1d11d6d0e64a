#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "graph/model.h"

namespace onnxfit {

/// The border between what depends on the nodes that cannot fit, and the rest of the main graph.
struct Cut {
  std::vector<std::string> inputs;   ///< The model's inputs that the rest needs.
  std::vector<std::string> tensors;  ///< What the rest would give out. Empty if nothing is computed before the border.
  std::int64_t nodes_before = 0;
  std::int64_t nodes_after = 0;
};

/// `model` is analysed, and `blocked` holds origins of its nodes.
Cut find_cut(const Model& model, const std::set<int>& blocked);

/// A line for a shell that saves the part before the cut, with ONNX's Python package.
std::string extraction_command(const Cut& cut, const std::string& from, const std::string& to);

}  // namespace onnxfit
