#include "graph/dim.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <compare>

#include "support/text.h"

namespace onnxfit {
namespace {

// Without bounds, a chain of products of sums would grow exponentially.
constexpr std::size_t kMostTerms = 16;
constexpr std::size_t kMostFactors = 8;

}  // namespace

struct Dim::Term {
  struct Symbol {
    std::string name;
    std::uint64_t serial = 0;  // Tells apart the symbols that have no name.

    auto operator<=>(const Symbol&) const = default;
  };

  std::vector<Symbol> factors;  // Sorted.
  std::int64_t coefficient = 1;

  bool operator==(const Term&) const = default;
};

Dim Dim::named(std::string name) {
  if (name.empty()) return unknown();
  return *sum_of({Term{{Term::Symbol{std::move(name)}}}});
}

Dim Dim::unknown() {
  static std::atomic<std::uint64_t> serial = 0;
  return *sum_of({Term{{Term::Symbol{"", ++serial}}}});
}

std::string Dim::name() const {
  if (is_static() || constant_ != 0 || terms_->size() != 1) return "";
  const Term& term = terms_->front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors[0].name : "";
}

std::optional<std::int64_t> Dim::lower_bound() const {
  const bool falls = terms_ && std::ranges::any_of(*terms_, [](const Term& term) { return term.coefficient < 0; });
  return falls ? std::nullopt : std::optional(constant_);
}

double Dim::largest_term(double size) const {
  auto largest = static_cast<double>(constant_);
  if (!terms_) return largest;
  for (const Term& term : *terms_) largest = std::max(largest, term.coefficient * std::pow(size, term.factors.size()));
  return largest;
}

Dim::Terms Dim::all_terms() const {
  Terms terms = terms_ ? *terms_ : Terms{};
  if (constant_ != 0) terms.push_back({{}, constant_});
  return terms;
}

std::optional<Dim> Dim::sum_of(Terms terms) {
  std::ranges::sort(terms, {}, &Term::factors);
  Dim sum;
  Terms merged;
  for (Term& term : terms) {
    if (term.factors.size() > kMostFactors) return std::nullopt;
    if (!term.factors.empty() && (merged.empty() || merged.back().factors != term.factors)) {
      merged.push_back(std::move(term));
      continue;
    }
    std::int64_t& total = term.factors.empty() ? sum.constant_ : merged.back().coefficient;
    if (__builtin_add_overflow(total, term.coefficient, &total)) return std::nullopt;
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  if (merged.size() > kMostTerms) return std::nullopt;
  if (!merged.empty()) sum.terms_ = std::make_shared<const Terms>(std::move(merged));
  return sum;
}

std::optional<Dim> Dim::bounded(std::optional<Dim> result, const Dim& other) const {
  if (result || lower_bound().value_or(-1) < 0 || other.lower_bound().value_or(-1) < 0) return result;
  return unknown();
}

std::optional<Dim> Dim::plus(const Dim& other) const {
  if (is_static() || other.is_static()) {
    Dim sum = is_static() ? other : *this;
    if (!__builtin_add_overflow(constant_, other.constant_, &sum.constant_)) return sum;
  }
  Terms terms = all_terms();
  std::ranges::move(other.all_terms(), std::back_inserter(terms));
  return bounded(sum_of(std::move(terms)), other);
}

std::optional<Dim> Dim::times(const Dim& other) const {
  if (*this == 1 || other == 1) return other == 1 ? *this : other;
  std::int64_t number = 0;
  if (is_static() && other.is_static() && !__builtin_mul_overflow(constant_, other.constant_, &number)) return number;
  Terms terms;
  for (const Term& a : all_terms()) {
    for (const Term& b : other.all_terms()) {
      Term& term = terms.emplace_back();
      std::ranges::merge(a.factors, b.factors, std::back_inserter(term.factors));
      if (__builtin_mul_overflow(a.coefficient, b.coefficient, &term.coefficient)) return bounded(std::nullopt, other);
    }
  }
  return bounded(sum_of(std::move(terms)), other);
}

std::optional<Dim> Dim::divided_by(const Dim& divisor) const {
  const Terms by = divisor.all_terms();
  if (by.size() != 1 || by[0].coefficient < 0)
    return *this == divisor && divisor != 0 ? std::optional<Dim>(1) : std::nullopt;
  Terms terms;
  for (const Term& term : all_terms()) {
    if (term.coefficient % by[0].coefficient != 0 || !std::ranges::includes(term.factors, by[0].factors)) {
      return std::nullopt;
    }
    terms.push_back({{}, term.coefficient / by[0].coefficient});
    std::ranges::set_difference(term.factors, by[0].factors, std::back_inserter(terms.back().factors));
  }
  return sum_of(std::move(terms));
}

Dim operator-(const Dim& a, const Dim& b) {
  const std::optional<Dim> negated = b.times(-1);
  return negated ? a + *negated : Dim::unknown();
}

bool Dim::operator==(const Dim& other) const {
  return constant_ == other.constant_ &&
         (terms_ == other.terms_ || (terms_ && other.terms_ && *terms_ == *other.terms_));
}

std::string to_text(const Dim& dim) {
  if (dim.is_static()) return to_text(dim.constant_);
  std::string text;
  for (const Dim::Term& term : dim.all_terms()) {
    std::vector<std::string> parts;
    if (term.coefficient != 1 || term.factors.empty()) parts.push_back(to_text(term.coefficient));
    for (const Dim::Term::Symbol& symbol : term.factors) parts.push_back(symbol.name.empty() ? "?" : symbol.name);
    text += cat(text.empty() || term.coefficient < 0 ? "" : "+", join(parts, "*"));
  }
  return text;
}

std::optional<std::vector<std::int64_t>> static_dims(const Shape& shape) {
  std::vector<std::int64_t> dims;
  for (const Dim& dim : shape) {
    if (!dim.is_static()) return std::nullopt;
    dims.push_back(*dim.value());
  }
  return dims;
}

Dim product(const Shape& shape) {
  Dim total = 1;
  for (const Dim& dim : shape) total = total * dim;
  return total;
}

}  // namespace onnxfit
