// A report on its way from a worker to its parent. Unlike JSON, it keeps every field and every byte of a name. Both
// ends are the same program, so this is no stored format.
#pragma once

#include <string>
#include <string_view>

#include "onnxfit/report.h"

namespace onnxfit {

std::string pack(ModelReport report);
ModelReport unpack(std::string_view bytes);

}  // namespace onnxfit
