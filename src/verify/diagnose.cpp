#include "verify/diagnose.h"

#include <algorithm>
#include <array>

#include "io/naming.h"
#include "ops/traits.h"
#include "support/text.h"
#include "verify/runtime_faults.h"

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

Verification put_down_to_rounding(const Difference& found) {
  const Node& node = *found.value->producer();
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

/// Finds the step that is to blame for one output's difference.
class Diagnosis {
 public:
  Diagnosis(const Comparison& comparison, const Trial& trial)
      : task_(comparison.task),
        trial_(trial),
        original_(comparison.original),
        rewritten_(comparison.rewritten),
        twins_(index_values(*rewritten_.model->graph)),
        shared_(shared_tensors(original_, rewritten_, twins_)) {}

  Verification explain(const std::string& output, const Datum& datum, const std::string& how) {
    const RunResult expected = run_original();
    // A copy that differs from the file shows only that the model was not read as ONNX Runtime reads it.
    const bool faithful = expected.outputs.contains(output) &&
                          !difference(datum, expected.outputs.at(output), task_.tolerances.of(output));
    const RunResult actual = faithful ? run_shared(rewritten_, trial_.inputs) : RunResult{Fault::BadRun};
    std::vector<Difference> first;
    if (actual.ok()) first = differences(task_, shared_, expected.outputs, actual.outputs);
    if (first.empty()) return blame({{twins_.at(output), how}}, {});

    const RunResult stepwise = run_stepwise(expected.outputs, actual.outputs);
    if (!stepwise.ok()) return blame({first.front()}, rewritten_.outputs);
    const std::vector<Difference> wrong = differences(task_, shared_, expected.outputs, stepwise.outputs);
    if (!wrong.empty()) return blame(wrong, rewritten_.outputs);

    const bool is_users_tolerance = task_.options.rtol || task_.options.atol;
    if (is_users_tolerance && !can_jump(*first.front().value->producer())) return blame({first.front()}, {});
    return put_down_to_rounding(first.front());
  }

 private:
  RunResult run_shared(Part& part, const Data& inputs) const {
    part.outputs.clear();
    for (const Value* value : shared_) part.outputs.insert(value->name);
    return Runner(part).run(inputs);
  }

  RunResult run_original() {
    const std::set<std::string> ends = original_.outputs;
    RunResult result = run_shared(original_, trial_.inputs);
    if (result.fault != Fault::TooLarge) return result;
    std::erase_if(shared_, [&](const Value* value) {
      return !ends.contains(value->name) && !borders_a_rewrite(*twins_.at(value->name));
    });
    return run_shared(original_, trial_.inputs);
  }

  RunResult run_stepwise(const Data& expected, const Data& actual) {
    Data inputs = trial_.inputs;
    for (const auto& [name, datum] : expected) {
      const TensorPtr own = actual.at(name).tensor();
      if (!own || !datum.tensor()) continue;
      rewritten_.fed[name] = twins_.at(name)->facts;
      rewritten_.fed[name].type = own->type();
      inputs[name] = datum;
    }
    return run_shared(rewritten_, inputs);
  }

  /// A failure at the first of these that no known fault of ONNX Runtime explains.
  Verification blame(const std::vector<Difference>& wrong, const std::set<std::string>& trusted) const {
    const ValueIndex originals = index_values(*original_.model->graph);
    KnownFaults in_original(*original_.model->graph, trial_.inputs);
    KnownFaults in_rewritten(*rewritten_.model->graph, trial_.inputs);
    Verification verdict{Status::Partial};
    for (const auto& [value, how] : wrong) {
      const std::string& name = value->name;
      std::optional<std::string> fault = in_original.among(nodes_behind(*originals.at(name), trusted));
      if (!fault) fault = in_rewritten.among(nodes_behind(*twins_.at(name), trusted));
      if (!fault) return failure(*twins_.at(name), how, trial_, trusted);
      if (!verdict.warnings.empty()) continue;
      verdict.warnings.push_back({"runtime-fault", cat(quote(name), " could not be compared, since ", *fault), name});
    }
    return verdict;
  }

  const Task& task_;
  const Trial& trial_;
  Part original_;
  Part rewritten_;
  ValueIndex twins_;
  std::vector<const Value*> shared_;
};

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
    if (!unrepeatable) unrepeatable = unrepeatable_outputs(comparison, trial, expected);
    if (unrepeatable->contains(name)) {
      add(Status::Partial, {"unrepeatable", cat("the original does not give the same ", quote(name), " twice"), name});
      continue;
    }
    Verification found = Diagnosis(comparison, trial).explain(name, datum, *how);
    if (found.status == Status::Failed) {
      verdict = std::move(found);
      return true;
    }
    add(found.status, found.warnings.front());
    break;  // The diagnosis has judged every output.
  }
  return false;
}

}  // namespace onnxfit::verify
