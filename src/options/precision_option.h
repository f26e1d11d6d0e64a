#pragma once

#include <optional>
#include <string_view>

#include "graph/data_type.h"

namespace onnxfit {

/// The half type that --precision names. None for float32, which asks for no change. Throws InputError.
std::optional<DataType> parse_precision(std::string_view text);

}  // namespace onnxfit
