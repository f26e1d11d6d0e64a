#include "ops/support/elements.h"

#include <algorithm>

#include "ops/support/positions.h"

namespace onnxfit::inference {
namespace {

bool is_index_type(DataType type) { return type == DataType::Int32 || type == DataType::Int64; }

std::optional<Shape> picked(const Operands& in, const std::optional<Picks>& picks) {
  if (!picks) return std::nullopt;
  Shape pool;
  for (const std::size_t source : picks->sources) pool = joined(std::move(pool), elements_of(in, source));
  Shape result;
  for (const std::int64_t position : picks->positions) result.push_back(position < 0 ? 0 : pool.at(position));
  return result;
}

}  // namespace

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

Dim minimum(const Dim& a, const Dim& b) {
  if (at_most(0, a) && at_most(0, b)) return smaller(a, b);
  if (at_most(a, b)) return a;
  return at_most(b, a) ? b : unknown_integer();
}

Dim maximum(const Dim& a, const Dim& b) {
  return at_most(0, a) || at_most(0, b) || at_most(a, b) || at_most(b, a) ? larger(a, b) : unknown_integer();
}

Dim is_nonzero(const Dim& a) { return negation(is_equal(a, 0)); }

Shape follow_pairs(const Operands& in, const Wanted& wanted, Dim (*function)(const Dim&, const Dim&)) {
  require(is_index_type(in[0].type) || in[0].type == DataType::Bool, "narrow integers wrap");
  Shape result = elements_as(in, 0, wanted.dims);
  for (std::size_t i = 1; i < in.count(); ++i) {
    std::ranges::transform(result, elements_as(in, i, wanted.dims), result.begin(), function);
  }
  return result;
}

std::optional<Shape> follow_elements(const Operands& in, const OpDefinition& definition, const Wanted& wanted,
                                     Range range) {
  if (!is_index_type(wanted.type) && wanted.type != DataType::Bool) return std::nullopt;
  // A Concat of plain data and constants is how a shape that is only partly known comes about.
  const bool promising = in.node.op == "Concat" || std::ranges::any_of(in.node.inputs(), [](const Value* input) {
                           return input && input->facts.elements;
                         });
  if (!promising || in.node.attribute("broadcast")) return std::nullopt;

  std::optional<Shape> elements;
  if (definition.follow) {
    elements = definition.follow(in, wanted);
  } else if (definition.pick) {
    elements = picked(in, definition.pick(in, wanted));
  }
  if (!elements) return std::nullopt;
  // Where nothing has bounded a result of arithmetic, it may wrap. Only sizes are taken not to.
  const bool unbounded =
      in.node.is("Add Sub Mul Cast CastLike ReduceSum ReduceProd") && range == Range{} && !in.computes_size();
  for (Dim& element : *elements) {
    const auto offset = static_cast<double>(element.lower_bound().value_or(0));
    const bool wraps = !Range{offset, offset}.within(integer_range(wanted.type));
    if (wraps || (unbounded && !element.is_static())) element = unknown_integer();
  }
  return elements;
}

}  // namespace onnxfit::inference
