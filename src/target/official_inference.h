#pragma once

#include <onnx/onnx_pb.h>

namespace onnxfit {

/// libonnx's strict shape inference, in linear time. It throws what libonnx throws, and may add to the model.
void infer_officially(onnx::ModelProto& model);

}  // namespace onnxfit
