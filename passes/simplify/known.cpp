// Nodes whose results are known, or are at hand already.
#include <algorithm>

#include "analysis/analyse.h"
#include "opset/schema.h"
#include "passes/simplify/patterns.h"

namespace onnxfit {
namespace {

/// Whether the node, or one that a constant input of it comes from, quantizes or dequantizes.
bool folds_quantization(const Node& node, int steps_left = 8) {
  if (node.is("QuantizeLinear DequantizeLinear") || steps_left == 0) return true;
  return !has_trait(node, kMeasures) && std::ranges::any_of(node.inputs(), [&](const Value* input) {
    return input && input->facts.constant && input->producer() &&
           folds_quantization(*input->producer(), steps_left - 1);
  });
}

Replacement precompute(Builder& b, const Match& match) {
  constexpr std::int64_t kMostBytes = std::int64_t{1} << 30;
  constexpr std::int64_t kMostAdded = 4 << 20;
  const Node& node = match.node();
  std::vector<TensorPtr> tensors;
  for (const Value* output : node.outputs()) tensors.push_back(output ? output->facts.constant : nullptr);
  const bool is_known = std::ranges::count(tensors, nullptr) == 0;
  std::int64_t bytes = 0;
  for (const Val input : match.inputs()) {
    if (input && !input.is_constant() && !is_known) return {};
    if (input.is_constant()) bytes += input.tensor().byte_size();
  }
  if (folds_quantization(node)) return {};
  if (!is_known) tensors = evaluate(node, std::min(bytes + kMostAdded, kMostBytes)).value_or(std::vector<TensorPtr>{});
  Vals results;
  for (const TensorPtr& tensor : tensors) {
    if (!b.stores(tensor->type())) return {};
    results.push_back(node.is("Identity") && is_weight(match.input(0)) ? match.input(0) : b.constant(tensor));
  }
  return results;
}

bool is_all_of(const std::optional<Ints>& numbers, std::int64_t wanted) {
  return numbers && std::ranges::count(*numbers, wanted) == std::ssize(*numbers);
}

/// The operand that an op of two gives back, since the other is its neutral element.
Val beside_neutral(const Match& node) {
  const double neutral = node.is("Add Sub Or Xor") ? 0 : 1;
  const Val a = node.input(0);
  const Val b = node.input(1);
  if (neutral == 0 && is_float(a.facts().type)) return node.is("Sub") && b.is(0) ? a : Val();  // -0 + 0 is not -0.
  if (is_all(b, neutral)) return a;
  return node.is("Add Mul And Or Xor") && is_all(a, neutral) ? b : Val();
}

/// The input that the node gives back, provided that its result has the same shape.
Val passed_on(const Match& node) {
  const Val x = node.input(0);
  const auto has_only = [&](std::string_view parameter, std::int64_t wanted) {
    return is_all_of(parameter_ints(node.node(), parameter), wanted);
  };
  if (node.is("Add Sub Mul Div Pow And Or Xor")) return beside_neutral(node);
  if (node.is("Neg Not")) return x.value()->producer_op() == node.op() ? x.behind("Neg Not") : Val();
  if (node.is("Relu")) return x.produced_by("Relu") ? x : Val();
  if (node.is("Sum Max Min Mean")) return node.input(1) ? Val() : x;
  if (node.is("Pad")) return has_only("pads", 0) ? x : Val();
  if (node.is("Slice")) return !node.input(4) || has_only("steps", 1) ? x : Val();
  if (node.is("MaxPool AveragePool")) {
    const bool is_bare = is_all_of(node.ints("pads", Ints{}), 0) && is_all_of(node.ints("strides", Ints{}), 1);
    return has_only("kernel_shape", 1) && is_bare ? x : Val();
  }
  return x;
}

Replacement drop_no_op(Builder& /*b*/, const Match& node) {
  const Val x = node.output_count() == 1 ? passed_on(node) : Val();
  if (!x) return {};
  // These keep the shape whatever it is. For the others, analysis must show that.
  const bool keeps_shape = node.is("Neg Not Relu Sum Max Min Mean Pad Split");
  return keeps_shape || (x.facts().shape && x.facts().shape == node.output().shape) ? x : Replacement();
}

Replacement merge_constants(Builder& /*b*/, const Match& node) {
  const auto [x, weight] = with_weight(node);
  if (!x || (node.is("Div") && x.value() != node.input(0).value())) return {};
  if (node.is("Add") && is_all(weight, 0) && x.facts().shape && x.facts().shape == node.output().shape) return x;
  const bool is_sum = node.is("Add");
  const std::optional<Match> earlier = is_sum ? source_of(x, "Add") : source_of(x, "Mul Div");
  const WithWeight inner = earlier ? with_weight(*earlier) : WithWeight{};
  if (!inner.x) return {};
  // Adding a large float and taking it away again is a way to round.
  if (is_sum) return is_integer(x.type()) ? inner.x + (inner.weight + weight) : Replacement();
  if (x.type() != DataType::Float || (earlier->is("Div") && inner.x.value() != earlier->input(0).value())) return {};
  const Val first = earlier->is("Div") ? 1 / inner.weight : inner.weight;
  const Val both = node.is("Div") ? first / weight : first * weight;
  const auto is_moderate = [](double number) { return std::abs(number) > 1e-4 && std::abs(number) < 1e4; };
  return both.is_constant() && std::ranges::all_of(both.tensor().reals(), is_moderate) ? inner.x * both : Replacement();
}

}  // namespace

extern const Rule kPrecompute = {
    .name = "precompute",
    .ops = "*",
    .stage = Stage::Simplify,
    .summary = "Stores a result that never varies as an initializer.",
    .details = R"(
    Mul(Gather(Shape(x[B, 12]), 1), 2)  ->  24
Quantized weights stay quantized, and the file grows by at most 1 MiB and a tenth of its constants.
)",
    .rewrite = precompute,
};

extern const Rule kDropNoOp = {
    .name = "drop-no-op",
    .ops =
        "Add And AveragePool Concat Div Expand Flatten Max MaxPool Mean Min Mul Neg Not Or Pad Pow Relu Reshape Slice "
        "Split Squeeze Sub Sum Tile Xor",
    .stage = Stage::Simplify,
    .summary = "Drops a node that gives back what it is given.",
    .details = R"(
    Mul(x, 1)  ->  x
    Slice(x[B, 8], [0], [8], [1])  ->  x
    Not(Not(x))  ->  x
)",
    .rewrite = drop_no_op,
};

extern const Rule kMergeConstants = {
    .name = "merge-constants",
    .ops = "Add Div Mul",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Simplify,
    .summary = "Applies two constants in one step.",
    .details = R"(
    Div(Mul(x, 3), 4)  ->  Mul(x, 0.75)
    Add(Add(i, 1), 2)  ->  Add(i, 3)
    Add(x, 0.0)        ->  x
Sums of floats stay apart, since their rounding may be meant.
)",
    .rewrite = merge_constants,
};

}  // namespace onnxfit
