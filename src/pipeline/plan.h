// From a request to its tasks. All that is wrong with the request as a whole throws InputError here, before any work.
#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "pipeline/task.h"

namespace onnxfit {

/// Owns what its jobs point to, and reads each target once for all of them.
class Planner {
 public:
  explicit Planner(Listener listener = {}) : listener_(std::move(listener)) {}
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;

  /// A job that lacks only its path and its output. `options` name one target.
  Job job(const Options& options);

  /// The tasks of `convert` or `check`, by model and then by target.
  std::vector<Task> tasks(Command command, const std::vector<std::string>& paths, const std::string& output,
                          const Options& options);

 private:
  using Ops = std::vector<std::string>;

  Listener listener_;
  std::map<std::tuple<Ops, Ops, bool>, Targets> targets_;                       // By the options that change a target.
  std::map<std::pair<Ops, Ops>, std::shared_ptr<const UserRules>> user_rules_;  // By files, and by disabled rules.
  std::set<std::pair<const Target*, std::vector<std::string>>> checked_fail_on_;
};

}  // namespace onnxfit
