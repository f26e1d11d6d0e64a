#include <algorithm>
#include <iterator>

#include "passes/layers/layout.h"

namespace onnxfit {
namespace {

/// One for each axis. A letter stands for itself, and the axes of an ellipsis are ..., -2, -1.
using Labels = Ints;

struct Term {
  Val x;
  Labels labels;
};

bool has(const Labels& labels, std::int64_t label) { return std::ranges::count(labels, label) > 0; }

int axis_of(const Labels& labels, std::int64_t label) {
  return static_cast<int>(std::ranges::find(labels, label) - labels.begin());
}

Labels among(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](std::int64_t label) { return !has(others, label); });
  return labels;
}

Labels without(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](std::int64_t label) { return has(others, label); });
  return labels;
}

Labels joined(std::initializer_list<Labels> parts) {
  Labels all;
  for (const Labels& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Ints axes_of(const Labels& labels, const Labels& chosen) {
  Ints axes;
  for (const std::int64_t label : chosen) axes.push_back(axis_of(labels, label));
  return axes;
}

Labels parse(std::string_view text, std::int64_t ellipsis_rank) {
  const std::size_t dots = text.find("...");
  if (dots == std::string_view::npos) return {text.begin(), text.end()};
  return joined(
      {{text.begin(), text.begin() + dots}, axes_from(-ellipsis_rank, 0), {text.begin() + dots + 3, text.end()}});
}

std::vector<Term> terms_of(std::string_view text, const Vals& inputs) {
  if (std::ranges::count(text, ',') + 1 != std::ssize(inputs)) decline("its equation has another number of operands");
  std::vector<Term> terms;
  for (const Val x : inputs) {
    const std::string_view own = text.substr(0, text.find(','));
    text.remove_prefix(std::min(own.size() + 1, text.size()));
    terms.push_back({x, parse(own, x.rank() - (std::ssize(own) - 3))});
    if (std::ssize(terms.back().labels) != x.rank()) decline("its equation does not match the ranks of its operands");
  }
  return terms;
}

Labels labels_of(const std::vector<Term>& terms) {
  Labels all;
  for (const Term& term : terms) all = joined({all, term.labels});
  return all;
}

/// Without an arrow, the result has the ellipsis and then the letters that occur once, sorted.
Labels result_labels(std::string_view arrow_and_result, const Labels& all) {
  const std::int64_t ellipsis_rank = all.empty() ? 0 : std::max<std::int64_t>(-std::ranges::min(all), 0);
  if (!arrow_and_result.empty()) return parse(arrow_and_result.substr(2), ellipsis_rank);
  Labels letters = all;
  std::erase_if(letters, [&](std::int64_t label) { return label < 0 || std::ranges::count(all, label) > 1; });
  std::ranges::sort(letters);
  return joined({axes_from(-ellipsis_rank, 0), letters});
}

/// The term with its axes in this order, and one of size 1 for each label that it lacks.
Val arranged(Builder& b, const Term& term, const Labels& order) {
  const Val sorted = permuted(b, term.x, axes_of(term.labels, among(order, term.labels)));
  return b.unsqueeze(sorted, axes_of(order, without(order, term.labels)));
}

Term diagonal(Builder& b, Term term) {
  for (int axis = term.x.rank() - 1; axis > 0; --axis) {
    const int first = axis_of(term.labels, term.labels[axis]);
    if (first == axis) continue;
    const Val size = b.dim(term.x, axis);
    const Val square = b.merge(b.move_axis(term.x, axis, first + 1), first, first + 2);
    term.x = b.gather(square, b.iota(size) * (size + 1), first);
    term.labels.erase(term.labels.begin() + axis);
  }
  return term;
}

Term summed_to(Builder& b, const Term& term, const Labels& kept) {
  return {b.reduce("ReduceSum", term.x, axes_of(term.labels, without(term.labels, kept)), false),
          among(term.labels, kept)};
}

/// The labels that `term` shares with `other`, but for those along which one of them merely broadcasts.
Labels matching(const Term& term, const Term& other) {
  Labels shared = among(term.labels, other.labels);
  const auto is_unit = [](const Term& t, std::int64_t label) { return t.x.dim(axis_of(t.labels, label)) == 1; };
  std::erase_if(shared, [&](std::int64_t label) { return is_unit(term, label) != is_unit(other, label); });
  return shared;
}

/// The product of two terms, summed over every label that is not kept. With `merge`, all the axes that one term alone
/// has become one side of a matrix. Without it only the last does, and the others broadcast.
Term contracted(Builder& b, Term left, Term right, const Labels& kept, bool merge) {
  const Labels inner = without(matching(left, right), kept);
  left = summed_to(b, left, joined({kept, inner}));
  right = summed_to(b, right, joined({kept, inner}));
  if (inner.empty()) {
    const Labels all = among(kept, joined({left.labels, right.labels}));
    return {arranged(b, left, all) * arranged(b, right, all), all};
  }
  const auto side = [&](const Term& term, const Term& other) {
    const Labels own = without(term.labels, other.labels);
    return merge || own.empty() ? own : Labels{own.back()};
  };
  const Labels rows = side(left, right);
  const Labels columns = side(right, left);
  const Labels batch =
      without(joined({left.labels, without(right.labels, left.labels)}), joined({rows, columns, inner}));
  const int at = static_cast<int>(batch.size());
  const auto matrices = [&](Val x, int first_side) {
    const auto merged = [&](Val y, int begin, int end) {
      return begin == end ? b.unsqueeze(y, {begin}) : b.merge(y, begin, end);
    };
    return merged(merged(x, at + first_side, x.rank()), at, at + first_side);
  };
  const Val a = arranged(b, left, joined({batch, rows, inner}));
  const Val c = arranged(b, right, joined({batch, inner, columns}));
  const int row_axes = static_cast<int>(rows.size());
  const int inner_axes = static_cast<int>(inner.size());
  const Val product = b.matmul(matrices(a, row_axes), matrices(c, inner_axes));

  const Labels labels = joined({batch, rows, columns});
  if (rows.size() > 1 || columns.size() > 1) {
    return {b.reshape(product, {b.dims(product, 0, at), b.dims(a, at, at + row_axes), b.dims(c, at + inner_axes)}),
            labels};
  }
  const Ints unused = joined({rows.empty() ? Ints{at} : Ints{}, columns.empty() ? Ints{at + 1} : Ints{}});
  return {b.squeeze(product, unused), labels};
}

/// Removes the term to multiply next: one that shares a label, if any does, since an outer product is large.
Term take_partner(std::vector<Term>& terms, const Term& term) {
  auto next = std::ranges::find_if(terms, [&](const Term& other) { return !among(other.labels, term.labels).empty(); });
  if (next == terms.end()) next = terms.begin();
  Term partner = *next;
  terms.erase(next);
  return partner;
}

Replacement einsum(Builder& b, const Match& node) {
  std::string text = node.text("equation");
  std::erase(text, ' ');
  const std::string_view equation = text;
  const std::size_t arrow = std::min(equation.find("->"), equation.size());
  std::vector<Term> terms = terms_of(equation.substr(0, arrow), node.inputs());
  const Labels result = result_labels(equation.substr(arrow), labels_of(terms));
  const auto is_faulty = [&](std::int64_t label) {
    return std::ranges::count(result, label) > 1 || !has(labels_of(terms), label);
  };
  if (std::ranges::any_of(result, is_faulty)) decline("its result has a label twice, or one that no operand has");

  const bool all_static =
      std::ranges::all_of(terms, [](const Term& term) { return term.x.facts().dims().has_value(); });
  const bool merge = b.choose(all_static ? 1 : 2) == 0;
  for (Term& term : terms) term = diagonal(b, term);
  Term product = take_partner(terms, {});
  while (!terms.empty()) {
    const Term next = take_partner(terms, product);
    const Labels later =
        without(among(joined({product.labels, without(next.labels, product.labels)}), labels_of(terms)), result);
    product = contracted(b, product, next, joined({result, later}), merge);
  }
  return arranged(b, summed_to(b, product, result), result);
}

}  // namespace

extern const Rule kEinsum = {
    .name = "einsum",
    .ops = "Einsum",
    .fidelity = Fidelity::Rounding,
    .summary = "Contracts the operands in pairs, with Transpose and MatMul.",
    .details = R"(
    Einsum<"bhqd,bhkd->bhqk">(q, k)  ->  MatMul(q, Transpose(k))
    Einsum<"ii->i">(x[N, N])         ->  Gather(Reshape(x, [N*N]), Range(N) * (N + 1))

A label that only one operand has and the result lacks is summed first. Operands with no label to contract are
multiplied elementwise. It takes any number of operands, ellipses and dynamic sizes; an axis that is contracted
broadcasts only if its size is a static 1.
)",
    .rewrite = einsum,
};

}  // namespace onnxfit
