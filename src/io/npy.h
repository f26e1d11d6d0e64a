// NumPy's file formats. Both readers throw InputError with the cause, to which the caller adds the file's name.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/tensor.h"

namespace onnxfit {

/// An array of bools, integers or floats, in either byte order and either layout.
TensorPtr parse_npy(std::string_view file);

/// The arrays of an archive, stored or deflated, named without ".npy". Together they may take up to `most_bytes`.
std::vector<std::pair<std::string, TensorPtr>> parse_npz(std::string_view file,
                                                         std::int64_t most_bytes = std::int64_t{2} << 30);

}  // namespace onnxfit
