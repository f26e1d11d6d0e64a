// libonnx's check of a large model, one distinct node at a time. Its own check holds the whole model, copies all that
// it knows for each subgraph, and repeats its work for every repeated layer.
#pragma once

#include <functional>

#include "io/thin_file.h"

namespace onnxfit {

/// True only if libonnx's checker and its strict inference find no fault in any node, given the types that it has
/// inferred for the nodes before. False says nothing: the check of the whole model decides then.
/// `prepare` is called on each node first.
bool passes_node_by_node(ThinFile& file, const std::function<void(onnx::NodeProto&)>& prepare);

/// Strict shape inference. It throws what libonnx throws, and adds the types to the model.
void infer_officially(onnx::ModelProto& model);

}  // namespace onnxfit
