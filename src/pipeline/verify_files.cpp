#include "pipeline/verify_files.h"

#include "analysis/analyse.h"
#include "io/file.h"
#include "io/load.h"
#include "job/saving.h"
#include "options/validate.h"
#include "pipeline/flow.h"
#include "verify/verify.h"

namespace onnxfit {
namespace {

Model load_analysed(const std::string& path) {
  Model model = load_model(path);
  analyse(model);
  return model;
}

}  // namespace

Report verify_files(const std::string& original, const std::string& other, const VerifyOptions& options) {
  validate(options);
  ModelReport report{.path = original, .compared_with = other, .status = Status::Fits};
  catching_errors(report, [&] {
    const Model first = load_analysed(original);
    const Model second = load_analysed(other);
    record(verify_models(first, second, options, signed_assumptions(second)), options, report);
    require_unchanged(first.sources);
    require_unchanged(second.sources);
  });
  return {Command::Verify, version(), {report}};
}

}  // namespace onnxfit
