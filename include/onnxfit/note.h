#pragma once

#include <string>

namespace onnxfit {

/// An assumption, a warning or a change to the model's inputs and outputs.
struct Note {
  std::string code;  ///< Stable across releases, unlike the message.
  std::string message;
  std::string tensor;  ///< Empty if it is about no tensor in particular.

  bool operator==(const Note&) const = default;
};

}  // namespace onnxfit
