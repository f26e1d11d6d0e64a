// Copies a part of a model's main graph into a model of its own.
#pragma once

#include <vector>

#include "graph/model.h"

namespace onnxfit {

using Values = std::vector<const Value*>;

/// The tensors of a main graph at which a part of it starts and ends.
struct Ends {
  Values inputs;
  Values outputs;
};

/// Whether a node computes the value, and analysis knows it all the same. No part needs to be given such a one.
inline bool is_foregone(const Value& value) { return value.producer() && value.facts.constant; }

/// Gives each of these tensors the declaration that an input or output needs. Dynamic sizes get names, and equal ones
/// the same. The model's own inputs keep theirs, and so do its outputs unless they are among the inputs here.
void declare_ends(const Ends& ends);

/// The nodes and weights between the ends, with their names and origins. `model` is analysed, and all that the outputs
/// need is among the inputs. A constant that follows from tensors outside the part, as their static sizes do, becomes
/// an initializer. The copy has no `path`.
Model extract(const Model& model, const Ends& ends);

}  // namespace onnxfit
