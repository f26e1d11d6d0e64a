#include "pipeline/split.h"

namespace onnxfit {

Report split(const std::string&, const std::string&, const Options&, const Listener&) {
  throw InputError("`split` is not built yet");
}

}  // namespace onnxfit
