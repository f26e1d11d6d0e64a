#include "onnxfit/onnxfit.h"

#include "pipeline/flow.h"
#include "pipeline/plan.h"

namespace onnxfit {
namespace {

Report run_in_turn(Command command, const std::vector<std::string>& paths, const std::string& output,
                   const Options& options, const Listener& listener) {
  Planner planner(listener);
  const std::vector<Task> tasks = planner.tasks(command, paths, output, options);
  Report report{command, version()};
  for (const Task& task : tasks) {
    report.models.push_back(run(task.job));
    if (listener.finished) listener.finished(report.models.back(), report.models.size(), tasks.size());
  }
  return report;
}

}  // namespace

Report convert(const std::vector<std::string>& paths, const std::string& output, const Options& options,
               const Listener& listener) {
  return run_in_turn(Command::Convert, paths, output, options, listener);
}

Report check(const std::vector<std::string>& paths, const Options& options, const Listener& listener) {
  return run_in_turn(Command::Check, paths, "", options, listener);
}

}  // namespace onnxfit
