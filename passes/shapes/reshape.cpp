#include <algorithm>

#include "rewrite/builder.h"
#include "rewrite/patch.h"

namespace onnxfit {
namespace {

/// A constant shape for these sizes, with 0 for each that is the input's own and -1 for one other. None if more vary.
std::optional<Ints> constant_spelling(const Shape& sizes, const Shape& own) {
  Ints numbers;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    const bool copied = axis < own.size() && own[axis] == sizes[axis];
    if (sizes[axis] == 0 && !copied) return std::nullopt;
    numbers.push_back(sizes[axis].value().value_or(copied ? 0 : -1));
  }
  return std::ranges::count(numbers, -1) <= 1 ? std::optional(numbers) : std::nullopt;
}

void assume_not_empty(Builder& b) { b.assume(no_empty_axis().code, no_empty_axis().message); }

Replacement reshape_constant(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const InternedShape& sizes = node.output().shape;
  if (!sizes || !x.facts().shape) return {};
  if (*sizes == x.shape()) return x;
  std::optional<Ints> numbers = constant_spelling(*sizes, x.shape());
  if (!numbers || (node.input(1).is_constant() && node.input(1).ints() == *numbers && node.integer("allowzero") == 0))
    return {};
  // A lone dynamic size can always be inferred. Beside a size that is 0, it cannot.
  if (std::ranges::count(*numbers, -1) > 0 && std::ranges::count(*numbers, 0) > 0) assume_not_empty(b);
  return b.op("Reshape", {x, b.ints(*numbers)});
}

Replacement reshape_without_shape(Builder& b, const Match& node) {
  constexpr std::size_t kMostSteps = 64;
  if (!node.input(1) || node.input(1).is_constant() || node.integer("allowzero", 0) != 0) return {};
  // A Shape that is sliced needs rewriting on many backends that have the op, which is no reason for an assumption.
  std::vector<const Value*> pending = {node.input(1).value()};
  bool found = false;
  for (std::size_t step = 0; step < std::min(pending.size(), kMostSteps); ++step) {
    const Node* producer = pending[step] && !pending[step]->facts.constant ? pending[step]->producer() : nullptr;
    if (!producer) continue;
    if (!producer->is("Shape")) {
      pending.insert(pending.end(), producer->inputs().begin(), producer->inputs().end());
    } else if (producer->attributes.empty()) {
      b.covers(*producer);
      found = true;
    }
  }
  return found ? reshape_constant(b, node) : Replacement();
}

Replacement reshape_allowzero(Builder& b, const Match& node) {
  if (node.integer("allowzero") == 0) return {};
  const Val x = node.input(0);
  const InternedShape& sizes = node.output().shape;
  if (sizes && std::ranges::count(*sizes, Dim(0)) > 0) return b.expand(b.scalar(0, x.type()), {node.input(1)});
  if (!node.input(1).is_constant() || std::ranges::count(node.input(1).ints(), 0) > 0) assume_not_empty(b);
  return b.op("Reshape", node.inputs());
}

}  // namespace

extern const Rule kReshapeConstant = {
    .name = "reshape-constant",
    .ops = "Reshape",
    .fidelity = Fidelity::Conditional,
    .summary = "Writes a computed shape as a constant, with 0 and -1 for its dynamic sizes.",
    .details = R"(
    Reshape(x[B, T, 64], Concat(B, T, 8, 8))  ->  Reshape(x, [0, 0, 8, 8])

It is exact unless it needs both: -1 cannot be inferred beside an empty axis, so it then assumes that there is none.
)",
    .rewrite = reshape_constant,
};

extern const Rule kReshapeWithoutShape = {
    .name = "reshape-without-shape",
    .ops = "Reshape",
    .fidelity = Fidelity::Conditional,
    .stage = Stage::Idiom,
    .summary = "Does as `reshape-constant`, where the backend takes the Reshape but has no Shape.",
    .details = R"(
    Reshape(x[B, 8, 8], Concat(Shape(x)[:1], [-1]))  ->  Reshape(x, [0, 64])
)",
    .rewrite = reshape_without_shape,
};

extern const Rule kReshapeAllowZero = {
    .name = "reshape-allowzero",
    .ops = "Reshape",
    .fidelity = Fidelity::Conditional,
    .summary = "Drops `allowzero`, assuming that no computed size is 0.",
    .details = R"(
Before opset 14, a 0 in Reshape's shape copies the input's size. A result that is known to be empty needs no assumption.
)",
    .rewrite = reshape_allowzero,
};

}  // namespace onnxfit
