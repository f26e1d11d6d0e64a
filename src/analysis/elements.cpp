#include "analysis/elements.h"

#include <algorithm>

#include "analysis/ops/positions.h"

namespace onnxfit::analysis {
namespace {

bool is_index_type(DataType type) { return type == DataType::Int32 || type == DataType::Int64; }

/// Throws CannotRun if there are too many to follow.
Shape elements_of(const Operands& in, std::size_t index) {
  std::optional<Shape> elements = in.elements(index);
  require(elements && !is_float(in[index].type), "its input is no small integer tensor");
  return std::move(*elements);
}

Shape elements_as(const Operands& in, std::size_t index, const Ints& dims) {
  const Shape own = elements_of(in, index);
  Shape spread;
  for (const std::int64_t position : broadcast_positions(in.dims(index), dims)) spread.push_back(own[position]);
  return spread;
}

Dim unknown_truth() { return Dim::unknown(); }

Dim is_less(const Dim& a, const Dim& b) {
  if (at_most(1, subtract(b, a))) return 1;
  return at_most(0, subtract(a, b)) ? 0 : unknown_truth();
}

Dim is_equal(const Dim& a, const Dim& b) {
  if (a == b) return 1;
  return is_less(a, b) == 1 || is_less(b, a) == 1 ? 0 : unknown_truth();
}

Dim negation(const Dim& truth) { return truth.is_static() ? Dim(truth == 0 ? 1 : 0) : unknown_truth(); }

Dim conjunction(const Dim& a, const Dim& b) {
  if (a == 0 || b == 0) return 0;
  return a == 1 && b == 1 ? 1 : unknown_truth();
}

Dim quotient(const Dim& a, const Dim& b) {
  if (at_most(0, a) && at_most(0, b)) return floor_quotient(a, b);
  return a.divided_by(b).value_or(unknown_integer());
}

Dim remainder(const Dim& a, const Dim& b) {
  if (!at_most(0, a) || !at_most(0, b)) return unknown_integer();
  return as_size(subtract(a, multiply(floor_quotient(a, b), b)));
}

Dim minimum(const Dim& a, const Dim& b) {
  if (at_most(0, a) && at_most(0, b)) return smaller(a, b);
  if (at_most(a, b)) return a;
  return at_most(b, a) ? b : unknown_integer();
}

Dim maximum(const Dim& a, const Dim& b) {
  return at_most(0, a) || at_most(0, b) || at_most(a, b) || at_most(b, a) ? larger(a, b) : unknown_integer();
}

template <Dim (*Function)(const Dim&, const Dim&)>
Shape pairwise(const Operands& in, const Wanted& wanted) {
  require(is_index_type(in[0].type) || in[0].type == DataType::Bool, "narrow integers wrap");
  Shape result = elements_as(in, 0, wanted.dims);
  for (std::size_t i = 1; i < in.count(); ++i) {
    std::ranges::transform(result, elements_as(in, i, wanted.dims), result.begin(), Function);
  }
  return result;
}

template <Dim (*Function)(const Dim&)>
Shape each(const Operands& in, const Wanted&) {
  Shape result = elements_of(in, 0);
  std::ranges::transform(result, result.begin(), Function);
  return result;
}

template <Dim (*Function)(const Dim&, const Dim&)>
Shape reduced(const Operands& in, const Wanted& wanted) {
  const Shape all = elements_of(in, 0);
  require(element_count(wanted.dims) == 1 && !all.empty(), "only a reduction of all elements is followed");
  Dim result = all[0];
  for (std::size_t i = 1; i < all.size(); ++i) result = Function(result, all[i]);
  return {result};
}

Dim is_greater(const Dim& a, const Dim& b) { return is_less(b, a); }
Dim is_at_most(const Dim& a, const Dim& b) { return negation(is_less(b, a)); }
Dim is_at_least(const Dim& a, const Dim& b) { return negation(is_less(a, b)); }
Dim disjunction(const Dim& a, const Dim& b) { return negation(conjunction(negation(a), negation(b))); }
Dim is_nonzero(const Dim& a) { return negation(is_equal(a, 0)); }
Dim opposite(const Dim& a) { return multiply(a, -1); }
Dim absolute(const Dim& a) { return at_most(0, a) ? a : larger(a, opposite(a)); }

Shape cast(const Operands& in, const Wanted& wanted) {
  if (wanted.type == DataType::Bool) return each<is_nonzero>(in, wanted);
  require(!in[0].from_data || in.range(0).within(integer_range(wanted.type)), "the elements may wrap");
  return elements_of(in, 0);
}

Shape where(const Operands& in, const Wanted& wanted) {
  const Shape condition = elements_as(in, 0, wanted.dims);
  const Shape otherwise = elements_as(in, 2, wanted.dims);
  Shape result = elements_as(in, 1, wanted.dims);
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (condition[i] == 0) result[i] = otherwise[i];
    if (condition[i].is_static() || result[i] == otherwise[i]) continue;
    result[i] = at_most(0, result[i]) && at_most(0, otherwise[i]) ? Dim::unknown() : unknown_integer();
  }
  return result;
}

using ElementRule = Shape (*)(const Operands&, const Wanted&);

const OpTable<ElementRule>& element_rules() {
  static const OpTable<ElementRule> table = {
      {"Add", pairwise<add>},
      {"Sub", pairwise<subtract>},
      {"Mul", pairwise<multiply>},
      {"Div", pairwise<quotient>},
      {"Mod", pairwise<remainder>},
      {"Min", pairwise<minimum>},
      {"Max", pairwise<maximum>},
      {"Neg", each<opposite>},
      {"Abs", each<absolute>},
      {"Equal", pairwise<is_equal>},
      {"Less", pairwise<is_less>},
      {"Greater", pairwise<is_greater>},
      {"LessOrEqual", pairwise<is_at_most>},
      {"GreaterOrEqual", pairwise<is_at_least>},
      {"And", pairwise<conjunction>},
      {"Or", pairwise<disjunction>},
      {"Not", each<negation>},
      {"ReduceSum", reduced<add>},
      {"ReduceProd", reduced<multiply>},
      {"ReduceMin", reduced<minimum>},
      {"ReduceMax", reduced<maximum>},
      {"Cast CastLike", cast},
      {"Where", where},
  };
  return table;
}

std::optional<Shape> picked(const Operands& in, const std::optional<Picks>& picks) {
  if (!picks) return std::nullopt;
  Shape pool;
  for (const std::size_t source : picks->sources) pool = joined(std::move(pool), elements_of(in, source));
  Shape result;
  for (const std::int64_t position : picks->positions) result.push_back(position < 0 ? 0 : pool.at(position));
  return result;
}

}  // namespace

std::optional<Shape> follow_elements(const Operands& in, const OpMeaning& meaning, const Wanted& wanted, Range range) {
  if (!is_index_type(wanted.type) && wanted.type != DataType::Bool) return std::nullopt;
  // A Concat of plain data and constants is how a shape that is only partly known comes about.
  const bool promising = in.node.op == "Concat" || std::ranges::any_of(in.node.inputs(), [](const Value* input) {
                           return input && input->facts.elements;
                         });
  if (!promising || in.node.attribute("broadcast")) return std::nullopt;

  std::optional<Shape> elements;
  if (const ElementRule* rule = element_rules().find(in.node)) {
    elements = (*rule)(in, wanted);
  } else if (meaning.pick) {
    elements = picked(in, meaning.pick(in, wanted));
  }
  if (!elements) return std::nullopt;
  // Where nothing has bounded a result of arithmetic, it may wrap. Only sizes are taken not to.
  const bool grows = in.node.is("Add") || in.node.is("Sub") || in.node.is("Mul") || in.node.is("Cast") ||
                     in.node.is("CastLike") || in.node.is("ReduceSum") || in.node.is("ReduceProd");
  const bool unbounded = grows && range == Range{} && !in.computes_size();
  for (Dim& element : *elements) {
    const auto offset = static_cast<double>(element.lower_bound().value_or(0));
    const bool wraps = !Range{offset, offset}.within(integer_range(wanted.type));
    if (wraps || (unbounded && !element.is_static())) element = unknown_integer();
  }
  return elements;
}

}  // namespace onnxfit::analysis
