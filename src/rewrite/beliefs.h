// What a file suggests of its model, and nothing proves: that sizes of one name are equal, that an unknown op gives
// what is declared, and that no computed size of a Reshape is 0.
//
// A verdict on the file as it stands takes its word, as the backend does. Rewriting first does without, and a belief
// that it turns out to need becomes a stated assumption.
#pragma once

#include <vector>

#include "graph/model.h"
#include "onnxfit/note.h"

namespace onnxfit {

/// The beliefs that analysis would hold of this model, as assumptions. The stronger of two that overlap comes first.
std::vector<Note> beliefs_about(const Model& model);

/// Has analysis do without all beliefs but those `kept`.
void doubt(Model& model, const std::vector<Note>& kept);
/// Undoes `doubt`. Declared sizes that were doubted are dropped where a new node reads the tensor, since a backend
/// would fold them into that node.
void believe(Model& model);

}  // namespace onnxfit
