#include "job/target_notes.h"

#include <algorithm>
#include <set>

#include "job/blockers.h"
#include "support/text.h"
#include "target/habits.h"

namespace onnxfit {

void introduce_target(const Job& job, ModelReport& report) {
  const TargetInfo& target = job.target().info();
  report.target = target.name;
  report.evidence = target.evidence;
  report.evidence_phrase = target.evidence_phrase;
  if (!target.resolution.empty()) report.notes.push_back({"target-name", target.resolution});
  if (!target.warning.empty()) report.warnings.push_back({"target-version", target.warning});
}

void note_successor(const Job& job, Model& original, ModelReport& report) {
  const TargetInfo& target = job.target().info();
  if (!target.notice.empty()) report.notes.push_back({"target-notice", target.notice});
  if (target.successor.empty()) return;
  const std::vector<Finding> findings = review_model(original, job.targets->related(target.successor));
  const bool fits = std::ranges::all_of(findings, &Finding::warning);
  report.notes.push_back({"successor", cat(job.path, fits ? " already fits" : " does not fit", " the successor, ",
                                           target.successor, fits ? "." : ", as it is.")});
}

std::vector<Note> target_warnings(const Job& job, const Fitted& fitted) {
  std::vector<Note> warnings = summarize_warnings(fitted.cautions);
  const Target& target = job.target();
  if (habits_of(target).float16 || target.narrowed_to(DataType::Float) == DataType::Float16) {
    warnings.insert(warnings.end(), fitted.fp16_hazards.begin(), fitted.fp16_hazards.end());
  }
  return warnings;
}

void note_narrowed_types(const Job& job, const Model& model, ModelReport& report) {
  std::set<DataType> types;
  const auto add = [&](const std::vector<Value*>& values) {
    for (const Value* value : values) {
      if (value) types.insert(value->facts.type);
    }
  };
  for_each_node(*model.graph, [&](const Node& node) {
    add(node.inputs());
    add(node.outputs());
  });
  add(model.graph->inputs);
  std::vector<std::string> sentences;
  for (const DataType type : types) {
    if (std::string note = job.target().narrowing_note(type); !note.empty()) sentences.push_back(std::move(note));
  }
  if (!sentences.empty()) report.notes.push_back({"narrowed-types", join(sentences, " ")});
}

}  // namespace onnxfit
