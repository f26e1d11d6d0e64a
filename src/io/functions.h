#pragma once

namespace onnx {
class ModelProto;
}

namespace onnxfit {

/// Throws InputError if the model's local functions are recursive, or if they or their subgraphs nest too deeply.
void check_functions(const onnx::ModelProto& model);

}  // namespace onnxfit
