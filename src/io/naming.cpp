#include "io/naming.h"

namespace onnxfit {

void malformed(const std::string& cause) { throw InputError(cause + "; fix what wrote the model, or export it again"); }

}  // namespace onnxfit
