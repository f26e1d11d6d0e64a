#include "pipeline/plan.h"

#include <algorithm>

#include "opset/schema.h"
#include "options/fail_on.h"
#include "options/rule_names.h"
#include "options/validate.h"
#include "passes/rules.h"
#include "pipeline/batch.h"
#include "support/text.h"
#include "target/table.h"

namespace onnxfit {
namespace {

void validate_opset(int opset, const Target& target) {
  std::vector<int> taken;
  for (int each = 1; each <= newest_opset(); ++each) {
    if (target.takes_opset(each)) taken.push_back(each);
  }
  if (std::ranges::count(taken, opset) > 0) return;
  throw InputError(
      cat("--opset ", opset, ": ", target.name(), " takes ",
          taken.empty() ? "none that onnxfit knows" : cat("opsets ", taken.front(), " to ", taken.back())));
}

void choose_outputs(std::vector<Task>& tasks, const std::string& output, const ModelSearch& search) {
  Job& first = tasks.front().job;
  if (!first.in_batch && (output.empty() || has_extension(output, ".onnx"))) {
    first.output = output.empty() ? default_output(first.path, first.target().name()) : output;
    first.may_replace_input = true;
    return;
  }
  check_output_folder(output);
  search.send_to(output, tasks);
  refuse_clashes(tasks);
}

}  // namespace

Job Planner::job(const Options& options) {
  validate(options);
  Targets& targets =
      targets_.try_emplace({options.allow_ops, options.deny_ops, options.dequantize}, options).first->second;
  const Target& target = targets.requested(options.target);
  if (options.opset) validate_opset(*options.opset, target);
  if (checked_fail_on_.emplace(&target, options.fail_on).second) check_fail_on(options.fail_on, &target);
  std::vector<std::string> files = options.rules;
  std::ranges::copy(target.table().rule_files, std::back_inserter(files));
  std::shared_ptr<const UserRules>& rules = user_rules_[{files, options.disabled_rules}];
  if (!rules) rules = std::make_shared<const UserRules>(files, options.disabled_rules);
  for (const std::string& name : options.disabled_rules) find_rule(name, rules->ahead_of(all_rules()));
  return {.options = options, .targets = &targets, .listener = &listener_, .user_rules = rules};
}

std::vector<Task> Planner::tasks(Command command, const std::vector<std::string>& paths, const std::string& output,
                                 const Options& options) {
  if (paths.empty()) throw InputError("no model was given");
  std::vector<Job> jobs;
  std::vector<std::string> names;
  for (const std::string& spelling : expand_targets(options.target)) {
    Options for_one = options;
    for_one.target = spelling;
    jobs.emplace_back(job(for_one)).in_batch = is_batch(paths);
    names.push_back(jobs.back().target().name());
  }
  if (command == Command::Convert && jobs.size() > 1) {
    throw InputError(cat("--target ", options.target, ": convert takes one target at a time"));
  }
  std::vector<Task> tasks;
  ModelSearch search({output}, names);
  for (const std::string& path : paths) {
    for (const ModelFile& model : search.find(path)) {
      for (const Job& each : jobs) tasks.emplace_back(Task{each, model.relative}).job.path = model.path;
    }
  }
  search.tell_of_omissions(tasks);
  if (command == Command::Convert) choose_outputs(tasks, output, search);
  return tasks;
}

}  // namespace onnxfit
