#include "verify/verify.h"

#include <algorithm>
#include <optional>

#include "io/naming.h"
#include "support/text.h"
#include "verify/chain.h"
#include "verify/coverage.h"
#include "verify/cut.h"
#include "verify/diagnose.h"
#include "verify/in_parts.h"
#include "verify/ort.h"
#include "verify/scope.h"

namespace onnxfit {
namespace {

using namespace verify;
using Status = Verification::Status;

/// Expected outputs come from another implementation, so they get the tolerance of ONNX's own test data.
constexpr double kForeignRtol = 1e-3;

const Value* named(const std::vector<Value*>& values, const std::string& name) {
  const auto found = std::ranges::find(values, name, &Value::name);
  return found == values.end() ? nullptr : *found;
}

std::optional<Verification> interface_mismatch(const Graph& original, const Graph& rewritten) {
  const auto absent = [](const std::vector<Value*>& wanted, const std::vector<Value*>& offered) -> const Value* {
    std::unordered_set<std::string_view> names;
    for (const Value* value : offered) names.insert(value->name);
    const auto found = std::ranges::find_if(wanted, [&](const Value* value) { return !names.contains(value->name); });
    return found == wanted.end() ? nullptr : *found;
  };
  if (const Value* input = absent(fed_inputs(rewritten), fed_inputs(original))) {
    return Verification{Status::Failed, cat("the original has no input ", quote(input->name)), input->name};
  }
  if (const Value* output = absent(original.outputs(), rewritten.outputs())) {
    return Verification{Status::Failed, cat("the rewritten model has no output ", quote(output->name)), output->name};
  }
  return std::nullopt;
}

/// The rewritten model, less any outputs that the original lacks.
Part rewritten_whole(const Task& task) {
  return {.model = &task.rewritten,
          .outputs = whole(task.original).outputs,
          .padded = newly_padded(task.original, task.rewritten)};
}

Verification failed_to_run(const Task& task, const Trial& trial, const RunResult& result) {
  // Only in a copy does every node have a name by which the message can point to it.
  Runner copy(rewritten_whole(task));
  std::string message = copy.run(trial.inputs).message;
  const Node* node = copy.culprit(message);
  if (!node) message = result.message;
  const std::string rule = node && node->output() ? rule_behind(*node->output()) : "";
  return {
      Status::Failed,
      cat("the rewritten model fails on ", trial.label, rule.empty() ? "" : cat(" after rule ", rule), ": ", message),
      node && node->output() ? node->output()->name : "", rule};
}

/// Runs the rewritten model's file on each trial, up to the first that shows that it never will.
std::vector<RunResult> run_rewritten(const Task& task, const std::vector<Trial>& trials) {
  std::optional<Chain> files(task);
  std::vector<RunResult> results;
  for (const Trial& trial : trials) {
    if (results.emplace_back(files->run(trial.inputs)).fault == Fault::TooLarge || !files->loaded()) break;
  }
  files.reset();
  // ONNX Runtime may take sizes of one name for equal, which is no fault of the nodes.
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (trials[i].kind != Trial::Kind::Unequal || results[i].fault != Fault::BadRun) continue;
    if (RunResult again = Runner(rewritten_whole(task)).run(trials[i].inputs); again.ok())
      results[i] = std::move(again);
  }
  return results;
}

/// None if it has no file, and a copy cannot stand in for one.
std::optional<Trials> run_original(const Task& task) {
  Runner runner(task.original);
  if (runner.respelled()) return std::nullopt;
  return run_trials(task, task.inputs, runner, {whole(task.original), rewritten_whole(task)});
}

/// None if either model does not run as it is, for a reason that is no fault of the rewrite.
std::optional<Verification> verify_whole(const Task& task) {
  if (!unrepeatable_nodes(task.original).empty()) return std::nullopt;
  std::optional<Trials> found = run_original(task);
  if (!found) return std::nullopt;
  Trials& trials = *found;
  if (trials.ran.empty()) {
    if (!trials.too_large()) return std::nullopt;
    return Verification{Status::Skipped,
                        cat("the original was not run to its end: ", trials.failed.back().result.message)};
  }
  const Comparison comparison{task, whole(task.original), rewritten_whole(task), true};
  std::vector<RunResult> results = run_rewritten(task, trials.ran);
  if (const RunResult& last = results.back(); last.fault == Fault::TooLarge) {
    return Verification{Status::Skipped, cat("the rewritten model was not run to its end: ", last.message)};
  }
  Verification verdict{Status::Passed};
  set_aside(comparison, trials, results, verdict);
  if (results.empty()) return Verification{Status::Skipped, std::string(kNoneInScope)};
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].fault == Fault::Unsupported) return std::nullopt;
    if (!results[i].ok()) return failed_to_run(task, trials.ran[i], results[i]);
  }

  const Graph& graph = *task.original.graph;
  const std::vector<const Value*> outputs(graph.outputs().begin(), graph.outputs().end());
  verdict.message = cat("same numbers on ONNX Runtime for ", counted(results.size(), "set"), " of inputs",
                        task.tolerances.caveat(outputs), verdict.message);
  note_coverage(trials, outputs, verdict);
  for (const auto& [name, datum] : trials.ran.front().result.outputs) {
    if (datum.kind != Datum::Kind::Opaque) continue;
    verdict.status = Status::Partial;
    verdict.message += cat("; not covered: ", quote(name), ", which holds maps or sparse tensors");
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Trial& trial = trials.ran[i];
    if (judge(comparison, trial, trial.result.outputs, results[i].outputs, verdict)) break;
  }
  return verdict;
}

Verification differs_from_expected(const Task& task, const DataSet& set, const std::string& output,
                                   const std::string& how, bool original_agrees) {
  const std::string rule = original_agrees ? "" : rule_behind(*named(task.rewritten.graph->outputs(), output));
  return {Status::Failed,
          cat(quote(output), rule.empty() ? "" : cat(" (made by rule ", rule, ")"), " differs from what ", set.name,
              " expects: ", how, original_agrees ? "; the original gives the same, so check the data" : ""),
          output, rule};
}

bool skips(const Note& warning, const DataSet& set) {
  return warning.code == "data-skipped" && warning.message.starts_with(set.name + " ");
}

/// Holds the rewritten model to the expected outputs of the given sets. Those for all outputs are a full check.
Verification verify_expected(const Task& task, Verification verdict) {
  const auto expects = [](const DataSet& set) { return !set.expected.empty(); };
  if (std::ranges::none_of(task.given, expects) || !unrepeatable_nodes(task.rewritten).empty()) return verdict;

  Chain files(task);
  std::optional<Runner> copy;
  if (!files.loaded()) copy.emplace(rewritten_whole(task));
  std::set<std::string> matched;
  std::vector<const DataSet*> held;
  for (const DataSet& set : task.given) {
    if (!expects(set)) continue;
    RunResult result = copy ? copy->run(set.inputs) : files.run(set.inputs);
    // The rewritten model was held to the original step by step, and only that has the very levels of the data's maker.
    if (result.ok() && std::ranges::any_of(verdict.warnings, is_about_quantization)) {
      if (RunResult original = Runner(task.original).run(set.inputs); original.ok()) result = std::move(original);
    }
    if (!result.ok()) {
      const bool rewrites =
          std::ranges::any_of(task.rewritten.graph->nodes(), [](const Node& node) { return !node.made_by.empty(); });
      if (rewrites && result.fault == Fault::BadRun) return failed_to_run(task, {set.name, set.inputs}, result);
      verdict.warnings.push_back(
          {"data-skipped", cat("the outputs that ", set.name, " expects were not compared, since ",
                               "the rewritten model does not run on it")});
      continue;
    }
    for (const auto& [name, expected] : set.expected) {
      Tolerance tolerance = task.tolerances.of(name);
      if (!tolerance.rtol && bit_width(tolerance.computed_in) >= 32) tolerance.rtol = kForeignRtol;
      const auto how = difference(expected, result.outputs.at(name), tolerance);
      const auto fault = how ? fault_behind(*named(task.rewritten.graph->outputs(), name), set.inputs) : std::nullopt;
      if (how && !fault) return differs_from_expected(task, set, name, *how, verdict.status == Status::Passed);
      if (fault) {
        verdict.warnings.push_back(
            {"data-skipped", cat(quote(name), " was not held to what ", set.name, " expects, since ", *fault), name});
      } else {
        matched.insert(name);
      }
    }
    held.push_back(&set);
  }
  if (matched.empty()) return verdict;

  const std::string message = cat("the expected outputs of ", counted(held.size(), "data set"), " match");
  // The rewritten model has run on these sets, so that the original has not is no loss.
  for (const DataSet* set : held) std::erase_if(verdict.warnings, [&](const Note& note) { return skips(note, *set); });
  const bool complete = matched.size() == whole(task.original).outputs.size();
  // Expected outputs say nothing of the branches and sizes that their inputs do not reach.
  const auto is_gap = [](const Note& note) { return note.code == "branch-not-run" || note.code == "empty-input"; };
  if (verdict.status != Status::Passed && complete && std::ranges::none_of(verdict.warnings, is_gap)) {
    verdict.status = Status::Passed;
    verdict.message = cat(message, " on ONNX Runtime");
  } else {
    if (verdict.status == Status::Skipped) verdict.status = Status::Partial;
    verdict.message += cat("; ", message, complete ? "" : cat(" for ", counted(matched.size(), "output")));
  }
  return verdict;
}

}  // namespace

Verification verify_models(const Model& original, const Model& rewritten, const VerifyOptions& options,
                           const std::vector<Note>& assumptions, std::span<const Model> parts, bool on_trust) {
  Task task{.original = original,
            .rewritten = rewritten,
            .options = options,
            .assumptions = assumptions,
            .inputs = pair_inputs(*original.graph, *rewritten.graph),
            .tolerances = {*original.graph, *rewritten.graph, options},
            .parts = parts};
  std::vector<Note> unused_data;
  if (!options.data.empty()) task.given = load_data_sets(options.data, task.inputs, *original.graph, unused_data);
  if (auto mismatch = interface_mismatch(*original.graph, *rewritten.graph)) return *mismatch;
  if (!ort::library().problem.empty()) return {Status::Skipped, ort::library().problem};

  std::optional<Verification> settled = verify_whole(task);
  if (!settled) settled = chain_differs_from_joined(task);
  Verification verdict = settled ? std::move(*settled) : verify_in_parts(task);
  if (on_trust && verdict.status == Status::Passed) verdict.status = Status::Partial;
  if (verdict.status != Status::Failed) verdict = verify_expected(task, std::move(verdict));
  const auto shapes_inputs = [](const Note& assumption) { return assumption.code != "unrounded"; };
  if (std::ranges::any_of(assumptions, shapes_inputs) &&
      (verdict.status == Status::Passed || verdict.status == Status::Partial)) {
    verdict.message += "; the inputs suit the assumptions, so those are not verified";
  }
  std::ranges::move(unused_data, std::back_inserter(verdict.warnings));
  const auto was_skipped = [&](const DataSet& set) {
    return std::ranges::any_of(verdict.warnings, [&](const Note& note) { return skips(note, set); });
  };
  if (!options.data.empty() && verdict.status == Status::Passed && std::ranges::all_of(task.given, was_skipped)) {
    verdict.status = Status::Partial;
    verdict.message += "; not covered: --data, of which no set could be used";
  }
  return verdict;
}

std::string onnxruntime_version() { return ort::library().version; }

}  // namespace onnxfit
