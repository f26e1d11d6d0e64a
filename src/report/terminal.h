#pragma once

namespace onnxfit {

/// How text is laid out for whoever reads it.
struct TextStyle {
  bool colour = false;
  int width = 0;  ///< 0 leaves lines unwrapped.
};

}  // namespace onnxfit
