#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace onnxfit {

/// A size: a polynomial with integer coefficients over symbols, each of which stands for an unknown size (0 or more).
/// `==` means "equal whatever the symbols are"; dims that are not `==` may still be equal at run time.
class Dim {
 public:
  Dim(std::int64_t value = 0) : constant_(value) {}
  /// A symbol that equals every other of this name.
  static Dim named(std::string name);
  /// A new symbol, equal only to its copies.
  static Dim unknown();

  bool is_static() const { return terms_ == nullptr; }
  /// The number, if it is static.
  std::optional<std::int64_t> value() const { return is_static() ? std::optional(constant_) : std::nullopt; }
  /// The name, if it is just a named symbol, and otherwise "".
  std::string name() const;
  /// The least that it can be. None if it has no lower bound.
  std::optional<std::int64_t> lower_bound() const;
  /// Its largest term if every symbol is `size`: an order of magnitude.
  double largest_term(double size) const;

  /// A result that overflows or grows too long is a new symbol if it cannot be negative, and otherwise none.
  std::optional<Dim> plus(const Dim& other) const;
  std::optional<Dim> times(const Dim& other) const;
  /// The quotient, if `divisor` is a single term that divides every term. It holds where the divisor is not 0.
  std::optional<Dim> divided_by(const Dim& divisor) const;

  /// For sizes of real tensors, where the result is known to be a size too.
  friend Dim operator+(const Dim& a, const Dim& b) { return or_unknown(a.plus(b)); }
  friend Dim operator*(const Dim& a, const Dim& b) { return or_unknown(a.times(b)); }
  friend Dim operator-(const Dim& a, const Dim& b);

  bool operator==(const Dim& other) const;
  /// "3", "batch", "2*batch+1"; a symbol without a name is "?".
  friend std::string to_text(const Dim& dim);

 private:
  struct Term;
  using Terms = std::vector<Term>;

  static Dim or_unknown(std::optional<Dim> dim) { return dim ? std::move(*dim) : unknown(); }
  static std::optional<Dim> sum_of(Terms terms);
  Terms all_terms() const;
  std::optional<Dim> bounded(std::optional<Dim> result, const Dim& other) const;

  std::int64_t constant_ = 0;
  std::shared_ptr<const Terms> terms_;
};

using Shape = std::vector<Dim>;

/// The sizes as numbers, if all are static.
std::optional<std::vector<std::int64_t>> static_dims(const Shape& shape);
Dim product(const Shape& shape);

}  // namespace onnxfit
