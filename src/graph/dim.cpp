#include "graph/dim.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <compare>
#include <map>
#include <mutex>

#include "graph/key.h"
#include "support/hash_table.h"
#include "support/text.h"

namespace onnxfit {
namespace {

// Without bounds, a chain of products of sums would grow exponentially.
constexpr std::size_t kMostTerms = 16;
constexpr std::size_t kMostFactors = 8;

bool is_unknown(std::uintptr_t symbol) { return symbol % 2 == 1; }

}  // namespace

struct Dim::Symbol {
  std::string name;
  std::string owner;
  std::optional<Formula> formula;
  Shape operands;

  bool operator==(const Symbol&) const = default;
  template <typename State>
  friend State AbslHashValue(State state, const Symbol& symbol) {  // NOLINT(readability-identifier-naming)
    for (const Dim& operand : symbol.operands) state = State::combine(std::move(state), Symbol::words(operand));
    return State::combine(std::move(state), symbol.name, symbol.owner, symbol.formula);
  }
  static std::pair<std::int64_t, std::uintptr_t> words(const Dim& dim) { return {dim.constant_, dim.terms_}; }
  /// Null for a symbol of `unknown`.
  static const Symbol* of(std::uintptr_t factor) {
    return is_unknown(factor) ? nullptr : std::bit_cast<const Symbol*>(factor);
  }
};

struct Dim::Term {
  std::vector<std::uintptr_t> factors;  // Sorted. Each is the address of a Symbol or, if odd, a symbol of `unknown`.
  std::int64_t coefficient = 1;

  bool operator==(const Term&) const = default;
  template <typename State>
  friend State AbslHashValue(State state, const Term& term) {  // NOLINT(readability-identifier-naming)
    return State::combine(std::move(state), term.factors, term.coefficient);
  }
};

struct Dim::Pool {
  template <typename Item>
  static std::uintptr_t intern(Item item) {
    static std::mutex mutex;
    static auto& items = *new HashSet<Item>;  // Never destroyed, since that would only delay the exit.
    const std::scoped_lock lock(mutex);
    return std::bit_cast<std::uintptr_t>(&*items.insert(std::move(item)).first);
  }
};

Dim Dim::named(std::string_view name, std::string_view owner) {
  if (name.empty()) return unknown();
  return *sum_of({Term{{Pool::intern(Symbol{std::string(name), std::string(owner)})}}});
}

Dim Dim::derived(Formula formula, Shape operands) {
  if (formula != Formula::Quotient) std::ranges::sort(operands, {}, Symbol::words);  // The others commute.
  return *sum_of({Term{{Pool::intern(Symbol{.formula = formula, .operands = std::move(operands)})}}});
}

Dim Dim::unknown() {
  static std::atomic<std::uintptr_t> serial = 1;
  Dim dim;
  dim.terms_ = serial += 2;
  return dim;
}

const Dim::Terms* Dim::interned_terms() const {
  return is_unknown(terms_) ? nullptr : std::bit_cast<const Terms*>(terms_);
}

const Dim::Symbol* Dim::symbol() const {
  const Terms* terms = interned_terms();
  if (!terms || constant_ != 0 || terms->size() != 1) return nullptr;
  const Term& term = terms->front();
  return term.coefficient == 1 && term.factors.size() == 1 ? Symbol::of(term.factors[0]) : nullptr;
}

std::string Dim::name() const { return symbol() ? symbol()->name : ""; }

Shape Dim::operands(Formula formula) const {
  return symbol() && symbol()->formula == formula ? symbol()->operands : Shape{};
}

std::optional<std::int64_t> Dim::lower_bound() const {
  const Terms* terms = interned_terms();
  const bool falls = terms && std::ranges::any_of(*terms, [](const Term& term) { return term.coefficient < 0; });
  return falls ? std::nullopt : std::optional(constant_);
}

double Dim::largest_term(double size) const {
  auto largest = static_cast<double>(constant_);
  if (!interned_terms()) return is_static() ? largest : std::max(largest, size);
  for (const Term& term : *interned_terms())
    largest = std::max(largest, term.coefficient * std::pow(size, term.factors.size()));
  return largest;
}

void Dim::describe(Key& key) const {
  key.add_number(constant_);
  const Terms* terms = interned_terms();
  key.add_number(terms ? std::ssize(*terms) + 1 : terms_ != 0);
  if (is_unknown(terms_)) key.add_identity(terms_);
  if (!terms) return;
  for (const Term& term : *terms) {
    key.add_number(term.coefficient);
    key.add_number(std::ssize(term.factors));
    for (const std::uintptr_t factor : term.factors) {
      key.add_number(is_unknown(factor) ? 0 : static_cast<std::int64_t>(factor));
      if (is_unknown(factor)) key.add_identity(factor);
    }
  }
}

Dim::Terms Dim::all_terms() const {
  Terms terms = interned_terms() ? *interned_terms() : Terms{};
  if (is_unknown(terms_)) terms.push_back({{terms_}});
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
  if (merged.empty()) return sum;
  const Term& first = merged.front();
  const bool lone = merged.size() == 1 && first.coefficient == 1 && first.factors.size() == 1;
  sum.terms_ = lone && is_unknown(first.factors[0]) ? first.factors[0] : Pool::intern(std::move(merged));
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

std::string to_text(const Dim& dim) {
  if (dim.is_static()) return to_text(dim.constant_);
  // Sorted by name, since the order of the addresses differs from run to run.
  std::multimap<std::vector<std::string>, std::int64_t> terms;
  for (const Dim::Term& term : dim.all_terms()) {
    std::vector<std::string> names;
    for (const std::uintptr_t factor : term.factors) {
      const Dim::Symbol* symbol = Dim::Symbol::of(factor);
      names.push_back(symbol && !symbol->name.empty() ? symbol->name : "?");
    }
    std::ranges::sort(names);
    if (!names.empty()) terms.emplace(std::move(names), term.coefficient);
  }
  std::string text;
  const auto plus = [&](std::int64_t number) { return text.empty() || number < 0 ? "" : "+"; };
  for (const auto& [names, factor] : terms)
    text += cat(plus(factor), factor == 1 ? "" : cat(factor, "*"), join(names, "*"));
  return dim.constant_ == 0 ? text : cat(text, plus(dim.constant_), dim.constant_);
}

bool is_placeholder(std::string_view name) {
  constexpr std::string_view kWords[] = {"none",      "null", "nil", "unk",     "unknown",
                                         "undefined", "any",  "dyn", "dynamic", "na"};
  std::string word;
  for (const unsigned char letter : name) {
    if (letter >= 0x80 || std::isalnum(letter)) word += static_cast<char>(std::tolower(letter));
  }
  return !name.empty() && (word.empty() || name == "-1" || name == "0" || std::ranges::count(kWords, word) > 0);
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
