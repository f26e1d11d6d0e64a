// How this layer's errors name things.
#pragma once

#include <string>
#include <string_view>

#include "onnxfit/error.h"

namespace onnxfit {

/// A name from a model, in quotes: on one line, in valid UTF-8, without control characters, and cut short if long.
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

}  // namespace onnxfit
