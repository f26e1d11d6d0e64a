// Arithmetic on sizes that stay dynamic.
#include <algorithm>
#include <ranges>

#include "passes/simplify/patterns.h"

namespace onnxfit {
namespace {

/// The lists of sizes that the node's inputs are computed from, the farthest first.
Vals lists_upstream(Builder& b, const Match& node) {
  constexpr std::size_t kMostVisited = 32;
  std::vector<Value*> seen;
  const auto visit = [&](const Node& reader) {
    for (Value* input : reader.inputs()) {
      if (input && !input->facts.constant && std::ranges::count(seen, input) == 0) seen.push_back(input);
    }
  };
  visit(node.node());
  for (std::size_t i = 0; i < std::min(seen.size(), kMostVisited); ++i) {
    const Node* producer = seen[i]->producer();
    if (producer && !has_trait(*producer, kMeasures)) visit(*producer);
  }
  Vals lists;
  for (Value* value : std::views::reverse(seen)) {
    const Facts& facts = value->facts;
    if (facts.elements && facts.rank() == 1 && facts.type == node.output().type) lists.push_back(b.val(value));
  }
  std::ranges::stable_partition(lists, [](Val list) { return list.produced_by("Shape") != nullptr; });
  return lists;
}

/// Where the list has the leading ones of these sizes.
Ints places_in(Val list, std::span<const Dim> sizes) {
  const Shape& elements = *list.facts().elements;
  Ints places;
  for (const Dim& size : sizes) {
    const auto found = std::ranges::find(elements, size);
    if (found == elements.end()) break;
    places.push_back(found - elements.begin());
  }
  return places;
}

Replacement look_up_sizes(Builder& b, const Match& node) {
  const Facts& wanted = node.output();
  if (!wanted.elements || wanted.rank() > 1 || has_trait(node.node(), kMeasures) || node.output_count() != 1) return {};
  const Vals lists = lists_upstream(b, node);
  Vals parts;
  for (std::span<const Dim> rest = *wanted.elements; !rest.empty();) {
    Val list;
    Ints places;
    for (const Val candidate : lists) {
      if (Ints found = places_in(candidate, rest); found.size() > places.size())
        std::tie(list, places) = std::pair(candidate, found);
    }
    if (std::ranges::all_of(rest.first(places.size()), &Dim::is_static)) {
      if (!rest.front().is_static()) return {};
      Ints numbers;
      for (; !rest.empty() && rest.front().is_static(); rest = rest.subspan(1))
        numbers.push_back(*rest.front().value());
      parts.push_back(b.constant(Tensor::of_ints(wanted.type, {std::ssize(numbers)}, numbers)));
      continue;
    }
    if (wanted.rank() == 0) return b.gather(list, places[0], 0);
    parts.push_back(places == axes_from(0, list.size(0)) ? list : b.gather(list, b.ints(places), 0));
    rest = rest.subspan(places.size());
  }
  return b.concat(parts, 0);
}

Replacement reshape_by_constant(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (!node.input(1) || node.input(1).is_constant()) return {};
  if (const Val plain = node.output().shape ? b.reshape_by_facts(x, *node.output().shape) : Val()) return plain;
  const InternedShape& sizes = node.input(1).facts().elements;
  if (!sizes || !x.facts().shape) return {};
  Ints numbers;
  for (const Dim& size : *sizes) {
    const bool is_copy = std::ssize(numbers) < x.rank() && size == x.dim(std::ssize(numbers));
    if (size.is_static() ? size == 0 && node.integer("allowzero", 0) != 0 : !is_copy) return {};
    numbers.push_back(size.value().value_or(0));
  }
  return b.op("Reshape", {x, b.ints(numbers)});
}

}  // namespace

extern const Rule kLookUpSizes = {
    .name = "look-up-sizes",
    .ops = "Abs Add Cast Concat Div Gather Max Min Mul Reshape Slice Squeeze Sub Unsqueeze Where",
    .stage = Stage::Simplify,
    .summary = "Takes sizes straight from a list that has them, in place of the arithmetic that leads to them.",
    .details = R"(
    Concat(Unsqueeze(Gather(s, 0)), Unsqueeze(Gather(s, 1)), [64])  ->  Concat(Gather(s, [0, 1]), [64])
    Where(Equal(s, -1), 1, s)                                      ->  s
Here `s` is a Shape.
)",
    .rewrite = look_up_sizes,
};

extern const Rule kReshapeByConstant = {
    .name = "reshape-by-constant",
    .ops = "Reshape",
    .stage = Stage::Simplify,
    .summary = "Gives a Reshape a constant shape, where 0 and -1 can say what is computed.",
    .details = R"(
    Reshape(x[B, T, 384], Concat(B, T, [12, 32]))  ->  Reshape(x, [0, 0, 12, 32])
)",
    .rewrite = reshape_by_constant,
};

}  // namespace onnxfit
