#pragma once

#include <string>

#include "graph/model.h"
#include "onnxfit/report.h"

namespace onnxfit {

/// The main graph of the analysed `model` in Graphviz's language, with what `report` says of it: the blockers, the
/// nodes that are rewritten, and the parts. Runs of ordinary nodes are collapsed.
std::string draw(const Model& model, const ModelReport& report);

}  // namespace onnxfit
