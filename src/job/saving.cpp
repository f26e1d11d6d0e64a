#include "job/saving.h"

#include <algorithm>

#include "analysis/quantization.h"
#include "graph/queries.h"
#include "io/load.h"
#include "job/alongside.h"
#include "job/blockers.h"
#include "options/overrides.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

constexpr std::string_view kAssumptionCodes = "onnxfit.assumption_codes";

std::vector<Blocker> review_saved(const Job& job, const std::string& path) {
  Model saved;
  try {
    saved = load_model(path);
  } catch (const InputError& error) {
    throw std::logic_error(cat("the rewritten model cannot be read back: ", error.what()));
  }
  Overrides(job.options).declare(saved);
  job.user_rules->attach(saved);
  std::vector<Blocker> found;
  for (const Finding& finding : review_model(saved, job.target())) {
    if (!finding.warning) found.push_back(to_blocker(finding));
  }
  return found;
}

}  // namespace

Outline outline(const Model& model) {
  return {count_nodes(*model.graph), model.opset(), count_quantized_layers(*model.graph)};
}

void sign(Model& model, const Target& target, const std::vector<Note>& assumptions) {
  model.metadata_entry("onnxfit.version") = version();
  model.metadata_entry("onnxfit.target") = target.name();
  if (assumptions.empty()) return;
  // Those of an earlier conversion still hold, so they stay.
  std::string& lines = model.metadata_entry("onnxfit.assumptions");
  for (const Note& assumption : assumptions) lines += cat(lines.empty() ? "" : "\n", assumption.message);
  std::string& codes = model.metadata_entry(kAssumptionCodes);
  for (const Note& assumption : assumptions) {
    codes += cat(codes.empty() ? "" : "\n", assumption.code, assumption.tensor.empty() ? "" : " ", assumption.tensor);
  }
}

std::vector<Note> signed_assumptions(const Model& model) {
  const auto lines = [&](std::string_view key) { return split(model.metadata_value(key), '\n'); };
  std::vector<Note> assumptions;
  for (const std::string& line : lines(kAssumptionCodes)) {
    const std::size_t space = std::min(line.find(' '), line.size());
    assumptions.push_back({.code = line.substr(0, space), .tensor = line.substr(std::min(space + 1, line.size()))});
  }
  const std::vector<std::string> messages = lines("onnxfit.assumptions");
  for (std::size_t i = 0; messages.size() == assumptions.size() && i < messages.size(); ++i)
    assumptions[i].message = messages[i];
  // One that has only its words may be about anything.
  if (assumptions.size() < messages.size()) assumptions.emplace_back();
  return assumptions;
}

std::vector<Note> unranked_inputs(const Model& model) {
  std::vector<Note> notes;
  for (const Value* input : fed_inputs(*model.graph)) {
    if (input->facts.shape || input->facts.container != Container::Tensor) continue;
    notes.push_back({"unranked-input",
                     cat("Input ", quote(input->name), " declares no shape, as in the original, so ONNX's own checker ",
                         "refuses the model. `--shape` gives it one."),
                     input->name});
  }
  return notes;
}

std::vector<Blocker> faults_of_saved(const Job& job, const std::string& path) {
  job.trace("checking what was written");
  auto official = alongside(path, [&] { return official_check(path, job.target()); });
  std::vector<Blocker> found = review_saved(job, path);
  if (const std::optional<std::string> fault = found.empty() ? official.get() : std::nullopt) {
    found.push_back({.code = "invalid-model", .message = "ONNX's own checker refuses it: " + *fault});
  }
  for (Blocker& blocker : found) {
    blocker.after_rewriting = true;
    blocker.reason = "This showed only in the last check, of the file as it was written.";
  }
  return found;
}

}  // namespace onnxfit
