#include "verify/chain.h"

#include <algorithm>

#include "support/text.h"
#include "verify/cut.h"
#include "verify/diagnose.h"

namespace onnxfit::verify {

Chain::Chain(const Task& task) : padded_(newly_padded(task.original, task.rewritten)) {
  if (task.parts.empty()) runners_.emplace_back(task.rewritten);
  for (const Model& part : task.parts) runners_.emplace_back(part);
}

bool Chain::loaded() const { return std::ranges::all_of(runners_, &Runner::loaded); }

RunResult Chain::run(const Data& inputs) {
  RunResult all;
  for (Runner& runner : runners_) {
    RunResult result = runner.run(inputs, all.outputs);
    if (!result.ok()) return result;
    all.outputs.merge(result.outputs);
  }
  return real_rows(std::move(all), padded_);
}

std::optional<Verification> chain_differs_from_joined(const Task& task) {
  if (task.parts.empty() || !unrepeatable_nodes(task.rewritten).empty()) return std::nullopt;
  std::optional<Runner> runner(whole(task.rewritten));
  const Trials trials = run_trials(task, task.inputs, *runner);
  runner.reset();
  Chain chain(task);
  for (const Trial& trial : trials.ran) {
    const RunResult result = chain.run(trial.inputs);
    if (result.fault == Fault::Unsupported || result.fault == Fault::TooLarge) break;
    const std::optional<std::string> how = result.ok() ? first_difference(task, trial.result, result) : result.message;
    if (how)
      return Verification{Verification::Status::Failed, cat("the chain of parts fails on ", trial.label, ": ", *how)};
  }
  return std::nullopt;
}

}  // namespace onnxfit::verify
