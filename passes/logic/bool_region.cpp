// Carries bools as 0 and 1 through the nodes that compute them.
#include <algorithm>
#include <map>

#include "passes/logic/bits.h"
#include "rewrite/carriers.h"

namespace onnxfit {
namespace {

constexpr std::size_t kMostNodes = 200;

/// Computes a bool once more from its sources, in numbers.
class Recounter {
 public:
  /// Without a `threshold`, it follows only the nodes that move bools, and converts what they start from with Where.
  Recounter(Builder& b, DataType type, std::optional<Threshold> threshold)
      : b_(b), type_(type), threshold_(threshold) {}

  Val bits(Val mask) {
    if (mask.is_constant()) return b_.constant(mask.tensor().cast(type_));
    if (!done_.contains(mask.value())) {
      const Val result = threshold_ ? recompute(mask) : move(mask);
      done_[mask.value()] = b_.promise(b_.cast(result, type_), {0, 1});
    }
    return done_[mask.value()];
  }

 private:
  Val move(Val mask) {
    const Node* node = mask.value()->producer();
    const bool follow = node && node->is("Concat Expand Gather Slice Split Tile") && ++steps_ <= kMostNodes;
    return follow ? again(Match(b_, *node), mask) : b_.where(mask, b_.scalar(1, type_), 0);
  }

  Val recompute(Val mask) {
    const Node* node = mask.value()->producer();
    if (!node) decline(cat("nothing can make a number of the bool input '", mask.value()->name, "'"));
    if (++steps_ > kMostNodes) decline(cat("more than ", kMostNodes, " nodes compute one bool"));
    // Before opset 7, this attribute makes an op broadcast in another way.
    if (node->attribute("broadcast")) decline(cat("its ", node->op, " broadcasts in the old way"));
    if (const Val known = bits_behind(b_, mask)) return known;
    const Match match(b_, *node);
    if (node->is("ConstantOfShape")) {
      const auto* value = node->get<TensorPtr>("value");
      if (value) return b_.again(match, match.inputs(), {{"value", (*value)->cast(type_)}})[0];
    }
    if (const Val answer = answer_in_bits(b_, match, *threshold_)) return answer;
    if (const Val combined = combine(match)) return combined;
    if (only_moves(*node)) return again(match, mask);
    if (node->is("ReduceMax ReduceMin")) return reduce(match, mask);
    decline(cat("it cannot compute ", node->op, " in numbers"));
  }

  Val combine(const Match& node) {
    if (!node.is("And Cast Equal Not Or Where Xor") || node.input(0).type() != DataType::Bool) return {};
    const Val x = bits(node.input(0));
    if (node.op() == "Cast") return x;
    if (node.op() == "Not") return 1 - x;
    const Val y = bits(node.input(1));
    if (node.op() == "And") return x * y;
    if (node.op() == "Or") return x + y - x * y;
    if (node.op() == "Where") return x * y + (1 - x) * bits(node.input(2));
    return node.op() == "Xor" ? b_.abs(x - y) : 1 - b_.abs(x - y);
  }

  Val again(const Match& node, Val mask) {
    Vals inputs = node.inputs();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] && moves_input(node.node(), i)) inputs[i] = bits(inputs[i]);
    }
    const std::vector<Value*>& outputs = node.node().outputs();
    return b_.again(node, inputs)[std::ranges::find(outputs, mask.value()) - outputs.begin()];
  }

  /// Of nothing, a reduction gives an extreme number and not 0 or 1.
  Val reduce(const Match& node, Val mask) {
    const Val result = again(node, mask);
    return result.range().within({0, 1}) ? result : above_zero(b_, result);
  }

  Builder& b_;
  DataType type_;
  std::optional<Threshold> threshold_;
  std::size_t steps_ = 0;
  std::map<const Value*, Val> done_;
};

bool leaves_bool(const Match& cast) {
  return cast.input(0).type() == DataType::Bool && (is_float(cast.output().type) || is_integer(cast.output().type));
}

Replacement cast_from_bool(Builder& b, const Match& node) {
  if (!leaves_bool(node)) return {};
  return Recounter(b, node.output().type, std::nullopt).bits(node.input(0));
}

Replacement bool_region(Builder& b, const Match& node) {
  if (!leaves_bool(node)) return {};
  const DataType type = node.output().type;
  const Threshold threshold = b.choose<Threshold>({Threshold::ArgMax, Threshold::Clip});
  const DataType usual = is_float(type) || type == DataType::Int32 ? type : DataType::Int64;
  return b.cast(Recounter(b, usual, threshold).bits(node.input(0)), type);
}

Replacement compare_by_nan(Builder& b, const Match& node) {
  b.needs_special_values();
  const Val bits = answer_in_bits(b, node, Threshold::ArgMax);
  return bits ? Replacement(bool_of_bits(b, bits)) : Replacement();
}

}  // namespace

extern const Rule kCastFromBool = {
    .name = "cast-from-bool",
    .ops = "Cast",
    .summary = "Makes a number of a bool with Where, ahead of the nodes that only move it.",
    .details = R"(
    Cast<float>(mask)              ->  Where(mask, 1, 0)
    Cast<float>(Slice(mask, ...))  ->  Slice(Where(mask, 1, 0), ...)
)",
    .rewrite = cast_from_bool,
};

extern const Rule kBoolRegion = {
    .name = "bool-region",
    .ops = "Cast",
    .fidelity = Fidelity::Conditional,
    .summary = "Computes a bool as 0 and 1 from the start, where nothing can make a number of it.",
    .details = R"(
    Cast<int64>(x > y)       ->  ArgMax([y - x, x - y])
    Cast<float>(Not m And n) ->  (1 - Cast<float>(m)) * Cast<float>(n)

It follows comparisons, IsNaN, IsInf, logic, Where and the ops that move data. With ArgMax it is exact, for NaN and
infinities too. Without, it uses `Ceil(Clip(x - y, 0, 1))` and assumes that the values are finite.
)",
    .rewrite = bool_region,
};

extern const Rule kCompareByNaN = {
    .name = "compare-by-nan",
    .ops = "Equal Greater GreaterOrEqual IsInf Less LessOrEqual",
    .summary = "Compares with ArgMax, and makes a bool of the answer with IsNaN.",
    .details = R"(
    x > y  ->  IsNaN(Gather([0, NaN], ArgMax([y - x, x - y])))

For a backend that has no comparisons. It is exact for NaN and infinities too.
)",
    .rewrite = compare_by_nan,
};

}  // namespace onnxfit
