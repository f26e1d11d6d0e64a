// Shares tasks out among workers, so that one's crash, hang or exhausted memory costs only that task.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "zoo/worker.h"

namespace onnxfit {

struct PoolLimits {
  int workers = 1;
  std::int64_t memory = 0;  ///< For the weights of all running tasks. One that is heavier than this gets it all.
  /// One for each task, in seconds. The time that it waits for memory does not count.
  std::vector<std::optional<double>> timeouts;
};

struct WorkerOutcome {
  enum class Kind { Done, TimedOut, Died };

  Kind kind;
  std::string result;
  platform::Death death;  ///< Of the worker, unless the task is done.
};

/// Calls `finished` once for each task, in this process, in the order in which they end. Leaves no process behind, not
/// even when a signal ends this one. Throws SystemError if no worker can be started. For a program with one thread.
void run_in_pool(const Work& work, const PoolLimits& limits,
                 const std::function<void(std::size_t task, const WorkerOutcome& outcome)>& finished);

}  // namespace onnxfit
