#include "verify/diagnose.h"

#include <algorithm>
#include <array>

#include "analysis/quantization.h"
#include "io/naming.h"
#include "ops/traits.h"
#include "support/percentage.h"
#include "support/text.h"
#include "verify/quantized.h"
#include "verify/runtime_faults.h"
#include "verify/scope.h"

namespace onnxfit::verify {
namespace {

using Status = Verification::Status;

/// Whether the least change in a float that the node reads can make its result jump.
bool can_jump(const Node& node) {
  return has_trait(node, kJumps) || (node.output() && !is_float(node.output()->facts.type));
}

bool computes(const Part& part, const Value* value) {
  return value && value->producer() && !part.left_out.contains(value->producer()) && !part.fed.contains(value->name);
}

/// The tensors that both parts compute from data, as the original has them and in its order.
std::vector<const Value*> shared_tensors(const Part& original, const Part& rewritten, const ValueIndex& twins) {
  std::vector<const Value*> shared;
  for (const Node& node : original.model->graph->nodes()) {
    for (const Value* value : node.outputs()) {
      const auto twin = value ? twins.find(value->name) : twins.end();
      if (twin == twins.end() || !computes(original, value) || !computes(rewritten, twin->second)) continue;
      // A rewrite may change a bound or a shape without harm, as when it clamps the end of a slice.
      const bool telling = value->facts.from_data && twin->second->facts.from_data && !node.is("Constant");
      if (telling || original.outputs.contains(value->name)) shared.push_back(value);
    }
  }
  return shared;
}

/// Whether a rule made or reads the value.
bool borders_a_rewrite(const Value& value) {
  const auto rewritten = [](const Use& use) { return !use.node->made_by.empty(); };
  return !value.producer()->made_by.empty() || std::ranges::any_of(value.uses(), rewritten);
}

/// The nodes that `value` is computed by, the nearest first, not looking beyond the values named in `trusted`.
std::vector<const Node*> nodes_behind(const Value& value, const std::set<std::string>& trusted) {
  std::vector<const Value*> queue = {&value};
  std::vector<const Node*> nodes;
  NodeSet seen;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const Node* node = queue[next]->producer();
    if (!node || (next > 0 && trusted.contains(queue[next]->name)) || !seen.insert(node).second) continue;
    nodes.push_back(node);
    std::ranges::copy(reads(*node), std::back_inserter(queue));
  }
  return nodes;
}

struct Difference {
  const Value* value = nullptr;
  std::string how;
};

std::vector<Difference> differences(const Task& task, const std::vector<const Value*>& values, const Data& expected,
                                    const Data& actual) {
  std::vector<Difference> found;
  for (const Value* value : values) {
    const std::string& name = value->name;
    if (auto how = difference(expected.at(name), actual.at(name), task.tolerances.of(name))) {
      found.push_back({value, std::move(*how)});
    }
  }
  return found;
}

Verification failure(const Value& value, const std::string& how, const Trial& trial,
                     const std::set<std::string>& trusted) {
  const std::string rule = rule_behind(value, trusted);
  return {Status::Failed,
          cat(quote(value.name), rule.empty() ? "" : cat(" (made by rule ", rule, ")"), " differs on ", trial.label,
              ": ", how),
          value.name, rule};
}

/// The node that computes `value`, or else a selection before it that the other model has no tensor for.
const Node& cause_of(const Value& value, const std::set<std::string>& shared) {
  for (const Node* node : nodes_behind(value, shared)) {
    if (node->output() && node->output()->facts.sized_by_data && can_jump(*node)) return *node;
  }
  return *value.producer();
}

Verification put_down_to_rounding(const Difference& found, const Node& node) {
  const std::string& name = found.value->name;
  if (can_jump(node)) {
    const std::string message = cat("a difference in rounding flipped a near tie in ", node.op, ", at ", quote(name),
                                    "; given the same numbers, every step agrees");
    return {.status = Status::Passed, .warnings = {{"tie-flipped", message, name}}};
  }
  const std::string message =
      cat("every step agrees given the same numbers, but differences in rounding grow past the ", "tolerance at ",
          quote(name), " (", node.op, ")");
  return {.status = Status::Partial, .warnings = {{"rounding-grows", message, name}}};
}

/// Past this share of the outputs' norm, the model does seem to rely on the rounding that was left out.
constexpr double kMostDrift = 0.25;

/// Every set of inputs makes a quantized model differ. If its steps hold more than this, only one set is diagnosed.
constexpr std::int64_t kMostBytesRediagnosed = std::int64_t{384} << 20;

Note judged_once() {
  return {"weak-evidence", "the model is so large that only one set of generated inputs was judged step by step", ""};
}

/// Finds the step that is to blame for one output's difference.
class Diagnosis {
 public:
  Diagnosis(const Comparison& comparison, const Trial& trial)
      : task_(comparison.task),
        trial_(trial),
        original_(comparison.original),
        rewritten_(comparison.rewritten),
        twins_(index_values(*rewritten_.model->graph)),
        originals_(index_values(*original_.model->graph)),
        shared_(shared_tensors(original_, rewritten_, twins_)),
        unrounded_(assumes(task_.assumptions, {"unrounded"})) {}

  Verification explain(const std::string& output, const Datum& datum, const std::string& how) {
    const RunResult expected = run_original();
    for (const auto& [name, step] : expected.outputs) bytes_ += step.tensor() ? step.tensor()->byte_size() : 0;
    // A copy that differs from the file shows only that the model was not read as ONNX Runtime reads it.
    const bool faithful = expected.outputs.contains(output) &&
                          !difference(datum, expected.outputs.at(output), task_.tolerances.of(output));
    const RunResult actual = faithful ? run_shared(rewritten_, trial_.inputs) : RunResult{Fault::BadRun};
    std::vector<Difference> first;
    if (actual.ok())
      first = differences(task_, shared_, as_rewritten(expected.outputs, actual.outputs), actual.outputs);
    if (first.empty()) return blame({{twins_.at(output), how}}, {});

    const std::set<std::string> trusted = rewritten_.outputs;
    const std::optional<Steps> steps = judge_steps(expected.outputs, actual.outputs);
    if (!steps) return blame({first.front()}, trusted);
    if (!steps->wrong.empty()) return blame(steps->wrong, trusted);

    const Value& start = *first.front().value;
    const bool quantized = steps->tie || std::ranges::any_of(nodes_behind(start, trusted),
                                                             [](const Node* node) { return is_quantized_op(*node); });
    const Node& cause = cause_of(start, trusted);
    const bool is_users_tolerance = task_.options.rtol || task_.options.atol;
    if (is_users_tolerance && (unrounded_ || !(quantized || can_jump(cause)))) return blame({first.front()}, {});
    if (unrounded_) {
      return {.status = Status::Passed,
              .warnings = {{"rounding-dropped",
                            "activations are no longer rounded to quantized levels; given the same numbers, every step "
                            "agrees but for that",
                            start.name}}};
    }
    if (!quantized) return put_down_to_rounding(first.front(), cause);
    const std::string& name = steps->tie ? steps->tie->name : start.name;
    const std::string message = cat("a number halfway between two quantized levels went to the other one, at ",
                                    quote(name), "; given the same numbers, every step agrees but for such ties");
    return {.status = Status::Passed, .warnings = {{"quantization-tie", message, name}}};
  }

  /// The size of the original's tensors that `explain` has looked at.
  std::int64_t bytes() const { return bytes_; }

 private:
  /// What is found when each step gets the original's numbers.
  struct Steps {
    std::vector<Difference> wrong;
    const Value* tie = nullptr;  ///< The first that differs only at ties between quantized levels.
  };

  RunResult run_shared(Part& part, const Data& inputs, std::set<std::string> further = {}) const {
    part.outputs = std::move(further);
    for (const Value* value : shared_) part.outputs.insert(value->name);
    return Runner(part).run(inputs);
  }

  RunResult run_original() {
    const std::set<std::string> ends = original_.outputs;
    // A quantized model comes here on every set of inputs, so it cannot afford to look at every tensor.
    if (std::ranges::none_of(original_.model->graph->nodes(), quantizes)) {
      RunResult result = run_shared(original_, trial_.inputs);
      if (result.fault != Fault::TooLarge) return result;
    }
    std::erase_if(shared_, [&](const Value* value) {
      return !ends.contains(value->name) && !borders_a_rewrite(*twins_.at(value->name)) &&
             !is_near_quantization(*value);
    });
    return run_shared(original_, trial_.inputs);
  }

  Data as_rewritten(Data expected, const Data& actual) const {
    for (auto& [name, datum] : expected) {
      if (actual.contains(name)) datum = in_terms_of(*originals_.at(name), datum, actual.at(name));
    }
    return expected;
  }

  /// Runs the part with each shared tensor fed from `data`, in the type that it has in `own`.
  RunResult run_stepwise(Part part, const ValueIndex& values, const Data& data, const Data& own,
                         std::set<std::string> further = {}) const {
    for (const auto& [name, datum] : own) {
      if (!datum.tensor() || !data.at(name).tensor()) continue;
      part.fed[name] = values.at(name)->facts;
      part.fed[name].type = datum.tensor()->type();
    }
    return run_shared(part, data, std::move(further));
  }

  /// None if the steps cannot be run.
  std::optional<Steps> judge_steps(Data expected, const Data& actual) const {
    Data data = expected;
    data.insert(trial_.inputs.begin(), trial_.inputs.end());
    if (unrounded_ && put_on_dynamic_grids(*original_.model->graph, data)) {
      std::set<std::string> scales;
      for (const Value* value : shared_) {
        if (const Value* scale = scale_of_sums(*value); computes(original_, scale)) scales.insert(scale->name);
      }
      RunResult again = run_stepwise(original_, originals_, data, expected, std::move(scales));
      if (!again.ok()) return std::nullopt;
      expected = std::move(again.outputs);
    }
    data = as_rewritten(std::move(data), actual);
    expected = as_rewritten(std::move(expected), actual);

    std::unordered_map<const Value*, const Node*> roundings;
    std::set<std::string> unrounded_names;
    for (const Value* value : shared_) {
      if (!is_level_type(value->facts.type) && !grid_of(*value->producer())) continue;
      const Node* rounding = nearest_rounding(nodes_behind(*twins_.at(value->name), rewritten_.outputs));
      roundings[value] = rounding;
      if (rounding && computes(rewritten_, rounding->input(0))) unrounded_names.insert(rounding->input(0)->name);
    }
    RunResult stepwise = run_stepwise(rewritten_, twins_, data, actual, std::move(unrounded_names));
    if (!stepwise.ok()) return std::nullopt;

    Steps steps;
    for (Difference& found : differences(task_, shared_, expected, stepwise.outputs)) {
      const Value& value = *found.value;
      const Datum& wanted = expected.at(value.name);
      const Datum& given = stepwise.outputs.at(value.name);
      if (unrounded_ &&
          (differs_only_by_rounding(value, wanted, given) || differs_only_by_bias(value, expected, given)))
        continue;
      const Node* rounding = roundings[&value];
      const std::string& source = rounding ? rounding->input(0)->name : value.name;
      const Datum numbers = data.contains(source) ? data.at(source) : stepwise.outputs[source];
      if (!differs_only_at_ties(value, wanted, given, rounding, numbers)) {
        steps.wrong.push_back(std::move(found));
      } else if (!steps.tie) {
        steps.tie = &value;
      }
    }
    return steps;
  }

  bool differs_only_by_bias(const Value& value, const Data& expected, const Datum& given) const {
    const Value* scale = scale_of_sums(value);
    const TensorPtr units = scale && expected.contains(scale->name) ? expected.at(scale->name).tensor() : nullptr;
    if (!units || units->size() == 0) return false;
    Tolerance tolerance = task_.tolerances.of(value.name);
    tolerance.slack = std::ranges::max(units->reals());
    return !difference(expected.at(value.name), given, tolerance);
  }

  /// Why a step with these nodes of the original cannot be held to its numbers.
  std::optional<std::string> hidden_rounding(const std::vector<const Node*>& nodes) const {
    const auto found = std::ranges::find_if(nodes, [](const Node* node) { return quantizes_out_of_sight(*node); });
    if (found == nodes.end() || !unrounded_) return std::nullopt;
    return cat((*found)->op, " node ", quote(label(**found)),
               " rounds to quantized levels within itself, and the result does not");
  }

  /// A failure at the first of these that no known fault of ONNX Runtime explains.
  Verification blame(const std::vector<Difference>& wrong, const std::set<std::string>& trusted) const {
    KnownFaults in_original(*original_.model->graph, trial_.inputs);
    KnownFaults in_rewritten(*rewritten_.model->graph, trial_.inputs);
    Verification verdict{Status::Partial};
    for (const auto& [value, how] : wrong) {
      const std::string& name = value->name;
      const std::vector<const Node*> step = nodes_behind(*originals_.at(name), trusted);
      const std::optional<std::string> hidden = trusted.empty() ? std::nullopt : hidden_rounding(step);
      std::optional<std::string> fault = hidden ? hidden : in_original.among(step);
      if (!fault) fault = in_rewritten.among(nodes_behind(*twins_.at(name), trusted));
      if (!fault) return failure(*twins_.at(name), how, trial_, trusted);
      if (!verdict.warnings.empty()) continue;
      verdict.warnings.push_back({hidden ? "rounding-dropped" : "runtime-fault",
                                  cat(quote(name), " could not be compared, since ", *fault), name});
    }
    return verdict;
  }

  const Task& task_;
  const Trial& trial_;
  Part original_;
  Part rewritten_;
  ValueIndex twins_;
  ValueIndex originals_;
  std::vector<const Value*> shared_;
  bool unrounded_;  // The rewrite says that it no longer rounds activations.
  std::int64_t bytes_ = 0;
};

/// Adds to a finding about quantization by what share of their norm the outputs differ.
void add_drift(Verification& found, const Trial& trial, double share) {
  Note& warning = found.warnings.front();
  if (share == 0) return;
  warning.message += cat("; on ", trial.label, ", the outputs move by ", share < 1 ? percentage(share) : "over 100%",
                         " of their norm");
  if (warning.code != "rounding-dropped" || found.status != Status::Passed || share <= kMostDrift) return;
  found.status = Status::Partial;
  warning.message += ", so try it on real data; `--exact` keeps the rounding";
}

/// The outputs that the original gives otherwise when it runs again, in the very same way.
std::set<std::string> unrepeatable_outputs(const Comparison& comparison, const Trial& trial, const Data& first) {
  Runner runner = comparison.of_files ? Runner(*comparison.original.model) : Runner(comparison.original);
  std::set<std::string> names;
  // A kernel that reads memory which it never wrote may find the same there in every new process.
  for (int turn = 0; turn < 2; ++turn) {
    for (const auto& [name, datum] : runner.run(trial.inputs).outputs) {
      if (difference(first.at(name), datum, comparison.task.tolerances.of(name))) names.insert(name);
    }
  }
  return names;
}

}  // namespace

std::string rule_behind(const Value& value, const std::set<std::string>& trusted) {
  for (const Node* node : nodes_behind(value, trusted)) {
    std::string_view rule = node->made_by;
    for (const Graph* subgraph : node->subgraphs()) {
      for_each_node(*subgraph, [&](const Node& inner) { rule = rule.empty() ? inner.made_by : rule; });
    }
    if (!rule.empty()) return std::string(rule);
  }
  return "";
}

std::optional<std::string> fault_behind(const Value& value, const Data& inputs) {
  return KnownFaults(value.graph(), inputs).among(nodes_behind(value, {}));
}

std::optional<std::string> first_difference(const Task& task, const RunResult& expected, const RunResult& actual) {
  for (const auto& [name, datum] : expected.outputs) {
    if (auto how = difference(Data{{name, datum}}, actual.outputs, task.tolerances.of(name))) return how;
  }
  return std::nullopt;
}

bool is_about_quantization(const Note& warning) {
  return warning.code == "quantization-tie" || warning.code == "rounding-dropped";
}

bool judge(const Comparison& comparison, const Trial& trial, const Data& expected, const Data& actual,
           Verification& verdict) {
  const auto add = [&](Status status, const Note& warning) {
    if (std::ranges::find(verdict.warnings, warning) != verdict.warnings.end()) return;
    verdict.warnings.push_back(warning);
    if (status != Status::Partial) return;
    const std::string gap = cat("; but not at ", quote(warning.tensor), " (", warning.code, ")");
    if (verdict.message.find(gap) == std::string::npos) verdict.message += gap;
    verdict.status = status;
  };
  std::optional<std::set<std::string>> unrepeatable;
  for (const auto& [name, datum] : expected) {
    if (!actual.contains(name)) continue;
    const auto how = difference(datum, actual.at(name), comparison.task.tolerances.of(name));
    if (!how) continue;
    // Where quantization has explained one difference, the next is expected.
    const bool usual = std::ranges::any_of(verdict.warnings, is_about_quantization);
    if (!unrepeatable)
      unrepeatable = usual ? std::set<std::string>() : unrepeatable_outputs(comparison, trial, expected);
    if (unrepeatable->contains(name)) {
      add(Status::Partial, {"unrepeatable", cat("the original does not give the same ", quote(name), " twice"), name});
      continue;
    }
    const bool generated = trial.kind != Trial::Kind::Given;
    if (generated && std::ranges::count(verdict.warnings, judged_once()) > 0) break;
    Diagnosis diagnosis(comparison, trial);
    Verification found = diagnosis.explain(name, datum, *how);
    if (found.status == Status::Failed) {
      verdict = std::move(found);
      return true;
    }
    Note& warning = found.warnings.front();
    if (is_about_quantization(warning)) {
      if (generated && diagnosis.bytes() > kMostBytesRediagnosed) add(Status::Passed, judged_once());
      // Every set of inputs has such differences, so the first speaks for all.
      const bool told = std::ranges::count(verdict.warnings, warning.code, &Note::code) > 0;
      if (told && (found.status == Status::Passed || verdict.status == Status::Partial)) break;
      if (!told)
        verdict.message += warning.code == "quantization-tie"
                               ? "; apart from ties between quantized levels"
                               : "; apart from the rounding to quantized levels, which is left out";
      add_drift(found, trial, drift(expected, actual));
    }
    add(found.status, warning);
    break;  // The diagnosis has judged every output.
  }
  return false;
}

}  // namespace onnxfit::verify
