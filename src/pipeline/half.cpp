#include "pipeline/half.h"

#include <algorithm>
#include <cmath>

#include "analysis/analyse.h"
#include "io/load.h"
#include "options/precision_option.h"
#include "support/percentage.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

constexpr double kUsualMostError = 0.01;
constexpr std::string_view kPrecisionKey = "onnxfit.precision";

void note_evidence(const precision::Samples& samples, std::vector<Note>& warnings) {
  warnings.insert(warnings.end(), samples.warnings.begin(), samples.warnings.end());
  if (!samples.generated) return;
  warnings.push_back({"generated-samples",
                      "The numbers were measured on generated inputs, which is weak evidence: real ones may overflow "
                      "elsewhere. Give some with `--data`."});
}

Verification judge_error(const Model& mixed, const precision::Samples& samples, const VerifyOptions& options) {
  const double error = precision::error_of(mixed, samples);
  const double allowed = options.rtol.value_or(kUsualMostError);
  return {error <= allowed ? Verification::Status::Passed : Verification::Status::Failed,
          cat("an error of ", two_digits(error), ", where ", allowed, " is allowed, for ",
              counted(samples.sets.size(), "set"), " of inputs, on ONNX Runtime with rounding after every node")};
}

}  // namespace

HalfConversion::HalfConversion(const Job& job, const Model& original, const Model& fitted, ModelReport& report)
    : job_(job) {
  const DataType type = parse_precision(job.options.precision).value();
  if (job.target().support(type) == TypeSupport::Absent)
    throw InputError(cat("--precision ", type, ": ", job.target().name(), " has no such type; leave the option out"));
  const VerifyOptions& options = job.options.verification;
  job.trace(cat("measuring for ", type));
  try {
    samples_ = precision::take_samples(fitted, *original.graph, options);
    mixed_ = precision::mix(
        fitted, samples_,
        {type, job.target(), options.rtol.value_or(kUsualMostError), job.options.exact, job.listener->trace});
  } catch (const precision::Unmeasurable& error) {
    throw InputError(cat("--precision has to run the model on ONNX Runtime, and cannot: ", error.what()));
  }
  mixed_.model.metadata_entry(kPrecisionKey) = to_text(type);
  report.precision = mixed_.report;
  report.assumptions.insert(report.assumptions.end(), mixed_.assumptions.begin(), mixed_.assumptions.end());
  std::erase_if(report.warnings, [](const Note& warning) { return warning.code == "unsafe-in-fp16"; });
  note_evidence(samples_, report.warnings);
  if (mixed_.report.work >= 0.5) return;
  const bool for_accuracy = std::ranges::count(mixed_.report.in_float32, "accuracy", &FloatNode::code) > 0;
  report.warnings.push_back({"mostly-float32", cat("Most of the work stays in float32.",
                                                   for_accuracy ? " A larger `--rtol` would leave less." : "")});
}

Verification HalfConversion::verify(const std::string& path, const std::optional<Verification>& rewriting) const {
  Model saved = load_model(path);
  analyse(saved);
  Verification verdict = judge_error(saved, samples_, job_.options.verification);
  if (!rewriting) return verdict;
  verdict.message += "; before that, in float32: " + rewriting->message;
  if (verdict.status == Verification::Status::Passed && rewriting->status != Verification::Status::Passed)
    verdict.status = Verification::Status::Partial;
  verdict.warnings = rewriting->warnings;
  return verdict;
}

void note_overflows(const Job& job, const Model& original, const Model& model, ModelReport& report) try {
  const DataType type = parse_precision(job.options.precision).value();
  const precision::Samples samples = precision::take_samples(model, *original.graph, job.options.verification);
  const std::vector<Note> found = precision::overflows(model, samples, type);
  report.warnings.insert(report.warnings.end(), found.begin(), found.end());
  note_evidence(samples, report.warnings);
  if (found.empty()) {
    report.notes.push_back({"no-half-overflow", cat("No tensor comes near the end of ", type, " on ",
                                                    counted(samples.sets.size(), "set"), " of inputs.")});
  } else if (report.status == Status::Fits && job.target().support(type) != TypeSupport::Absent) {
    report.next_steps.push_back({"precision", "Write a model that keeps those in float32:", job.command()});
  }
} catch (const precision::Unmeasurable& error) {
  report.warnings.push_back({"not-measured", cat("Its numbers could not be measured: ", error.what())});
}

void note_narrowing_error(const Job& job, const Model& original, const Model& model, ModelReport& report) try {
  if (job.target().narrowed_to(DataType::Float) != DataType::Float16) return;
  job.trace("running it in float16");
  const VerifyOptions& options = job.options.verification;
  const double allowed = options.rtol.value_or(kUsualMostError);
  const precision::Samples samples = precision::take_samples(model, *original.graph, options);
  const auto [error, out_of_range] = precision::rehearse(model, samples, DataType::Float16, allowed);
  std::string message =
      cat("With every node rounded to float16, an output ",
          std::isinf(error) ? "is no longer finite" : cat("has an error of ", two_digits(error)), " on ",
          samples.generated ? "generated inputs; `--data` can give real ones." : "the inputs of `--data`.");
  if (error <= allowed) return report.notes.push_back({"half-error", message});
  std::vector<std::string> nodes;
  nodes.reserve(out_of_range.size());
  for (const FloatNode& node : out_of_range) nodes.push_back(quote(node.node));
  if (!nodes.empty())
    message +=
        cat(" Numbers are too large or too small for it at ", counted(nodes.size(), "node"), ": ", first_few(nodes));
  report.warnings.push_back({"large-half-error", message});
} catch (const precision::Unmeasurable& error) {
  report.warnings.push_back({"not-measured", cat("Its error in float16 could not be measured: ", error.what())});
}

std::optional<Verification> verify_mixed(const Model& original, const Model& other, const VerifyOptions& options) try {
  if (other.metadata_value(kPrecisionKey).empty() || !original.metadata_value(kPrecisionKey).empty())
    return std::nullopt;
  const precision::Samples samples = precision::take_samples(original, *original.graph, options);
  Verification verdict = judge_error(other, samples, options);
  note_evidence(samples, verdict.warnings);
  return verdict;
} catch (const precision::Unmeasurable& error) {
  return Verification{Verification::Status::Skipped, error.what()};
}

}  // namespace onnxfit
