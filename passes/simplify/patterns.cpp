#include "passes/simplify/patterns.h"

#include <algorithm>
#include <cmath>

namespace onnxfit {
namespace {

void add_factors(Val x, Val whole, int depth, Product& product);

/// Returns false if the node is no product.
bool add_factors(const Match& node, Val whole, int depth, Product& product) {
  const Val a = node.input(0);
  const Val b = node.input(1);
  const std::optional<double> left = single_number(a, b);
  const std::optional<double> right = single_number(b, a);
  if (node.is("Pow") && (right == 2 || right == 3)) {
    product.factors.insert(product.factors.end(), static_cast<std::size_t>(*right), a);
  } else if (node.is("Mul Div") && right) {
    product.scale *= node.is("Mul") ? *right : 1 / *right;
    add_factors(a, whole, depth, product);
  } else if (node.is("Mul")) {
    left ? void(product.scale *= *left) : add_factors(a, whole, depth, product);
    add_factors(b, whole, depth, product);
  } else {
    return false;
  }
  return true;
}

void add_factors(Val x, Val whole, int depth, Product& product) {
  constexpr int kDeepest = 3;
  const bool may_look = depth < kDeepest && x.value() != whole.value();
  const std::optional<Match> node = may_look ? source_of(x, "Mul Div Pow") : std::nullopt;
  if (!node || !add_factors(*node, whole, depth + 1, product)) product.factors.push_back(x);
}

}  // namespace

std::optional<Match> source_of(Val x, const OpSet& ops) {
  const Node* node = x.produced_by(ops);
  if (node && node->opaque) does_not_apply();
  return node && node->output() == x.value() ? std::optional(Match(x.builder(), *node)) : std::nullopt;
}

bool is_all(Val x, double number) {
  constexpr std::int64_t kMostRead = 1 << 16;
  return is_weight(x) && is_plain(x.type()) && x.tensor().size() <= kMostRead &&
         std::ranges::all_of(x.tensor().reals(), [&](double each) { return each == number; });
}

std::optional<double> single_number(Val x, Val other) {
  if (!is_weight(x) || x.tensor().size() != 1 || !is_plain(x.type())) return std::nullopt;
  return x.rank() <= other.facts().rank().value_or(0) ? std::optional(x.number()) : std::nullopt;
}

bool is_about(std::optional<double> constant, double number) {
  return constant && std::abs(*constant - number) <= 1e-6 * std::abs(number);
}

WithWeight with_weight(const Match& node) {
  const Val a = node.input(0);
  const Val b = node.input(1);
  if (is_weight(a) == is_weight(b)) return {};
  return is_weight(b) ? WithWeight{a, b} : WithWeight{b, a};
}

Product Product::of(const Match& node, Val whole) {
  Product product;
  return add_factors(node, whole, 0, product) ? product : Product{};
}

Product Product::of(Val x, Val whole) {
  Product product;
  add_factors(x, whole, 0, product);
  return product;
}

bool Product::has(const Vals& wanted) const {
  return std::ranges::is_permutation(factors, wanted, {}, &Val::value, &Val::value);
}

}  // namespace onnxfit
