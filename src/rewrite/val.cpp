#include "rewrite/val.h"

#include <cmath>

#include "analysis/selection.h"
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

std::string called(const Value& value) {
  return value.name.empty() ? "an intermediate value" : cat("'", value.name, "'");
}

struct Pair {
  Val a, b;
};

Pair resolve(const Operand& a, const Operand& b) {
  const Val typed = a.val() ? a.val() : b.val();
  const DataType type = typed.type();
  return {a.as(typed.builder(), type), b.as(typed.builder(), type)};
}

/// Whether `operand` is `number`, and broadcasting with it would leave the shape of `other` as it is.
bool is_just(Val operand, double number, Val other) {
  return operand.is(number) && operand.rank() <= other.facts().rank().value_or(0);
}

Val emit(Op op, const Pair& operands) { return operands.a.builder().op(op, {operands.a, operands.b}); }

/// And or Or, where `neutral` is the operand that leaves the other as it is.
Val logic(Op op, Val a, Val b, double neutral) {
  if (is_just(a, neutral, b)) return b;
  return is_just(b, neutral, a) ? a : emit(op, {a, b});
}

}  // namespace

void decline(std::string reason) { throw Declined{std::move(reason)}; }

const Facts& Val::facts() const {
  if (!value_) decline("an input is missing");
  return value_->facts;
}

DataType Val::type() const {
  if (facts().type == DataType::Undefined) decline(cat("the element type of ", called(*value_), " is not known"));
  return facts().type;
}

const Shape& Val::shape() const {
  if (!facts().shape) decline(cat("the rank of ", called(*value_), " is not known"));
  return *facts().shape;
}

int Val::axis(std::int64_t axis) const {
  if (axis < -rank() || axis >= rank()) decline(cat(called(*value_), " has no axis ", axis));
  return static_cast<int>(axis < 0 ? axis + rank() : axis);
}

std::int64_t Val::size(std::int64_t axis) const {
  if (!dim(axis).is_static()) decline(cat("axis ", this->axis(axis), " of ", called(*value_), " has no static size"));
  return *dim(axis).value();
}

bool Val::is(double number) const {
  if (!is_constant() || tensor().size() != 1 || !is_plain(type())) return false;
  return tensor().real(0) == number && std::signbit(tensor().real(0)) == std::signbit(number);
}

const Tensor& Val::tensor(std::string_view what) const {
  if (!facts().constant) decline(cat("it needs a constant for ", what));
  return *facts().constant;
}

double Val::number(std::string_view what) const {
  if (tensor(what).size() != 1 || !is_plain(type())) decline(cat("it needs a single number for ", what));
  return tensor().real(0);
}

Ints Val::long_axes() const {
  Ints axes = axes_from(0, rank());
  std::erase_if(axes, [&](std::int64_t axis) { return dim(axis) == 1; });
  return axes;
}

Ints Val::unit_axes() const {
  Ints axes = axes_from(0, rank());
  std::erase_if(axes, [&](std::int64_t axis) { return dim(axis) != 1; });
  return axes;
}

Node* Val::produced_by(const OpSet& ops) const { return onnxfit::produced_by(value_, ops); }

Val Operand::as(Builder& builder, DataType type) const {
  if (val_) return val_;
  if (!is_plain(type)) decline(cat("it cannot compute with ", type));
  return builder.constant(is_real_ ? Tensor::of_reals(type, {}, {real_}) : Tensor::of_ints(type, {}, {integer_}));
}

Val binary(Op op, const Operand& a, const Operand& b) { return emit(op, resolve(a, b)); }

Val operator+(const Operand& a, const Operand& b) {
  const auto [x, y] = resolve(a, b);
  if (is_integer(x.type())) {  // For floats, -0 + 0 is not -0.
    if (is_just(x, 0, y)) return y;
    if (is_just(y, 0, x)) return x;
  }
  return emit("Add", {x, y});
}

Val operator-(const Operand& a, const Operand& b) {
  const auto [x, y] = resolve(a, b);
  return is_just(y, 0, x) ? x : emit("Sub", {x, y});
}

Val operator*(const Operand& a, const Operand& b) {
  const auto [x, y] = resolve(a, b);
  if (is_just(x, 1, y)) return y;
  return is_just(y, 1, x) ? x : emit("Mul", {x, y});
}

Val operator/(const Operand& a, const Operand& b) {
  const auto [x, y] = resolve(a, b);
  return is_just(y, 1, x) ? x : emit("Div", {x, y});
}

Val operator-(Val x) { return x.builder().op("Neg", {x}); }
Val operator&(Val a, Val b) { return logic("And", a, b, 1); }
Val operator|(Val a, Val b) { return logic("Or", a, b, 0); }

Val operator~(Val mask) {
  const Node* negation = mask.produced_by("Not");
  return negation ? mask.builder().val(negation->input(0)) : mask.builder().op("Not", {mask});
}

}  // namespace onnxfit
