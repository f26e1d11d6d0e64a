#include "cli/commands.h"
#include "cli/console.h"
#include "onnxfit/onnxfit.h"
#include "opset/schema.h"
#include "support/text.h"
#include "verify/verify.h"

namespace onnxfit {

int run_version(const Arguments& /*arguments*/) {
  const std::string runtime = onnxruntime_version();
  print(cat("onnxfit ", version(), "\nlibonnx ", LIBONNX_VERSION, ", up to opset ", newest_opset(), "\nONNX Runtime ",
            runtime.empty() ? "cannot be loaded, so models cannot be verified" : runtime, "\n"));
  return 0;
}

}  // namespace onnxfit
