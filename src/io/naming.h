// How this layer's errors name things.
#pragma once

#include <string>
#include <string_view>

#include "onnxfit/error.h"
#include "support/printable.h"
#include "support/wording.h"

namespace onnxfit {

/// Runs `read`. If it finds fault, the error first names the thing that it was reading.
template <typename Read>
auto reading(std::string_view kind, std::string_view name, const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError(std::string(kind) + " " + quote(name) + ": " + error.what());
  }
}

/// The same for a file.
template <typename Read>
auto in_file(std::string_view path, const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError(printable(path) + ": " + error.what());
  }
}

/// Throws the InputError for a model that breaks ONNX's rules in this way.
[[noreturn]] void malformed(const std::string& cause);

}  // namespace onnxfit
