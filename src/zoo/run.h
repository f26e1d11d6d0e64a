#pragma once

#include <optional>
#include <vector>

#include "pipeline/task.h"

namespace onnxfit {

/// Does the tasks in worker processes, and returns their reports in the tasks' order. Without a number of `jobs`, it
/// uses the cores that it may. Throws SystemError.
std::vector<ModelReport> run_tasks(const std::vector<Task>& tasks, std::optional<int> jobs, const Listener& listener);

/// Says of each model that is known not to fit whether that still holds.
void explain_marks(Report& report);

}  // namespace onnxfit
