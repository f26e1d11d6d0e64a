#include "onnxfit/onnxfit.h"

#include <algorithm>
#include <cmath>

#include "analysis/analyse.h"
#include "io/load.h"
#include "opset/schema.h"
#include "pipeline/batch.h"
#include "pipeline/flow.h"
#include "pipeline/overrides.h"
#include "pipeline/rule_names.h"
#include "support/text.h"
#include "verify/verify.h"

namespace onnxfit {
namespace {

void validate(const VerifyOptions& options) {
  for (const auto& [name, tolerance] : {std::pair("--rtol", options.rtol), std::pair("--atol", options.atol)}) {
    if (tolerance && (!std::isfinite(*tolerance) || *tolerance < 0)) {
      throw InputError(cat(name, " ", *tolerance, ": a tolerance is a number from 0 up"));
    }
  }
}

/// Finds what is wrong with the options whatever the model, before any work is done.
void validate(const Options& options, const std::vector<std::string>& paths) {
  if (paths.empty()) throw InputError("no model was given");
  static_cast<void>(Overrides(options));
  for (const std::string& name : options.disabled_rules) find_rule(name);
  validate(options.verification);
  if (!options.verify && (options.verification.required || !options.verification.data.empty())) {
    throw InputError(cat("--no-verify contradicts ", options.verification.required ? "--require-verified" : "--data"));
  }
}

void validate_opset(int opset, const Target& target) {
  std::vector<int> taken;
  for (int each = 1; each <= newest_opset(); ++each) {
    if (target.takes_opset(each)) taken.push_back(each);
  }
  if (std::ranges::count(taken, opset) > 0) return;
  throw InputError(
      cat("--opset ", opset, ": ", target.name(), " takes ",
          taken.empty() ? "none that onnxfit knows" : cat("opsets ", taken.front(), " to ", taken.back())));
}

/// The work of one call to `convert` or `check`.
class Run {
 public:
  Run(const std::vector<std::string>& paths, const Options& options, const Listener& listener)
      : targets_(options),
        job_{.options = options, .in_batch = is_batch(paths), .targets = &targets_, .listener = &listener} {
    validate(options, paths);
    for (const std::string& spelling : expand_targets(options.target)) {
      const Target& target = targets_.requested(spelling);
      if (options.opset) validate_opset(*options.opset, target);
      spellings_.push_back(spelling);
      names_.push_back(target.name());
    }
  }

  const std::vector<std::string>& target_names() const { return names_; }

  /// `outputs` has one entry for each model.
  Report process(Command command, const std::vector<ModelFile>& models, const std::vector<std::string>& outputs) {
    Report report{command, version()};
    for (std::size_t i = 0; i < models.size(); ++i) {
      for (const std::string& target : spellings_) {
        job_.path = models[i].path;
        job_.output = outputs[i];
        job_.options.target = target;
        report.models.push_back(run(job_));
        if (const auto& finished = job_.listener->finished) {
          finished(report.models.back(), report.models.size(), models.size() * spellings_.size());
        }
      }
    }
    return report;
  }

 private:
  Targets targets_;
  Job job_;
  std::vector<std::string> spellings_;
  std::vector<std::string> names_;
};

Model load_analysed(const std::string& path) {
  Model model = load_model(path);
  analyse(model);
  return model;
}

}  // namespace

Report convert(const std::vector<std::string>& paths, const std::string& output, const Options& options,
               const Listener& listener) {
  Run run(paths, options, listener);
  const std::vector<std::string>& targets = run.target_names();
  if (targets.size() > 1) throw InputError(cat("--target ", options.target, ": convert takes one target at a time"));
  const std::vector<ModelFile> models = find_models(paths, output, targets);
  return run.process(Command::Convert, models, plan_outputs(models, is_batch(paths), output, targets.front()));
}

Report check(const std::vector<std::string>& paths, const Options& options, const Listener& listener) {
  Run run(paths, options, listener);
  const std::vector<ModelFile> models = find_models(paths, "", run.target_names());
  return run.process(Command::Check, models, std::vector<std::string>(models.size()));
}

Report verify(const std::string& original, const std::string& other, const VerifyOptions& options) {
  validate(options);
  ModelReport report{.path = original, .compared_with = other, .status = Status::Fits};
  catching_errors(report, [&] {
    const Model first = load_analysed(original);
    record(verify_models(first, load_analysed(other), options), options, report);
  });
  return {Command::Verify, version(), {report}};
}

}  // namespace onnxfit
