// Sizes that an exporter computes in floats, as Python's `/` does, redone in integers.
#include <algorithm>
#include <cmath>
#include <map>

namespace onnxfit {
namespace {

constexpr std::size_t kMostSteps = 128;
constexpr std::int64_t kFinestDenominator = 256;
constexpr std::int64_t kLargestExact = std::int64_t{1} << 24;

struct Fraction {
  Val numerator;                 ///< An int64.
  std::int64_t denominator = 1;  ///< A power of two, so that a float holds the fraction without rounding.
};

/// Of integers. The divisor is positive.
struct Quotient {
  Val dividend, divisor;

  Val truncated() const { return dividend / divisor; }
  Val rest() const { return dividend - truncated() * divisor; }
  bool is_whole() const { return divisor.is(1); }
  bool may_be_negative() const { return dividend.range().min < 0; }
};

Val round_down(Builder& b, const Quotient& q) {
  return q.is_whole() || !q.may_be_negative() ? q.truncated() : q.truncated() + b.max(b.min(q.rest(), 0), -1);
}

Val round_up(Builder& b, const Quotient& q) {
  if (q.is_whole() || !q.may_be_negative()) return (q.dividend + (q.divisor - 1)) / q.divisor;
  return q.truncated() + b.min(b.max(q.rest(), 0), 1);
}

/// Follows floats back to the integers and constants that they come from. It declines on any other source.
class Fractions {
 public:
  explicit Fractions(Builder& builder) : b_(builder) {}

  /// A float that is about to be rounded. Only here may a division be inexact: its error never crosses an integer.
  Quotient quotient(Val x) {
    const Node* division = x.is_constant() ? nullptr : x.produced_by("Div");
    if (!division) {
      const Fraction whole = of(x);
      return {whole.numerator, b_.scalar(whole.denominator, DataType::Int64)};
    }
    const Match step = enter(*division);
    const Fraction a = of(step.input(0));
    const Fraction d = of(step.input(1));
    noted(a.denominator * d.denominator);
    if (d.numerator.range().min < 0) does_not_apply();
    if (d.numerator.range().min == 0) b_.assume("nonzero-divisor", "no size is computed by dividing by 0");
    return {a.numerator * d.denominator, d.numerator * a.denominator};
  }

  /// Up to this magnitude, float32 has made no error.
  std::int64_t exact_up_to() const { return kLargestExact / finest_; }

 private:
  Fraction of(Val x) {
    if (const auto found = known_.find(x.value()); found != known_.end()) return found->second;
    if (is_half(x.type()) || !is_plain(x.type())) does_not_apply();
    if (is_integer(x.type())) return {b_.cast(x, DataType::Int64)};
    if (x.is_constant()) return of_numbers(x.tensor().dims(), x.tensor().reals());
    if (!x.value()->producer() || !is_float(x.type())) does_not_apply();
    return known_[x.value()] = of_result(enter(*x.value()->producer()));
  }

  std::vector<Fraction> of_each(const Vals& operands) {
    std::vector<Fraction> fractions;
    for (const Val operand : operands) fractions.push_back(of(operand));
    return fractions;
  }

  Fraction of_numbers(const Ints& dims, std::vector<double> numbers) {
    const auto is_whole = [](double number) {
      return number == std::floor(number) && std::abs(number) <= kLargestExact;
    };
    std::int64_t denominator = 1;
    for (; !std::ranges::all_of(numbers, is_whole); denominator = noted(2 * denominator)) {
      for (double& number : numbers) number *= 2;
    }
    return {b_.constant(Tensor::of_ints(DataType::Int64, dims, {numbers.begin(), numbers.end()})), denominator};
  }

  Fraction of_result(const Match& step) {
    const Val x = step.input(0);
    if (step.is("Cast Identity")) return of(x);
    if (step.is("Floor")) return {round_down(b_, quotient(x))};
    if (step.is("Ceil")) return {round_up(b_, quotient(x))};
    if (step.is("Mul")) return product(of(x), of(step.input(1)));
    if (step.is("Div")) return product(of(x), reciprocal(step.input(1)));
    if (step.is("Add Sub Min Max")) return combined(step.op(), of_each(step.inputs()));
    if (step.is("Concat")) return combined("Concat", of_each(step.inputs()), {{"axis", step.integer("axis")}});
    if (step.is("Clip")) return clipped(step);
    if (!step.is("Gather Neg Reshape Slice Squeeze Unsqueeze")) does_not_apply();
    const auto [numerator, denominator] = of(x);
    if (step.is("Neg")) return {0 - numerator, denominator};
    Vals inputs = step.inputs();
    inputs[0] = numerator;
    return {b_.again(step, inputs)[0], denominator};
  }

  Fraction product(const Fraction& a, const Fraction& c) {
    return {a.numerator * c.numerator, noted(a.denominator * c.denominator)};
  }

  /// Of powers of two.
  Fraction reciprocal(Val divisor) {
    if (!divisor.is_constant()) does_not_apply();
    std::vector<double> numbers = divisor.tensor().reals();
    for (double& number : numbers) {
      int exponent = 0;
      if (std::abs(std::frexp(number, &exponent)) != 0.5) does_not_apply();
      number = 1 / number;
    }
    return of_numbers(divisor.tensor().dims(), numbers);
  }

  /// An op that works as well on the numerators, once the denominators are the same.
  Fraction combined(Op op, const std::vector<Fraction>& operands, Attributes attributes = {}) {
    std::int64_t common = 1;
    for (const Fraction& operand : operands) common = std::max(common, operand.denominator);
    Vals numerators;
    for (const Fraction& operand : operands) numerators.push_back(operand.numerator * (common / operand.denominator));
    return {b_.op(op, numerators, std::move(attributes)), common};
  }

  Fraction clipped(const Match& step) {
    const auto bounded = [&](const Fraction& x, Op op, std::size_t input, std::string_view attribute) {
      if (!step.input(input) && !step.has(attribute)) return x;
      const Fraction bound = step.input(input) ? of(step.input(input)) : of_numbers({}, {step.real(attribute)});
      return combined(op, {x, bound});
    };
    return bounded(bounded(of(step.input(0)), "Max", 1, "min"), "Min", 2, "max");
  }

  Match enter(const Node& step) {
    if (++steps_ > kMostSteps || step.attribute("broadcast")) does_not_apply();
    b_.covers(step);
    return {b_, step};
  }

  std::int64_t noted(std::int64_t denominator) {
    if (denominator > kFinestDenominator) does_not_apply();
    finest_ = std::max(finest_, denominator);
    return denominator;
  }

  Builder& b_;
  std::map<const Value*, Fraction> known_;
  std::size_t steps_ = 0;
  std::int64_t finest_ = 1;
};

Replacement integer_sizes(Builder& b, const Match& node) {
  const Value* size = node.node().output();
  if (!size || !size->feeds_shape || size->facts.constant || !is_integer(size->facts.type)) return {};
  if (!is_float(node.input(0).facts().type)) return {};
  Fractions fractions(b);
  const Val result = fractions.quotient(node.input(0)).truncated();
  b.assume("float-exact-sizes",
           cat("where a size is computed in floats, no number exceeds ", fractions.exact_up_to(), " in magnitude"));
  return b.cast(result, size->facts.type);
}

}  // namespace

extern const Rule kIntegerSizes = {
    .name = "integer-sizes",
    .ops = "Cast",
    .fidelity = Fidelity::Conditional,
    .stage = Stage::Idiom,
    .summary = "Computes in integers a size that the model computes in floats.",
    .details = R"(
    Cast<int64>(Ceil(Cast<float>(height) / 2.0))   ->  (height + 1) / 2
    Cast<int64>(Floor(Cast<float>(height) * 1.5))  ->  height * 3 / 2

PyTorch exports TensorFlow's "same" padding so, and `interpolate` with a scale. Each constant must be a multiple of
1/256, and a quotient must be rounded at once, unless its divisor is a power of two. The floats then make no error, as
long as they stay below a bound that the report states: 2^24 for whole numbers, 2^23 with halves, and so on. If a
divisor could be 0, the rule assumes that it is not.
)",
    .rewrite = integer_sizes,
};

}  // namespace onnxfit
