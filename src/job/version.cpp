#include "onnxfit/onnxfit.h"

namespace onnxfit {

std::string version() { return ONNXFIT_VERSION; }

}  // namespace onnxfit
