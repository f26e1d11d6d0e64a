#include "job/saving.h"

#include <algorithm>

#include "analysis/quantization.h"
#include "io/load.h"
#include "job/alongside.h"
#include "job/blockers.h"
#include "options/overrides.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

constexpr std::string_view kAssumptionCodes = "onnxfit.assumption_codes";

std::string& metadata(Model& model, std::string_view key) {
  const auto found = std::ranges::find_if(model.metadata, [&](const auto& entry) { return entry.first == key; });
  return (found == model.metadata.end() ? model.metadata.emplace_back(key, "") : *found).second;
}

std::vector<Blocker> review_saved(const Job& job, const std::string& path) {
  Model saved;
  try {
    saved = load_model(path);
  } catch (const InputError& error) {
    throw std::logic_error(cat("the rewritten model cannot be read back: ", error.what()));
  }
  Overrides(job.options).declare(saved);
  std::vector<Blocker> found;
  for (const Finding& finding : review_model(saved, job.target())) {
    if (!finding.warning) found.push_back(to_blocker(finding));
  }
  return found;
}

}  // namespace

Outline outline(const Model& model) {
  Outline outline{.opset = model.opset(), .quantized_layers = count_quantized_layers(*model.graph)};
  for_each_node(*model.graph, [&](const Node&) { ++outline.nodes; });
  return outline;
}

void sign(Model& model, const Target& target, const std::vector<Note>& assumptions) {
  metadata(model, "onnxfit.version") = version();
  metadata(model, "onnxfit.target") = target.name();
  if (assumptions.empty()) return;
  // Those of an earlier conversion still hold, so they stay.
  std::string& lines = metadata(model, "onnxfit.assumptions");
  for (const Note& assumption : assumptions) lines += cat(lines.empty() ? "" : "\n", assumption.message);
  std::string& codes = metadata(model, std::string(kAssumptionCodes));
  for (const Note& assumption : assumptions) {
    codes += cat(codes.empty() ? "" : "\n", assumption.code, assumption.tensor.empty() ? "" : " ", assumption.tensor);
  }
}

std::vector<Note> signed_assumptions(const Model& model) {
  const auto lines = [&](std::string_view key) {
    const auto found = std::ranges::find(model.metadata, key, &std::pair<std::string, std::string>::first);
    return split(found == model.metadata.end() ? "" : found->second, '\n');
  };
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
