#include "passes/logic/bits.h"

#include <cmath>

#include "rewrite/carriers.h"

namespace onnxfit {
namespace {

/// Comparisons that give 0 and 1.
class Comparer {
 public:
  Comparer(Builder& b, Threshold threshold) : b_(b), threshold_(threshold) {}

  /// A difference of floats is above zero exactly if they compare so: those of NaN and of equal infinities are NaN.
  Val greater(Val x, Val y) {
    if (by_stacking(x)) return second_is_greater(y, x);
    return positive(as_float(x) - as_float(y));
  }

  Val at_least(Val x, Val y) {
    if (!is_float(x.type())) return 1 - greater(y, x);
    if (has_sound_difference(x, y)) return positive(b_.floor(x - y) + 1);
    return ordered(x, y) - greater(y, x);
  }

  Val equal(Val x, Val y) {
    // A difference that overflows is still not zero.
    if (by_stacking(x)) return 1 - b_.cast(b_.abs(b_.op("Sign", {x - y})), DataType::Int64);
    const Val distance = b_.abs(as_float(x) - as_float(y));
    if (has_sound_difference(x, y)) return positive(1 - b_.op("Ceil", {distance}));
    return ordered(x, y) - positive(distance);
  }

  Val is_nan(Val x) {
    if (threshold_ == Threshold::Clip) does_not_apply();
    return 1 - positive(b_.abs(x) + 1);
  }

  Val is_inf(Val x, bool above, bool below) {
    const double largest = above || below ? finite_range(x.type()).max : INFINITY;
    return positive((above == below ? b_.abs(x) : above ? x : -x) - largest);
  }

  /// Whether it is anything but zero. NaN is.
  Val is_set(Val x) {
    if (is_integer(x.type()) && bounds_of(x).within({0, 1})) return x;
    return 1 - equal(x, b_.scalar(0, x.type()));
  }

 private:
  bool by_stacking(Val x) const { return threshold_ == Threshold::ArgMax && is_integer(x.type()); }

  bool has_sound_difference(Val x, Val y) const {
    return threshold_ == Threshold::Clip || is_finite_constant(x) || is_finite_constant(y);
  }

  Val as_float(Val x) {
    if (is_float(x.type())) return x;
    if (!fits(x, DataType::Float)) assume_fit(b_, DataType::Float);
    whole_ = true;
    return b_.cast(x, DataType::Float);
  }

  Val positive(Val x) {
    if (threshold_ == Threshold::ArgMax) return above_zero(b_, x);
    if (!whole_) b_.assume("finite-values", "the values that are compared are finite");
    const Val clipped = b_.clip(x, 0, 1);
    return whole_ ? clipped : b_.op("Ceil", {clipped});
  }

  Val ordered(Val x, Val y) { return positive(b_.abs(x) + b_.abs(y) + 1); }

  /// For integers, whose difference may overflow.
  Val second_is_greater(Val first, Val second) {
    const Range a = bounds_of(first);
    const Range c = bounds_of(second);
    const double largest = integer_range(b_.computes_in(first.type()).value_or(first.type())).max;
    // Negating the lowest integer leaves it as it is, which is a tie and so the right answer.
    const bool safe = first.is(0) || (c.max - a.min < largest && a.max - c.min < largest);
    if (safe && !is_unsigned(first.type())) return above_zero(b_, second - first);
    if (first.shape() != second.shape()) {
      first = first + second * 0;
      second = second + first * 0;
    }
    const int axis = first.rank();
    const Val pair = b_.concat({b_.unsqueeze(first, {axis}), b_.unsqueeze(second, {axis})}, axis);
    return b_.op("ArgMax", {pair}, {{"axis", axis}, {"keepdims", 0}});
  }

  Builder& b_;
  Threshold threshold_;
  bool whole_ = false;  // The floats stand in for integers.
};

Val answer(Comparer comparer, const Match& node) {
  Op op = node.op();
  const Val x = node.input(0);
  const Val y = node.input(1);
  if (op == "Greater") return comparer.greater(x, y);
  if (op == "Less") return comparer.greater(y, x);
  if (op == "GreaterOrEqual") return comparer.at_least(x, y);
  if (op == "LessOrEqual") return comparer.at_least(y, x);
  if (op == "Equal") return comparer.equal(x, y);
  if (op == "IsNaN") return comparer.is_nan(x);
  if (op == "IsInf")
    return comparer.is_inf(x, node.integer("detect_positive") != 0, node.integer("detect_negative") != 0);
  return comparer.is_set(x);
}

}  // namespace

Val answer_in_bits(Builder& b, const Match& node, Threshold threshold) {
  if (!node.is("Cast Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual")) return {};
  if (const DataType type = node.input(0).type(); !is_float(type) && !is_integer(type)) return {};
  return b.promise(answer(Comparer(b, threshold), node), {0, 1});
}

Val bool_of_bits(Builder& b, Val bits) { return b.op("IsNaN", {pick(b, bits, 0, NAN, DataType::Float)}); }

Val bits_behind(Builder& b, Val mask) {
  const Node* test = mask.produced_by("IsNaN");
  const Node* lookup = test ? b.val(test->input(0)).produced_by("Gather") : nullptr;
  if (!lookup) return {};
  const Val table = b.val(lookup->input(0));
  const Val bits = b.val(lookup->input(1));
  if (!table.is_constant() || table.tensor().dims() != Ints{2} || !bits.range().within({0, 1})) return {};
  return !std::isnan(table.tensor().real(0)) && std::isnan(table.tensor().real(1)) ? bits : Val();
}

}  // namespace onnxfit
