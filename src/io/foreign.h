#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace onnxfit {

/// For a file that is no ONNX model: what its first bytes show it to be instead, and the way out.
std::optional<std::string> explain_foreign_file(std::string_view head);

}  // namespace onnxfit
