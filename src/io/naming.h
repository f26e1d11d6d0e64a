// How this layer's errors name things.
#pragma once

#include <string>
#include <string_view>

#include "onnxfit/error.h"

namespace onnxfit {

/// The text on one line, in valid UTF-8 and without control characters.
std::string escape(std::string_view text);
/// A name from a model: escaped, in quotes, and cut short if it is long.
std::string quote(std::string_view name);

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
    throw InputError(escape(path) + ": " + error.what());
  }
}

/// Throws the InputError for a model that breaks ONNX's rules in this way.
[[noreturn]] void malformed(const std::string& cause);

}  // namespace onnxfit
