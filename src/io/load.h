#pragma once

#include <string>
#include <string_view>

#include "graph/model.h"

namespace onnxfit {

/// Reads a model, valid or not, as long as it is a graph: its nodes come out in running order, numbered by `origin`.
/// Large tensors stay on disk. Inputs have their declared facts and initializers their own; analysis gives the rest.
/// Throws InputError.
Model load_model(const std::string& path);

/// The same for a model in ONNX's text syntax.
Model parse_model_text(std::string_view text);

}  // namespace onnxfit
