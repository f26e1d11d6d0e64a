// The commands that take any number of models: convert, check and merge.
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/progress.h"
#include "cli/publish.h"
#include "pipeline/batch.h"
#include "pipeline/plan.h"
#include "zoo/manifest.h"
#include "zoo/merge.h"
#include "zoo/run.h"
#include "zoo/shard.h"

namespace onnxfit {
namespace {

std::vector<Task> plan(Command command, const Arguments& arguments, Planner& planner) {
  std::vector<Task> tasks =
      arguments.manifest.empty()
          ? planner.tasks(command, arguments.models, arguments.output, arguments.options)
          : read_manifest(arguments.manifest, command, arguments.output, arguments.options, planner);
  for (Task& task : tasks) {
    if (arguments.timeout) task.timeout = arguments.timeout;
    if (arguments.seed) task.job.options.verification.seed = *arguments.seed;
  }
  return tasks;
}

int run_zoo(Command command, const Arguments& arguments) {
  Listener listener;
  if (arguments.verbose) listener.trace = log_progress;
  Planner planner(listener);
  std::vector<Task> tasks = plan(command, arguments, planner);
  // A batch's text shows no model's warnings, and only one shard gets the first model.
  for (const Note& warning : tasks.at(0).job.warnings) log_warning(warning.message);
  std::optional<ShardLabel> shard;
  if (arguments.shard) shard = keep_shard(tasks, arguments.shard->index, arguments.shard->count);

  Report report{.command = command, .tool_version = version(), .fixable_passes = arguments.fixable_passes};
  std::optional<Progress> progress;
  if (is_batch(arguments.models)) {
    progress.emplace(tasks.size(), arguments.verbose);
    listener.finished = [&](const ModelReport& model, std::size_t, std::size_t) {
      progress->finished(model, exit_code(report, model) == 0);
    };
  }
  report.models = run_tasks(tasks, arguments.jobs, listener);
  progress.reset();
  explain_marks(report);
  return publish(report, arguments, shard);
}

}  // namespace

int run_convert(const Arguments& arguments) { return run_zoo(Command::Convert, arguments); }

int run_check(const Arguments& arguments) { return run_zoo(Command::Check, arguments); }

int run_merge(const Arguments& arguments) { return publish(merge_reports(arguments.models), arguments); }

}  // namespace onnxfit
