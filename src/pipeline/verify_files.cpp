#include "pipeline/verify_files.h"

#include "analysis/analyse.h"
#include "io/file.h"
#include "io/load.h"
#include "job/saving.h"
#include "onnxfit/error.h"
#include "options/fail_on.h"
#include "options/overrides.h"
#include "options/validate.h"
#include "pipeline/flow.h"
#include "pipeline/half.h"
#include "pipeline/stand_ins.h"

namespace onnxfit {
namespace {

Model load_analysed(const std::string& path, const UserRules& rules) {
  Model model = load_model(path);
  rules.attach(model);
  analyse(model);
  return model;
}

}  // namespace

Report verify_files(const std::string& original, const std::string& other, const Options& options) {
  validate(options);
  check_fail_on(options.fail_on, nullptr);
  const UserRules rules(options.rules);
  ModelReport report{.path = original, .compared_with = other, .status = Status::Fits};
  catching_errors(report, [&] {
    Model first = load_analysed(original, rules);
    const Overrides overrides(options);
    for (const std::string& complaint : overrides.unknown_names(first)) throw InputError(complaint);
    overrides.pin_values(first);
    const Model second = load_analysed(other, rules);
    std::optional<Verification> verdict = verify_mixed(first, second, options.verification);
    if (!verdict)
      verdict = verify_with_stand_ins(first, second, rules, options.verification, signed_assumptions(second));
    record(std::move(*verdict), options.verification, report);
    require_unchanged(first.sources);
    require_unchanged(second.sources);
  });
  report.failed_on = failing_codes(options.fail_on, report);
  return {Command::Verify, version(), {report}};
}

}  // namespace onnxfit
