#include "verify/in_parts.h"

#include <algorithm>
#include <optional>

#include "io/naming.h"
#include "support/text.h"
#include "verify/coverage.h"
#include "verify/cut.h"
#include "verify/scope.h"

namespace onnxfit::verify {
namespace {

using Status = Verification::Status;

constexpr int kMostCuts = 24;  // Each costs loading both models again.
constexpr std::size_t kMostNamed = 5;

std::string some_of(std::vector<std::string> items) {
  const std::size_t count = items.size();
  items.resize(std::min(count, kMostNamed));
  return cat(join(items), count > kMostNamed ? cat(" and ", count - kMostNamed, " more") : "");
}

template <typename Range, typename Name>
std::string some_names(const Range& items, const Name& name) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.push_back(quote(std::invoke(name, item)));
  return some_of(std::move(names));
}

std::string describe(const std::vector<Hole>& holes, std::string_view whose) {
  const Hole& first = holes.front();
  return cat(first.node->op, " node ", quote(label(*first.node)), " of ", whose,
             holes.size() > 1 ? cat(" (and ", holes.size() - 1, " more)") : "", " cannot be compared: ", first.why);
}

/// The rewritten model's nodes that the cut leaves unchecked, by the rule that made them.
std::string uncovered(const Cut& cut) {
  std::map<std::string, int> by_rule;
  std::vector<std::string> own;
  for (const Node& node : std::as_const(*cut.rewritten.model->graph).nodes()) {
    if (cut.covered.contains(&node) || node.is("Constant")) continue;
    if (node.made_by.empty()) {
      own.push_back(quote(label(node)));
    } else {
      ++by_rule[std::string(node.made_by)];
    }
  }
  std::vector<std::string> groups;
  groups.reserve(by_rule.size() + 1);
  for (const auto& [rule, count] : by_rule) groups.push_back(cat(counted(count, "node"), " made by rule ", rule));
  if (!own.empty()) groups.push_back(cat(own.size() == 1 ? "node " : "nodes ", some_of(own)));
  return join(groups);
}

bool same_kernel(const Node& a, const Node& b) {
  const auto type = [](const Value* value) { return value ? value->facts.type : DataType::Undefined; };
  return a.op == b.op && a.attributes == b.attributes && std::ranges::equal(a.inputs(), b.inputs(), {}, type, type);
}

/// For a fault that names no node: the last node of the shortest beginning of the part that fails.
const Node* bisect(const Part& part, const Data& inputs) {
  std::vector<const Node*> nodes;
  for (const Node& node : std::as_const(*part.model->graph).nodes()) {
    if (!part.left_out.contains(&node)) nodes.push_back(&node);
  }
  const auto runs = [&](const Node* const& last) {
    Part beginning{part.model, part.left_out, part.fed};
    beginning.left_out.insert(nodes.begin() + (&last - nodes.data()) + 1, nodes.end());
    for (const Value* output : last->outputs()) {
      if (output) beginning.outputs.insert(output->name);
    }
    return Runner(beginning).run(inputs).ok();
  };
  const auto first = std::partition_point(nodes.begin(), nodes.end(), runs);
  return first == nodes.end() ? nullptr : *first;
}

/// The node that stops a part, and why. Bad sizes stop it early, so the trial that got furthest tells the most.
Hole find_hole(const Part& part, const Runner& runner, const std::vector<Trial>& failed) {
  if (failed.back().result.fault == Fault::TooLarge) return {nullptr, failed.back().result.message};
  Hole hole{nullptr, failed.front().result.message};
  std::unordered_map<const Node*, std::string> blamed;
  for (const Trial& trial : failed) {
    std::string message = trial.result.message;
    if (const Node* node = runner.culprit(message)) blamed.emplace(node, message);
  }
  for (const Node& node : std::as_const(*part.model->graph).nodes()) {
    if (blamed.contains(&node)) hole = {&node, blamed.at(&node)};
  }
  if (!hole.node && !failed.front().label.empty()) hole.node = bisect(part, failed.front().inputs);
  return hole;
}

class PartialCheck {
 public:
  explicit PartialCheck(const Task& task)
      : task_(task), original_holes_(evident_holes(task.original)), rewritten_holes_(evident_holes(task.rewritten)) {}

  Verification run() {
    for (int cuts = 0; cuts < kMostCuts; ++cuts) {
      Cut cut = cut_around(task_.original, original_holes_, task_.rewritten, rewritten_holes_);
      cut.rewritten.padded = newly_padded(task_.original, task_.rewritten);
      if (cut.compared.empty()) break;
      if (auto verdict = check(cut)) return *verdict;
    }
    return {Status::Skipped, cat(obstacles(), advice())};
  }

 private:
  /// None if it has found another hole instead.
  std::optional<Verification> check(const Cut& cut) {
    Ports ports = task_.inputs;
    ports.insert(ports.end(), cut.generated.begin(), cut.generated.end());
    const Part& leader = cut.rewritten_leads ? cut.rewritten : cut.original;
    std::optional<Runner> runner(leader);
    Trials trials = run_trials(task_, ports, *runner, {leader});
    if (trials.ran.empty()) return add_hole(cut, leader, find_hole(leader, *runner, trials.failed), trials.failed);
    const bool respelled = runner->respelled();

    const Part& follower = cut.rewritten_leads ? cut.original : cut.rewritten;
    runner.emplace(follower);
    std::vector<RunResult> answers;
    for (Trial& trial : trials.ran) {
      for (const std::string& name : cut.lent) trial.inputs[name] = trial.result.outputs.at(name);
      if (answers.emplace_back(runner->run(trial.inputs)).fault == Fault::TooLarge) break;
    }
    const Comparison comparison{task_, cut.original, cut.rewritten};
    Verification aside{Status::Passed};
    set_aside(comparison, trials, answers, aside);
    if (answers.empty()) return Verification{Status::Skipped, std::string(kNoneInScope)};
    std::vector<Trial> failed;
    for (std::size_t i = answers.size(); i-- > 0;) {
      if (answers[i].ok()) continue;
      failed.insert(failed.begin(), {trials.ran[i].label, trials.ran[i].inputs, answers[i]});
      trials.ran.erase(trials.ran.begin() + i);
      answers.erase(answers.begin() + i);
    }
    if (answers.empty() || (!failed.empty() && !cut.rewritten_leads)) {
      const Hole hole = find_hole(follower, *runner, failed);
      if (cut.covered.contains(hole.node) && failed.front().result.fault != Fault::Unsupported) {
        return Verification{
            Status::Failed,
            cat("the rewritten model fails on ", failed.front().label, ", where the original runs: ", hole.why),
            label(*hole.node), std::string(hole.node->made_by)};
      }
      return add_hole(cut, follower, hole, failed);
    }

    Verification verdict = coverage(cut, respelled || runner->respelled(), answers.size());
    runner.reset();
    if (aside.status == Status::Partial)
      verdict = {aside.status, verdict.message + aside.message, "", "", aside.warnings};
    note_coverage(trials, cut.compared, verdict);
    for (std::size_t i = 0; i < answers.size(); ++i) {
      const Trial& trial = trials.ran[i];
      const Data& expected = cut.rewritten_leads ? answers[i].outputs : trial.result.outputs;
      const Data& actual = cut.rewritten_leads ? trial.result.outputs : answers[i].outputs;
      if (judge(comparison, trial, expected, actual, verdict)) break;
    }
    return verdict;
  }

  /// Gives up if no node is to blame.
  std::optional<Verification> add_hole(const Cut& cut, const Part& part, const Hole& hole,
                                       const std::vector<Trial>& failed) {
    const bool in_original = &part == &cut.original;
    if (!hole.node) {
      return Verification{Status::Skipped,
                          cat(in_original ? "the original" : "the rewritten model", " cannot be run: ", hole.why)};
    }
    std::vector<Hole>& holes = in_original ? original_holes_ : rewritten_holes_;
    holes.push_back(hole);
    if (failed.front().result.fault != Fault::Unsupported) return std::nullopt;
    for (const Node& node : std::as_const(*part.model->graph).nodes()) {
      if (&node != hole.node && same_kernel(node, *hole.node)) holes.push_back({&node, hole.why});
    }
    return std::nullopt;
  }

  /// With nothing to compare it to, whether the rewritten model runs at all is still worth knowing.
  std::string advice() const {
    if (!rewritten_holes_.empty()) return "";
    Runner runner(task_.rewritten);
    const Trials trials = run_trials(task_, task_.inputs, runner);
    if (trials.ran.empty())
      return cat("; the rewritten model does not run either: ", trials.failed.front().result.message);
    return "; the rewritten model runs, and --data with expected outputs would check it";
  }

  std::string obstacles() const {
    if (!original_holes_.empty()) return describe(original_holes_, "the original");
    return rewritten_holes_.empty() ? "the models share no output" : describe(rewritten_holes_, "the rewritten model");
  }

  Verification coverage(const Cut& cut, bool respelled, std::size_t trials) const {
    const std::string same = cat("same numbers on ONNX Runtime for ", counted(trials, "set"), " of inputs");
    const std::string caveat = task_.tolerances.caveat(cut.compared);
    const std::string spelling = "both were first respelled by onnxfit in an opset that ONNX Runtime has";
    if (original_holes_.empty() && rewritten_holes_.empty()) {
      if (respelled) return {Status::Partial, cat(same, ", but ", spelling, caveat)};
      return {Status::Passed, cat(same, ", on copies with version stamps and declarations that it accepts", caveat)};
    }
    std::string message = cat(same, ", at ", some_names(cut.compared, &Value::name));
    if (!cut.lent.empty()) {
      message += cat("; both took ", some_names(cut.lent, std::identity()), " from the ",
                     cut.rewritten_leads ? "rewritten model" : "original");
    }
    if (!cut.generated.empty()) message += cat("; both were given values for ", some_names(cut.generated, &Port::name));
    if (respelled) message += cat("; ", spelling);
    if (const std::string rest = uncovered(cut); !rest.empty()) message += cat("; not covered: ", rest);
    return {Status::Partial, cat(message, caveat, "; ", obstacles())};
  }

  const Task& task_;
  std::vector<Hole> original_holes_;
  std::vector<Hole> rewritten_holes_;
};

}  // namespace

Verification verify_in_parts(const Task& task) { return PartialCheck(task).run(); }

}  // namespace onnxfit::verify
