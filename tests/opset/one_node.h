// Models of one node, from a line of text, and the way back.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.h"
#include "io/load.h"
#include "support/text.h"

namespace onnxfit {

/// `inputs` are the graph's, with an initializer for each constant: "float[2] x, int64[1] axes = {0}".
/// The graph's output is `y`.
inline Model one_node(int opset, std::string_view inputs, std::string_view node) {
  return parse_model_text(
      cat("<ir_version: 10, opset_import: [\"\": ", opset, "]> g (", inputs, ") => (y) { ", node, " }"));
}

inline Node& first_node(const Model& model) { return model.graph->nodes().front(); }

/// "Clip<max=6>(x, , float[]{6})": attributes by name, named inputs by their name, and new constants in full.
inline std::string spelled(const Node& node) {
  const auto in_full = [](const Tensor& tensor) {
    return cat(tensor.type(), tensor.dims(), "{", join(tensor.reals()), "}");
  };
  std::vector<std::string> attributes;
  for (const Attribute& attribute : node.attributes) {
    const auto* tensor = attribute.as<TensorPtr>();
    attributes.push_back(cat(attribute.name, "=", tensor ? in_full(**tensor) : to_text(attribute)));
  }
  std::ranges::sort(attributes);
  std::vector<std::string> inputs;
  for (const Value* input : node.inputs()) {
    const bool is_new = input && input->name.empty() && input->facts.constant;
    inputs.push_back(is_new ? in_full(*input->facts.constant) : input ? input->name : "");
  }
  return cat(node.op, attributes.empty() ? "" : cat("<", join(attributes), ">"), "(", join(inputs), ")");
}

}  // namespace onnxfit
