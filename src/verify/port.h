#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace onnxfit::verify {

/// A value that is fed to both models: an input, or a tensor at which they are cut.
struct Port {
  const std::string& name() const { return original->name; }
  /// The original's facts, unless the rewritten model knows more.
  const Facts& facts() const {
    const bool vague = original->facts.type == DataType::Undefined || !original->facts.shape;
    return vague && rewritten && rewritten->facts.shape ? rewritten->facts : original->facts;
  }

  /// The one value that an input may have, if the user has fixed it.
  TensorPtr fixed() const { return original->kind() == Value::Kind::Input ? original->facts.constant : nullptr; }

  const Value* original = nullptr;
  const Value* rewritten = nullptr;  ///< Null if the rewritten model does without it.
};

using Ports = std::vector<Port>;

/// The original's inputs, each with its namesake.
inline Ports pair_inputs(const Graph& original, const Graph& rewritten) {
  std::unordered_map<std::string_view, const Value*> twins;
  for (const Value* input : fed_inputs(rewritten)) twins[input->name] = input;
  Ports ports;
  for (const Value* input : fed_inputs(original)) ports.push_back({input, twins[input->name]});
  return ports;
}

/// For a model that is run on its own.
inline Ports inputs_as_ports(const Graph& graph) {
  Ports ports;
  for (const Value* input : fed_inputs(graph)) ports.push_back({input});
  return ports;
}

}  // namespace onnxfit::verify
