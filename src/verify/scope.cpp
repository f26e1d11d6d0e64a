#include "verify/scope.h"

#include <algorithm>
#include <cmath>

#include "support/text.h"

namespace onnxfit::verify {
namespace {

bool is_empty(const Datum& datum) { return datum.tensor() && datum.tensor()->size() == 0; }

bool needs_elements(const Node& node) {
  return node.is("ReduceMean") || ((node.is("ReduceMax ReduceMin")) && node.opset < 18);
}

double largest_magnitude(const Tensor& tensor) {
  double largest = 0;
  for (std::int64_t i = 0; i < tensor.size(); ++i) largest = std::max(largest, std::abs(tensor.real(i)));
  return largest;
}

/// A bound on a result in exact arithmetic, from those on two operands and the size of the first.
using Growth = double (*)(double, double, double);

const Growth* integer_growth(const Node& node) {
  static constexpr auto kGrowth = std::to_array<std::pair<OpSet, Growth>>({
      {"Add Sub", [](double a, double b, double) { return a + b; }},
      {"Mul", [](double a, double b, double) { return a * b; }},
      {"Pow", [](double a, double b, double) { return std::pow(a, b); }},
      {"ReduceSum CumSum", [](double a, double, double count) { return a * count; }},
      {"ReduceProd", [](double a, double, double count) { return std::pow(a, count); }},
      {"MatMul", [](double a, double b, double count) { return a * b * count; }},
  });
  const bool of_integers = node.output() && is_integer(node.output()->facts.type) && node.output()->facts.from_data;
  return of_integers && node.input(0) ? find_row(kGrowth, node.op) : nullptr;
}

/// The tensors that a run has shown.
class Evidence {
 public:
  explicit Evidence(Data seen) : seen_(std::move(seen)) {}

  bool has_empty_tensor() const {
    return std::ranges::any_of(seen_, [](const auto& entry) { return is_empty(entry.second); });
  }

  bool reduces_nothing(const Node& node) const {
    const TensorPtr operand = tensor_of(node.input(0));
    const TensorPtr result = tensor_of(node.output());
    return needs_elements(node) && operand && result && operand->size() == 0 && result->size() > 0;
  }

  bool has_other_rank(const Value& value) const {
    const TensorPtr tensor = tensor_of(&value);
    return tensor && value.facts.shape && tensor->dims().size() != value.facts.shape->size();
  }

  /// Whether a size of it that is not static is above `most`.
  bool is_longer(const Value* value, std::optional<std::int64_t> most) const {
    const TensorPtr tensor = most && value && value->facts.sized_by_data ? tensor_of(value) : nullptr;
    if (!tensor) return false;
    const Ints& dims = tensor->dims();
    const Shape known = value->facts.shape.value_or(Shape{});
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      if (dims[axis] > *most && (known.size() != dims.size() || !known[axis].is_static())) return true;
    }
    return false;
  }

  /// Whether more scores than that pass a NonMaxSuppression's threshold, for one image and class.
  bool has_more_candidates(const Node& node, std::int64_t most) const {
    const TensorPtr scores = node.is("NonMaxSuppression") ? tensor_of(node.input(1)) : nullptr;
    const TensorPtr threshold = tensor_of(node.input(4));
    std::int64_t passed = 0;
    for (std::int64_t i = 0; scores && i < scores->size() && passed <= most; ++i) {
      if (i % scores->dims().back() == 0) passed = 0;
      if (!threshold || scores->real(i) > threshold->real(0)) ++passed;
    }
    return passed > most;
  }

  bool may_wrap(const Node& node) const {
    const Growth* growth = integer_growth(node);
    const TensorPtr first = growth ? tensor_of(node.input(0)) : nullptr;
    if (!first) return false;
    const TensorPtr second = tensor_of(node.input(1));
    const double bound = (*growth)(largest_magnitude(*first), second ? largest_magnitude(*second) : 0,
                                   static_cast<double>(first->size()));
    return bound > integer_range(first->type()).max;
  }

 private:
  TensorPtr tensor_of(const Value* value) const {
    if (!value) return nullptr;
    const auto found = seen_.find(value->name);
    return found == seen_.end() ? value->facts.constant : found->second.tensor();
  }

  Data seen_;
};

/// The values of the rewritten model that are assumed to have their rank in the original too.
std::vector<const Value*> of_fixed_rank(const Task& task) {
  std::vector<const Value*> values;
  for (const Node& node : std::as_const(*task.rewritten.graph).nodes()) {
    const auto is_about = [&](const Note& note) {
      return note.code == "fixed-rank" && note.tensor == node.output()->name;
    };
    if (node.output() && std::ranges::any_of(task.assumptions, is_about)) values.push_back(node.output());
  }
  return values;
}

bool is_out_of_scope(const Task& task, Part original, const Trial& trial) {
  if (trial.kind == Trial::Kind::Given) return false;
  const std::optional<std::int64_t> candidates = assumed_most(task.assumptions, "max-candidates");
  const auto most_rows = [&](const Node& node) {
    const auto boxes = node.is("NonMaxSuppression If") ? assumed_most(task.assumptions, "max-boxes") : std::nullopt;
    return boxes ? boxes : candidates ? candidates : assumed_most(task.assumptions, "max-rows");
  };
  const bool none_empty = assumes(task.assumptions, {"not-empty", "no-empty-axis"});
  const bool none_wraps = assumes(task.assumptions, {"no-overflow"});
  const auto watch = [&](const Value* value) {
    if (value && value->producer() && !value->facts.constant) original.outputs.insert(value->name);
  };
  std::vector<const Node*> nodes;
  original.outputs.clear();
  for (const Node& node : std::as_const(*original.model->graph).nodes()) {
    if (original.left_out.contains(&node) || !node.output()) continue;
    nodes.push_back(&node);
    const bool may_be_empty = node.output()->facts.sized_by_data || node.is("Slice");
    if (needs_elements(node) || (none_empty && may_be_empty && node.output()->facts.from_data)) watch(node.output());
    if (most_rows(node) && node.output()->facts.sized_by_data) watch(node.output());
    if (needs_elements(node) || (none_wraps && integer_growth(node)) || (candidates && node.is("NonMaxSuppression")))
      std::ranges::for_each(node.inputs(), watch);
  }
  const std::vector<const Value*> ranked = of_fixed_rank(task);
  for (const Node* node : nodes) {
    if (std::ranges::count(ranked, node->output()->name, &Value::name) > 0) watch(node->output());
  }
  Data seen = trial.inputs;
  if (!original.outputs.empty()) seen.merge(Runner(original).run(trial.inputs).outputs);
  const Evidence evidence(std::move(seen));
  if (std::ranges::any_of(ranked, [&](const Value* value) { return evidence.has_other_rank(*value); })) return true;
  return (none_empty && evidence.has_empty_tensor()) || std::ranges::any_of(nodes, [&](const Node* node) {
           return evidence.reduces_nothing(*node) || evidence.is_longer(node->output(), most_rows(*node)) ||
                  (none_wraps && evidence.may_wrap(*node)) ||
                  (candidates && evidence.has_more_candidates(*node, *candidates));
         });
}

}  // namespace

bool assumes(const std::vector<Note>& assumptions, std::initializer_list<std::string_view> codes) {
  return std::ranges::find_first_of(assumptions, codes, {}, &Note::code) != assumptions.end();
}

bool is_about_sizes(const Note& assumption) {
  return assumes({assumption},
                 {"equal-sizes", "not-empty", "no-empty-axis", "declared-sizes", "declared-ranks", "fixed-rank"});
}

void set_aside(const Comparison& comparison, Trials& trials, std::vector<RunResult>& answers, Verification& verdict) {
  const auto agree = [&](const Data& a, const Data& b) {
    return std::ranges::none_of(a, [&](const auto& entry) {
      const auto& [name, datum] = entry;
      return b.contains(name) && difference(datum, b.at(name), comparison.task.tolerances.of(name));
    });
  };
  trials.ran.resize(answers.size());
  for (std::size_t i = answers.size(); i-- > 0;) {
    const Trial& trial = trials.ran[i];
    const RunResult& answer = answers[i];
    const bool stopped = answer.fault == Fault::BadRun || answer.fault == Fault::Crash;
    if (!stopped && (!answer.ok() || agree(trial.result.outputs, answer.outputs))) continue;
    if (stopped && trial.kind == Trial::Kind::Empty) {
      if (verdict.status != Verification::Status::Partial) verdict.message += "; not covered: empty inputs";
      verdict.status = Verification::Status::Partial;
      verdict.warnings.push_back(
          {"empty-input", cat("only one of the models runs on ", trial.label, ": ", answer.message)});
    } else if (!is_out_of_scope(comparison.task, comparison.original, trial)) {
      continue;
    }
    trials.ran.erase(trials.ran.begin() + i);
    answers.erase(answers.begin() + i);
  }
}

}  // namespace onnxfit::verify
