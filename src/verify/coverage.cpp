#include "verify/coverage.h"

#include <algorithm>
#include <cmath>

#include "support/text.h"
#include "support/wording.h"

namespace onnxfit::verify {
namespace {

/// What is dull about the output, or "" if nothing is.
std::string dullness(const std::vector<Trial>& trials, const std::string& name) {
  std::optional<double> only;
  bool any = false;
  for (const Trial& trial : trials) {
    const auto output = trial.result.outputs.find(name);
    if (output == trial.result.outputs.end() || output->second.kind == Datum::Kind::Opaque) return "";
    for (const TensorPtr& tensor : output->second.items) {
      if (!is_plain(tensor->type())) return "";
      for (std::int64_t i = 0; i < tensor->size(); ++i) {
        any = true;
        if (std::isnan(tensor->real(i))) continue;
        if (only && *only != tensor->real(i)) return "";
        only = tensor->real(i);
      }
    }
  }
  return !any ? "empty" : only ? cat("all ", *only) : "all NaN";
}

std::vector<Note> weak_evidence(const std::vector<Trial>& trials, const std::vector<const Value*>& outputs) {
  std::vector<Note> notes;
  for (const Value* output : outputs) {
    const std::string dull = output->facts.from_data ? dullness(trials, output->name) : "";
    if (dull.empty()) continue;
    notes.push_back({"weak-evidence",
                     cat(quote(output->name), " was ", dull, " on every input, so its agreeing says little"),
                     output->name});
  }
  return notes;
}

/// Whether the branch only says that nothing was found, as an exporter's guard around a selection does.
bool gives_nothing(const Graph& branch) {
  return std::ranges::all_of(branch.outputs(), [](const Value* output) {
    return output && output->facts.constant && output->facts.constant->size() == 0;
  });
}

/// The outermost of the changed branches that no trial took: those that give nothing, or the others.
std::vector<std::string> missed_branches(const Trials& trials, bool empty) {
  const auto ran = [&](const Graph* graph) {
    return std::ranges::any_of(trials.ran, [&](const Trial& trial) { return trial.taken.contains(graph); });
  };
  std::unordered_set<const Graph*> missed;
  std::vector<std::string> names;
  for (const Branch& branch : trials.branches) {
    if (!branch.wanted || !branch.changed || ran(branch.graph)) continue;
    missed.insert(branch.graph);
    const Graph* outer = &branch.node->graph();
    while (outer->owner && !missed.contains(outer)) outer = &outer->owner->graph();
    if (outer->owner || gives_nothing(*branch.graph) != empty) continue;
    names.push_back(cat("the ", branch.way ? "then" : "else", "_branch of If ", quote(label(*branch.node))));
  }
  return names;
}

}  // namespace

void note_coverage(const Trials& trials, const std::vector<const Value*>& outputs, Verification& verdict) {
  std::ranges::copy(weak_evidence(trials.ran, outputs), std::back_inserter(verdict.warnings));
  std::ranges::copy(trials.warnings, std::back_inserter(verdict.warnings));
  // That leaves no step unchecked. It is the same gap as that of any selection which no input left empty.
  for (const std::string& name : missed_branches(trials, true))
    verdict.warnings.push_back({"weak-evidence", cat("no input led to ", name, ", which gives an empty result")});
  const std::vector<std::string> missed = missed_branches(trials, false);
  if (missed.empty()) return;
  verdict.status = Verification::Status::Partial;
  verdict.message += cat("; not covered, since no input led there: ", first_few(missed));
  verdict.warnings.push_back({"branch-not-run", cat("the models differ in ", missed.front(),
                                                    ", which never ran; --data can give inputs that lead there")});
}

}  // namespace onnxfit::verify
