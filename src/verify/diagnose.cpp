#include "verify/diagnose.h"

#include <algorithm>
#include <array>

#include "io/naming.h"
#include "support/text.h"

namespace onnxfit::verify {
namespace {

using Status = Verification::Status;

/// Whether the least change in a float that the node reads can make its result jump.
bool can_jump(const Node& node) {
  constexpr auto kJumping = std::to_array<std::string_view>({"Floor", "Ceil", "Round", "Sign", "Mod", "Hardmax", "TopK",
                                                             "Shrink", "ThresholdedRelu", "DynamicQuantizeLinear"});
  if (std::ranges::find(kJumping, node.op) != kJumping.end()) return true;
  return node.output() && !is_float(node.output()->facts.type);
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

/// An output on which a trial has failed.
struct Mismatch {
  std::string tensor;
  Datum expected;
  std::string how;
};

struct Found {
  const Value* value = nullptr;
  std::string how;
};

Found first_difference(const std::vector<const Value*>& values, const Data& expected, const Data& actual,
                       const Tolerance& tolerance) {
  for (const Value* value : values) {
    if (auto how = difference(expected.at(value->name), actual.at(value->name), tolerance))
      return {value, std::move(*how)};
  }
  return {};
}

Verification failure(const Value& value, const std::string& how, const Trial& trial,
                     const std::set<std::string>& trusted) {
  const std::string rule = rule_behind(value, trusted);
  return {Status::Failed,
          cat(quote(value.name), rule.empty() ? "" : cat(" (made by rule ", rule, ")"), " differs on ", trial.label,
              ": ", how),
          value.name, rule};
}

Verification excuse(const Found& found) {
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

Verification diagnose(const Task& task, Part original, Part rewritten, const Trial& trial, const Mismatch& mismatch) {
  const std::string& tensor = mismatch.tensor;
  const ValueIndex twins = index_values(*rewritten.model->graph);
  std::vector<const Value*> shared = shared_tensors(original, rewritten, twins);
  const std::set<std::string> ends = original.outputs;
  const auto run_shared = [&](Part& part, const Data& inputs) {
    part.outputs.clear();
    for (const Value* value : shared) part.outputs.insert(value->name);
    return Runner(part).run(inputs);
  };

  RunResult expected = run_shared(original, trial.inputs);
  if (expected.fault == Fault::TooLarge) {
    std::erase_if(shared, [&](const Value* value) {
      return !ends.contains(value->name) && !borders_a_rewrite(*twins.at(value->name));
    });
    expected = run_shared(original, trial.inputs);
  }
  if (expected.outputs.contains(tensor) && difference(mismatch.expected, expected.outputs.at(tensor), task.tolerance)) {
    const std::string message = cat("the original does not give the same ", quote(tensor), " twice on ", trial.label);
    return {.status = Status::Partial, .warnings = {{"unrepeatable", message, tensor}}};
  }
  const RunResult actual = expected.ok() ? run_shared(rewritten, trial.inputs) : expected;
  const Found first =
      actual.ok() ? first_difference(shared, expected.outputs, actual.outputs, task.tolerance) : Found();
  if (!first.value || !rewritten.outputs.contains(tensor)) return failure(*twins.at(tensor), mismatch.how, trial, {});

  Data inputs = trial.inputs;
  for (const auto& [name, datum] : expected.outputs) {
    const TensorPtr own = actual.outputs.at(name).tensor();
    if (!own || !datum.tensor()) continue;
    rewritten.fed[name] = twins.at(name)->facts;
    rewritten.fed[name].type = own->type();
    inputs[name] = datum;
  }
  const RunResult stepwise = run_shared(rewritten, inputs);
  const Found wrong =
      stepwise.ok() ? first_difference(shared, expected.outputs, stepwise.outputs, task.tolerance) : first;
  if (wrong.value) return failure(*twins.at(wrong.value->name), wrong.how, trial, rewritten.outputs);

  const bool is_users_tolerance = task.options.rtol || task.options.atol;
  if (is_users_tolerance && !can_jump(*first.value->producer())) {
    return failure(*twins.at(first.value->name), first.how, trial, {});
  }
  return excuse(first);
}

}  // namespace

std::string rule_behind(const Value& value, const std::set<std::string>& trusted) {
  std::vector<const Value*> queue = {&value};
  NodeSet seen;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const Node* node = queue[next]->producer();
    if (!node || (next > 0 && trusted.contains(queue[next]->name)) || !seen.insert(node).second) continue;
    std::string_view rule = node->made_by;
    for (const Graph* subgraph : node->subgraphs()) {
      for_each_node(*subgraph, [&](const Node& inner) { rule = rule.empty() ? inner.made_by : rule; });
    }
    if (!rule.empty()) return std::string(rule);
    std::ranges::copy(reads(*node), std::back_inserter(queue));
  }
  return "";
}

bool judge(const Task& task, const Part& original, const Part& rewritten, const Trial& trial, const Data& expected,
           const Data& actual, Verification& verdict) {
  for (const auto& [name, datum] : expected) {
    const auto how = actual.contains(name) ? difference(datum, actual.at(name), task.tolerance) : std::nullopt;
    if (!how) continue;
    Verification found = diagnose(task, original, rewritten, trial, {name, datum, *how});
    if (found.status == Status::Failed) {
      verdict = std::move(found);
      return true;
    }
    if (found.status == Status::Partial) verdict.status = Status::Partial;
    const Note& warning = found.warnings.front();
    if (std::ranges::find(verdict.warnings, warning) == verdict.warnings.end()) verdict.warnings.push_back(warning);
    break;  // The diagnosis has judged every output.
  }
  return false;
}

}  // namespace onnxfit::verify
