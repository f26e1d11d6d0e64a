// Where, for a target that lacks it. `c * x + (1 - c) * y` would let a NaN or an infinity through from the wrong side.
#include <algorithm>
#include <cmath>

#include "rewrite/carriers.h"

namespace onnxfit {
namespace {

Replacement where_bool(Builder& /*b*/, const Match& node) {
  const Val condition = node.input(0);
  const Val yes = node.input(1);
  const Val no = node.input(2);
  if (yes.type() != DataType::Bool) return {};
  const auto is_scalar = [](Val x, double value) { return x.is(value) && x.rank() == 0; };
  if (is_scalar(yes, 1)) return condition | no;
  if (is_scalar(yes, 0)) return ~condition & no;
  if (is_scalar(no, 1)) return ~condition | yes;
  if (is_scalar(no, 0)) return condition & yes;
  return (condition & yes) | (~condition & no);
}

/// Whether broadcasting `x` against `other` leaves its shape as it is.
bool covers(Val x, Val other) {
  if (other.rank() > x.rank()) return false;
  for (int back = 1; back <= other.rank(); ++back) {
    if (other.dim(-back) != 1 && other.dim(-back) != x.dim(-back)) return false;
  }
  return true;
}

Replacement where_decided(Builder& b, const Match& node) {
  const Val condition = node.input(0);
  if (!condition.is_constant()) return {};
  const Ints answers = condition.ints();
  if (answers.empty() || std::ranges::count(answers, answers[0]) != std::ssize(answers)) return {};
  Val chosen = node.input(answers[0] != 0 ? 1 : 2);
  for (const Val input : node.inputs()) {
    if (!covers(chosen, input)) chosen = b.expand(chosen, {b.dims(input)});
  }
  return chosen;
}

/// Whether it has one element, and adds no axis to those of `other`.
bool is_single(Val x, Val other) { return x.rank() <= other.rank() && x.shape() == Shape(x.rank(), 1); }

Replacement where_lookup(Builder& b, const Match& node) {
  const Val condition = node.input(0);
  const Val yes = node.input(1);
  const Val no = node.input(2);
  if (yes.type() == DataType::Bool || !is_single(yes, condition) || !is_single(no, condition)) return {};
  if (yes.is(1) && no.is(0)) return b.cast(condition, yes.type());
  const auto as_list = [&](Val x) {
    return x.rank() == 0 ? b.unsqueeze(x, {0}) : b.squeeze(x, axes_from(1, x.rank()));
  };
  const Val index = b.cast(condition, b.choose<DataType>({DataType::Int64, DataType::Int32}));
  return b.gather(b.concat({as_list(no), as_list(yes)}, 0), index, 0);
}

Replacement where_integer(Builder& b, const Match& node) {
  const Val yes = node.input(1);
  const Val no = node.input(2);
  if (!is_integer(yes.type()) || (yes.is(1) && no.is(0))) return {};
  const Val bits = b.cast(node.input(0), yes.type());
  // The usual way to wrap an index.
  if (const Node* sum = yes.produced_by("Add"); sum && sum->input(0) == no.value() && !sum->attribute("broadcast")) {
    return no + bits * b.val(sum->input(1));
  }
  const Range exact = integer_range(DataType::Float);
  if (no.is(0) || (bounds_of(yes).within(exact) && bounds_of(no).within(exact))) return no + bits * (yes - no);
  return bits * yes + (1 - bits) * no;
}

Replacement where_whole(Builder& b, const Match& node) {
  const Val condition = node.input(0);
  Val yes = node.input(1);
  Val no = node.input(2);
  if (yes.type() == DataType::Bool || !is_single(condition, yes) || (yes.is(1) && no.is(0))) return {};
  if (!covers(yes, no)) yes = b.expand(yes, {b.dims(no)});
  if (!covers(no, yes)) no = b.expand(no, {b.dims(yes)});
  const Val index = b.squeeze(b.cast(condition, DataType::Int64), axes_from(0, condition.rank()));
  return b.gather(b.concat({b.unsqueeze(no, {0}), b.unsqueeze(yes, {0})}, 0), index, 0);
}

/// Where each element of `x` is once it has been flattened, counting from `first`. The axes are added up one by one, so
/// that no constant is as large as `x`.
Val positions(Builder& b, Val x, Val first) {
  Val result = first;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (x.dim(axis) == 1) continue;
    result = b.place(b.iota(b.dim(x, axis)) * b.count(x, axis + 1), axis, x.rank()) + result;
  }
  return result.rank() == 0 ? b.place(result, 0, x.rank()) : result;
}

Replacement where_gather(Builder& b, const Match& node) {
  const Val condition = node.input(0);
  const Val yes = node.input(1);
  const Val no = node.input(2);
  if (!is_float(yes.type()) || (is_single(yes, condition) && is_single(no, condition))) return {};
  const Val both = b.concat({b.merge(no, 0, no.rank()), b.merge(yes, 0, yes.rank())}, 0);
  const Val of_no = positions(b, no, b.scalar(0, DataType::Int64));
  const Val of_yes = yes.shape() == no.shape() ? b.count(no) : positions(b, yes, b.count(no)) - of_no;
  const Val index = of_no + b.cast(condition, DataType::Int64) * of_yes;
  return b.gather(both, b.promise(index, {0, b.dim(both, 0).range().max}), 0);
}

/// `x` where the condition is `wanted`, and zero elsewhere.
Val share_of(Builder& b, Val x, Val condition, bool wanted) {
  if (x.is_constant() && !is_finite_constant(x)) {
    if (!is_single(x, condition)) decline("one of its sides is a constant that is not finite");
    if (std::isinf(x.number())) {
      const Val bits = b.cast(condition, x.type());
      const Val chosen = wanted ? bits : 1 - bits;
      return (x.number() < 0 ? 0 - chosen : chosen) / (1 - chosen);
    }
    return b.where(condition, wanted ? Operand(x) : Operand(0), wanted ? Operand(0) : Operand(x));
  }
  if (!x.is_constant()) {
    b.assume("finite-values", "the values that a Where, a mask or an op with two cases leaves unselected are finite");
  }
  const Val bits = b.cast(condition, x.type());
  return (wanted ? bits : 1 - bits) * x;
}

Replacement where_blend(Builder& b, const Match& node) {
  const Val condition = node.input(0);
  const Val yes = node.input(1);
  const Val no = node.input(2);
  if (!is_float(yes.type()) || (yes.is(1) && no.is(0))) return {};
  const auto adds_nothing = [&](Val side, Val other) {
    return side.is(0) && is_single(side, condition) && !is_finite_constant(other);
  };
  if (adds_nothing(no, yes)) return share_of(b, yes, condition, true);
  if (adds_nothing(yes, no)) return share_of(b, no, condition, false);
  return share_of(b, yes, condition, true) + share_of(b, no, condition, false);
}

}  // namespace

extern const Rule kWhereBool = {
    .name = "where-bool",
    .ops = "Where",
    .summary = "Chooses between bools with And, Or and Not.",
    .details = R"(
    Where(c, x, y)  ->  (c And x) Or (Not c And y)
)",
    .rewrite = where_bool,
};

extern const Rule kWhereDecided = {
    .name = "where-decided",
    .ops = "Where",
    .simplifies = true,
    .summary = "Takes one side, where the condition is a constant that is the same everywhere.",
    .details = R"(
    Where(true, x, y)  ->  x
)",
    .rewrite = where_decided,
};

extern const Rule kWhereLookup = {
    .name = "where-lookup",
    .ops = "Where",
    .summary = "Chooses between two single values by looking them up.",
    .details = R"(
    Where(c, 0, -inf)  ->  Gather([-inf, 0], Cast<int64>(c))
)",
    .rewrite = where_lookup,
};

extern const Rule kWhereInteger = {
    .name = "where-integer",
    .ops = "Where",
    .summary = "Chooses between integers with arithmetic.",
    .details = R"(
    Where(c, x, y)  ->  m * x + (1 - m) * y,  where m = Cast(c)
)",
    .rewrite = where_integer,
};

extern const Rule kWhereWhole = {
    .name = "where-whole",
    .ops = "Where",
    .summary = "Chooses a whole side with Gather, where the condition has one element.",
    .details = R"(
    Where(c, x, y)  ->  Gather([y, x], Cast<int64>(c))
)",
    .rewrite = where_whole,
};

extern const Rule kWhereGather = {
    .name = "where-gather",
    .ops = "Where",
    .summary = "Chooses between floats by gathering from both sides, laid end to end.",
    .details = R"(
    Where(c, x, y)  ->  Gather(Concat(flatten(y), flatten(x)), position + Cast<int64>(c) * Size(y))

NaN, infinities and -0 come through from the chosen side alone.
)",
    .rewrite = where_gather,
};

extern const Rule kWhereBlend = {
    .name = "where-blend",
    .ops = "Where",
    .fidelity = Fidelity::Conditional,
    .summary = "Chooses between floats by multiplying with 0 and 1, as the last resort.",
    .details = R"(
    Where(c, x, y)     ->  m * x + (1 - m) * y,  where m = Cast<float>(c)
    Where(c, -inf, y)  ->  -m / (1 - m) + (1 - m) * y

It assumes that a side is finite where it is not chosen, unless it is a constant. A Where that another rule writes has
finite sides as long as the inputs of the rewritten node are finite. `where-gather` needs no assumption,
but on a backend without Shape it needs static sizes.
)",
    .rewrite = where_blend,
};

}  // namespace onnxfit
