// Min, Max and Clip, each from the others or from Where.
#include <algorithm>
#include <cmath>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

/// Whether it is a constant without NaN.
bool is_free_of_nan(Val x) {
  return x.is_constant() && std::ranges::none_of(x.tensor().reals(), [](double value) { return std::isnan(value); });
}

Replacement extreme_where(Builder& b, const Match& node) {
  if (node.inputs().size() != 2) return {};
  const int varying = is_free_of_nan(node.input(0)) ? 1 : 0;
  const Val x = node.input(varying);
  const Val y = node.input(1 - varying);
  // Where nothing wins the comparison, x is taken. So it is only a NaN in y that needs looking for.
  Val y_wins = node.op() == "Max" ? y > x : y < x;
  if (is_float(y.type()) && !is_free_of_nan(y)) y_wins = y_wins | b.op("IsNaN", {y});
  return b.where(y_wins, y, x);
}

Replacement extreme_clip(Builder& b, const Match& node) {
  if (node.inputs().size() != 2) return {};
  const int side = is_free_of_nan(node.input(0)) ? 0 : 1;
  const Val bound = node.input(side);
  const Val x = node.input(1 - side);
  if (!is_free_of_nan(bound) || bound.tensor().size() != 1 || !is_float(x.type()) || bound.rank() > x.rank()) return {};
  const Val limit = b.reshape(bound, {});
  const Val infinity = b.scalar(INFINITY, x.type());
  return b.op("Clip", node.op() == "Max" ? Vals{x, limit, infinity} : Vals{x, -infinity, limit});
}

Replacement clip(Builder& b, const Match& node) {
  Val x = node.input(0);
  if (node.input(1) && !node.input(1).is(-INFINITY)) x = b.max(x, node.input(1));
  if (node.input(2) && !node.input(2).is(INFINITY)) x = b.min(x, node.input(2));
  return x;
}

}  // namespace

extern const Rule kExtremeWhere = {
    .name = "extreme-where",
    .ops = "Max Min",
    .summary = "Picks the larger or the smaller with Where. NaN wins.",
    .details = R"(
    Max(x, y)  ->  Where(y > x Or IsNaN(y), y, x)
)",
    .rewrite = extreme_where,
};

extern const Rule kExtremeClip = {
    .name = "extreme-clip",
    .ops = "Max Min",
    .summary = "Writes Min or Max with a constant as Clip.",
    .details = R"(
    Max(x, 0.5)  ->  Clip(x, 0.5, inf)
)",
    .rewrite = extreme_clip,
};

extern const Rule kClip = {
    .name = "clip",
    .ops = "Clip",
    .summary = "Applies the bounds with Max and Min, which take them at run time and in any type.",
    .details = R"(
    Clip(x, low, high)  ->  Min(Max(x, low), high)
)",
    .rewrite = clip,
};

}  // namespace onnxfit
