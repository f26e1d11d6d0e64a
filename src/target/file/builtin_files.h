#pragma once

#include <span>
#include <string_view>

namespace onnxfit {

struct BuiltinFile {
  std::string_view name;  ///< Its path in targets/, without ".toml".
  std::string_view text;
};

/// Sorted by name. The build generates the definition.
std::span<const BuiltinFile> builtin_files();

}  // namespace onnxfit
