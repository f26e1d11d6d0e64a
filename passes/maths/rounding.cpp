// Rounding to whole numbers, and remainders.
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement ceiling(Builder& b, const Match& node) { return -b.floor(-node.input(0)); }

Replacement round_to_even(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Val below = b.floor(x);
  const Val fraction = x - below;
  const Val is_odd = b.floor(below * 0.5) * 2 < below;
  const Val up = (fraction > 0.5) | (is_odd & ~(fraction < 0.5));
  return below + b.cast(up, x.type());
}

Replacement integer_mod(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Val y = node.input(1);
  if (!is_integer(x.type())) return {};
  const Val rest = x - x / y * y;  // It has the sign of x.
  const bool y_positive = y.range().min >= 0;
  if (node.integer("fmod") != 0 || (y_positive && x.range().min >= 0)) return rest;
  const Val signs_differ = y_positive ? rest < 0 : ((rest < 0) & (y > 0)) | ((rest > 0) & (y < 0));
  return rest + y * b.cast(signs_differ, x.type());
}

Replacement float_mod(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (!is_float(x.type())) return {};
  if (node.integer("fmod") == 0) decline("the standard defines Mod of floats only with fmod=1");
  b.assume(
      "mod-quotient",
      "each float Mod has a finite divisor, and a quotient that is below 1000 and does not round up to a whole number");
  const Val dividend = b.abs(x);
  const Val divisor = b.abs(node.input(1));
  return b.op("Sign", {x}) * (dividend - b.floor(dividend / divisor) * divisor);
}

}  // namespace

extern const Rule kCeil = {
    .name = "ceil",
    .ops = "Ceil",
    .summary = "Rounds up by rounding the negation down.",
    .details = R"(
    Ceil(x)  ->  -Floor(-x)
)",
    .rewrite = ceiling,
};

extern const Rule kRound = {
    .name = "round",
    .ops = "Round",
    .summary = "Rounds down, and adds 1 past the half or for an odd tie.",
    .details = R"(
    Round(x)  ->  Floor(x) + (fraction > 0.5 Or (fraction >= 0.5 And Floor(x) is odd))

A result of -0 may come out as 0.
)",
    .rewrite = round_to_even,
};

extern const Rule kModInteger = {
    .name = "mod-integer",
    .ops = "Mod",
    .summary = "Takes the remainder of an integer division.",
    .details = R"(
    Mod<fmod=1>(x, y)  ->  x - x / y * y

With `fmod=0`, y is added where the signs differ.
)",
    .rewrite = integer_mod,
};

extern const Rule kModFloat = {
    .name = "mod-float",
    .ops = "Mod",
    .fidelity = Fidelity::Conditional,
    .in_float32 = true,
    .summary = "Takes the remainder of floats through Floor, which is close for modest quotients.",
    .details = R"(
    Mod<fmod=1>(x, y)  ->  Sign(x) * (|x| - Floor(|x| / |y|) * |y|)

The error is a rounding of x, where Mod has none. If the quotient rounds up to a whole number, as that of 6 and 0.1 does,
the result is about 0 instead of about y.
)",
    .rewrite = float_mod,
};

}  // namespace onnxfit
