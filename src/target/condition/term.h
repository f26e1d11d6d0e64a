// What a limit's condition computes with. Besides being true or false, a condition can be unknown, and says why.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace onnxfit {

/// A fact that is not known.
struct Doubt {
  const char* fact = nullptr;  ///< "the rank". Null if nothing is in doubt.
  const Value* of = nullptr;   ///< Only to be compared: a tensor attribute's value is gone with its term.
  bool dynamic_size = false;

  explicit operator bool() const { return fact != nullptr; }
};

struct Term {
  /// True and false are the numbers 1 and 0. A number in doubt has bounds; of an Unknown not even the kind is known.
  enum class Kind { None, Unknown, Number, Text, List, Value, Graph };

  static Term unknown(Doubt doubt) { return {.kind = Kind::Unknown, .doubt = doubt}; }
  static Term number(double value) { return {.kind = Kind::Number, .bounds = {value, value}}; }
  static Term flag(bool value) { return number(value ? 1 : 0); }
  static Term between(Range bounds, Doubt doubt);
  static Term of_text(std::string text) { return {.kind = Kind::Text, .text = std::move(text)}; }
  static Term of_list(std::vector<Term> items);
  /// None for null.
  static Term of_value(const Value* value) { return {.kind = value ? Kind::Value : Kind::None, .value = value}; }

  bool is(Kind other) const { return kind == other; }
  bool is_exact_number() const { return kind == Kind::Number && !doubt; }
  /// None if it could be either.
  std::optional<bool> truth() const;
  /// Of a list; none of anything else.
  const std::vector<Term>& items() const;

  Kind kind = Kind::None;
  Range bounds;
  Doubt doubt;
  std::optional<Dim> size;  ///< The dynamic size that this number is, by which it can equal another.
  std::string text;
  std::shared_ptr<const std::vector<Term>> list;
  const Value* value = nullptr;
  const Graph* graph = nullptr;
  std::shared_ptr<const Value> attribute_value;  ///< Owns `value` if that stands for a tensor attribute.
};

/// Three-valued logic. Each gives 1, 0 or an Unknown.
Term negated(const Term& term);
Term both(const Term& a, const Term& b);
Term either(const Term& a, const Term& b);
Term equal(const Term& a, const Term& b);
Term less(const Term& a, const Term& b);
Term less_or_equal(const Term& a, const Term& b);
Term contains(const Term& whole, const Term& part);

/// Text as the list of its letters, and anything else as it is.
Term letters_if_text(Term term);

/// The result of an operation on terms of the wrong kind. It blocks, so that a faulty limit does not pass unnoticed.
Term ill_typed();

}  // namespace onnxfit
