#include "advice/norms.h"

#include "analysis/selection.h"
#include "support/text.h"
#include "support/wording.h"
#include "target/habits.h"

namespace onnxfit {
namespace {

/// The user's nodes that square a float tensor for the mean under a Sqrt.
std::vector<std::string> squares_in_norms(const Model& model) {
  std::vector<std::string> names;
  for_each_node(std::as_const(*model.graph), [&](const Node& node) {
    const Node* sum = node.is("Sqrt") ? produced_by(node.input(0), "Add") : nullptr;
    for (int i = 0; sum && i < 2; ++i) {
      const Node* mean = produced_by(sum->input(i), "ReduceMean");
      const Node* square = mean ? produced_by(mean->input(0), "Pow Mul") : nullptr;
      if (square && square->made_by.empty() && (square->is("Pow") || square->input(0) == square->input(1)))
        names.push_back(label(*square));
    }
  });
  return names;
}

}  // namespace

void note_spelled_out_norms(const Job& job, const Model& model, ModelReport& report) {
  // With --precision, the numbers are measured instead.
  if (!habits_of(job.target()).float16 || !job.options.precision.empty()) return;
  const std::vector<std::string> names = squares_in_norms(model);
  if (names.empty()) return;
  report.warnings.push_back(
      {"unsafe-in-fp16",
       cat("A normalization is spelled out, and its squares overflow float16 from 256 on. `check --fp16` ",
           "measures them. (", counted(names.size(), "node"), ": ", first_few(names), ")")});
  if (job.options.simplify || !job.target().has_op("LayerNormalization")) return;
  Job simplifying = job;
  simplifying.options.simplify = true;
  const Fitted simpler = simplifying.attempt();
  if (!simpler.obstacles.empty() || !simpler.rewrites.contains("raise-norm")) return;
  report.next_steps.push_back({"simplify",
                               cat("Make one op of each normalization, at opset ", simpler.model.opset(), ":"),
                               simplifying.command()});
}

}  // namespace onnxfit
