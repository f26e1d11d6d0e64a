#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace onnxfit {

class Builder;

/// Thrown by `decline`, and caught by the driver.
struct Declined {
  std::string reason;
};

/// Gives up on the current rule. The reason goes into the report, after "because": "its axes are not constant".
[[noreturn]] void decline(std::string reason);
/// Gives up without a word in the report, as returning `{}` does: the rule is not meant for this node.
[[noreturn]] inline void does_not_apply() { throw Declined{}; }

/// A tensor, as a rule handles it. Asking for a fact that is not known declines the rule, with that as the reason.
class Val {
 public:
  /// An omitted input.
  Val() = default;
  Val(Builder& builder, Value* value) : builder_(&builder), value_(value) {}

  explicit operator bool() const { return value_ != nullptr; }
  Value* value() const { return value_; }
  Builder& builder() const { return *builder_; }

  const Facts& facts() const;
  DataType type() const;
  const Shape& shape() const;
  int rank() const { return static_cast<int>(shape().size()); }
  Range range() const { return facts().range; }
  /// An axis that may count from the end, counted from the start.
  int axis(std::int64_t axis) const;
  const Dim& dim(std::int64_t axis) const { return shape()[this->axis(axis)]; }
  /// A size that must be static.
  std::int64_t size(std::int64_t axis) const;

  bool is_constant() const { return value_ != nullptr && value_->facts.constant != nullptr; }
  /// Whether it is a constant of one element, and that is `number`. -0 is not 0.
  bool is(double number) const;
  /// These must be constant. `what` names the tensor in the reason.
  const Tensor& tensor(std::string_view what = "an input") const;
  Ints ints(std::string_view what = "an input") const { return tensor(what).integers(); }
  double number(std::string_view what = "an input") const;

  /// The node that computes it, if that is one of these ops.
  Node* produced_by(const OpSet& ops) const;
  /// The first input of that node, or else this value itself.
  Val behind(const OpSet& ops) const {
    const Node* node = produced_by(ops);
    return node ? Val(*builder_, node->input(0)) : *this;
  }
  /// The axes whose size may be other than 1, and the others.
  Ints long_axes() const;
  Ints unit_axes() const;

 private:
  Builder* builder_ = nullptr;
  Value* value_ = nullptr;
};

using Vals = std::vector<Val>;

/// A tensor, or a number that takes the element type of the operand beside it.
class Operand {
 public:
  Operand(Val val) : val_(val) {}
  Operand(std::integral auto number) : integer_(static_cast<std::int64_t>(number)) {}
  Operand(std::floating_point auto number) : real_(number), is_real_(true) {}

  /// Empty if it is a number.
  Val val() const { return val_; }
  /// The tensor as it is, or the number as a scalar of this type.
  Val as(Builder& builder, DataType type) const;

 private:
  Val val_;
  std::int64_t integer_ = 0;
  double real_ = 0;
  bool is_real_ = false;
};

/// An op that takes two operands of one type, and broadcasts them.
Val binary(Op op, const Operand& a, const Operand& b);

// These emit nothing where an operand changes nothing (`x * 1`, `index + 0`). Integer division truncates.
Val operator+(const Operand& a, const Operand& b);
Val operator-(const Operand& a, const Operand& b);
Val operator*(const Operand& a, const Operand& b);
Val operator/(const Operand& a, const Operand& b);
Val operator-(Val x);
inline Val operator<(const Operand& a, const Operand& b) { return binary("Less", a, b); }
inline Val operator>(const Operand& a, const Operand& b) { return binary("Greater", a, b); }
inline Val operator<=(const Operand& a, const Operand& b) { return binary("LessOrEqual", a, b); }
inline Val operator>=(const Operand& a, const Operand& b) { return binary("GreaterOrEqual", a, b); }
// And, Or and Not, as in NumPy.
Val operator&(Val a, Val b);
Val operator|(Val a, Val b);
Val operator~(Val mask);

/// What a rule returns: a value for each output of the node. `{}` means that the rule is not meant for this node, and
/// unlike `decline` leaves no word in the report. An output that nothing reads needs no value.
struct Replacement {
  Replacement() = default;
  Replacement(Val value) : values{value} {}
  Replacement(Vals values) : values(std::move(values)) {}
  Replacement(std::initializer_list<Val> values) : values(values) {}

  Vals values;
};

}  // namespace onnxfit
