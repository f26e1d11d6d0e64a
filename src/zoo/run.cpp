#include "zoo/run.h"

#include <algorithm>
#include <forward_list>

#include "io/staging.h"
#include "pipeline/flow.h"
#include "platform/machine.h"
#include "report/formats.h"
#include "support/text.h"
#include "zoo/footprint.h"
#include "zoo/pool.h"

namespace onnxfit {
namespace {

/// Set aside for each worker. A task that needs no more than this starts without asking.
constexpr std::int64_t kWorkerBytes = std::int64_t{128} << 20;

PoolLimits limits_for(const std::vector<Task>& tasks, std::optional<int> jobs) {
  PoolLimits limits;
  for (const Task& task : tasks) limits.timeouts.push_back(task.timeout);
  if (tasks.size() <= 1) return limits;
  const std::int64_t memory = platform::usable_memory();
  const std::int64_t wanted =
      jobs ? *jobs : std::clamp<std::int64_t>(memory / (2 * kWorkerBytes), 1, platform::usable_cores());
  limits.workers = std::min<std::int64_t>(wanted, std::ssize(tasks));
  limits.memory = memory - limits.workers * kWorkerBytes;
  return limits;
}

std::string why_lost(const Task& task, const WorkerOutcome& outcome) {
  if (outcome.kind == WorkerOutcome::Kind::TimedOut) {
    return cat("timed out after ", *task.timeout, " s; allow it more with --timeout");
  }
  const auto& [cause, words] = outcome.death;
  if (cause == platform::Death::Cause::Killed) {
    return "its worker was killed, most likely for lack of memory; give it more, or try --jobs 1 or --no-verify";
  }
  if (cause == platform::Death::Cause::Stopped) {
    return cat("its worker was stopped from outside (", words, ")");
  }
  return cat("its worker crashed (", words, "), which is a bug unless memory ran out");
}

ModelReport report_of(const Task& task, const WorkerOutcome& outcome) {
  if (outcome.kind == WorkerOutcome::Kind::Done) return unpack(outcome.result);
  return report_on(task.job,
                   [&](ModelReport&) { throw SystemError(cat(task.job.path, ": ", why_lost(task, outcome))); });
}

/// A worker that is killed leaves its staging folder. Claiming as many as there were workers clears them all.
void clear_staging(const std::string& output, int workers) {
  std::forward_list<Staging> claimed;
  try {
    for (int i = 0; i < workers; ++i) claimed.emplace_front(output);
  } catch (const SystemError&) {
    return;  // Where we cannot write, neither could the worker.
  }
}

}  // namespace

std::vector<ModelReport> run_tasks(const std::vector<Task>& tasks, std::optional<int> jobs, const Listener& listener) {
  const PoolLimits limits = limits_for(tasks, jobs);
  const auto weigh = [&](std::size_t i) {
    return limits.workers == 1 ? 0 : std::max<std::int64_t>(footprint(tasks[i].job) - kWorkerBytes, 0);
  };
  const auto perform = [&](std::size_t i) {
    Job job = tasks[i].job;
    const Listener labelled{[&](const std::string& line) { listener.trace(cat("[", i + 1, "] ", line)); }};
    if (listener.trace && limits.workers > 1) job.listener = &labelled;
    return pack(run(job));
  };

  std::vector<ModelReport> reports(tasks.size());
  std::vector<std::string> abandoned;
  std::size_t done = 0;
  run_in_pool({weigh, perform}, limits, [&](std::size_t i, const WorkerOutcome& outcome) {
    reports[i] = report_of(tasks[i], outcome);
    reports[i].known_not_to_fit = tasks[i].known_not_to_fit;
    if (outcome.kind != WorkerOutcome::Kind::Done && !tasks[i].job.output.empty())
      abandoned.push_back(tasks[i].job.output);
    if (listener.finished) listener.finished(reports[i], ++done, tasks.size());
  });
  for (const std::string& output : abandoned) clear_staging(output, limits.workers);
  return reports;
}

void explain_marks(Report& report) {
  for (ModelReport& model : report.models) {
    if (!model.known_not_to_fit) continue;
    const int code = exit_code(report, model);
    if (code == 0) {
      model.notes.push_back(
          {"known-not-to-fit", cat(model.path, " is known not to fit ", model.target, ", so this is no failure.")});
    }
    if (code != 1 || !model.failed_on.empty()) continue;
    model.warnings.push_back({"stale-mark", cat("The manifest has this model as known not to fit ", model.target,
                                                ", which no longer holds. Take it out of `known_not_to_fit`.")});
  }
}

}  // namespace onnxfit
