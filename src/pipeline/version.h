#pragma once

#include <string>

namespace onnxfit {

std::string version();

}  // namespace onnxfit
