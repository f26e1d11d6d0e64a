#pragma once

#include <cstdint>
#include <string>

namespace onnxfit {

/// All that is in a file. Throws an InputError that leaves the file unnamed.
std::string read_text_file(const std::string& path, std::int64_t most_bytes);

}  // namespace onnxfit
