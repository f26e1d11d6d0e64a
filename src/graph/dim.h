#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace onnxfit {

class Dim;
class Key;
using Shape = std::vector<Dim>;

/// The ways to derive a size that no polynomial expresses.
enum class Formula { Smaller, Larger, Quotient, Broadcast };

/// A size: a polynomial with integer coefficients over symbols, each of which stands for an unknown size (0 or more).
/// `==` means "equal whatever the symbols are"; dims that are not `==` may still be equal at run time.
/// Polynomials are interned for the life of the process, so a Dim is two words and compares in constant time.
class Dim {
 public:
  Dim(std::int64_t value = 0) : constant_(value) {}
  /// A symbol that equals every other of this name and owner.
  static Dim named(std::string_view name, std::string_view owner = "");
  /// A symbol that equals every other which is derived by this formula from these operands.
  static Dim derived(Formula formula, Shape operands);
  /// A new symbol, equal only to its copies.
  static Dim unknown();

  bool is_static() const { return terms_ == 0; }
  /// The number, if it is static.
  std::optional<std::int64_t> value() const { return is_static() ? std::optional(constant_) : std::nullopt; }
  /// The name, if it is just a named symbol, and otherwise "".
  std::string name() const;
  /// What it is derived from, if it is just a symbol that is derived by this formula. Otherwise nothing.
  Shape operands(Formula formula) const;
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

  bool operator==(const Dim&) const = default;
  std::size_t hash() const { return static_cast<std::size_t>(constant_) + (terms_ << 8); }
  /// Symbols without a name go into the key by the order of their appearance.
  void describe(Key& key) const;
  /// "3", "batch", "2*batch+1"; a symbol without a name is "?".
  friend std::string to_text(const Dim& dim);

 private:
  struct Symbol;
  struct Term;
  struct Pool;
  using Terms = std::vector<Term>;

  static Dim or_unknown(std::optional<Dim> dim) { return dim ? *dim : unknown(); }
  static std::optional<Dim> sum_of(Terms terms);
  Terms all_terms() const;
  const Terms* interned_terms() const;
  const Symbol* symbol() const;
  std::optional<Dim> bounded(std::optional<Dim> result, const Dim& other) const;

  std::int64_t constant_ = 0;
  std::uintptr_t terms_ = 0;  // The address of the interned terms; or, if odd, one symbol of `unknown`.
};

/// Whether exporters use this name for any size that they do not know, as they do "?" and "None".
bool is_placeholder(std::string_view name);

/// The sizes as numbers, if all are static.
std::optional<std::vector<std::int64_t>> static_dims(const Shape& shape);
Dim product(const Shape& shape);

}  // namespace onnxfit
