#include <cmath>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

/// The float nearest to `bound` on one side of it.
double round_towards(double bound, float direction) {
  const auto nearest = static_cast<float>(bound);
  const bool overshoots = direction > 0 ? nearest < bound : nearest > bound;
  return overshoots ? std::nextafter(nearest, direction) : nearest;
}

Replacement compare_uncast(Builder& b, const Match& node) {
  const int side = node.input(0).is_constant() ? 1 : 0;
  const Node* cast = node.input(side).produced_by("Cast");
  const Val bound = node.input(1 - side);
  if (!cast || !bound.is_constant() || bound.type() != DataType::Double) return {};
  const Val x = b.val(cast->input(0));
  if (x.facts().type != DataType::Float) return {};
  b.covers(*cast);

  // No float lies between the bound and the rounded one: x > bound means x > the float below, and so on.
  const bool below = (node.op() == "Greater" || node.op() == "LessOrEqual") == (side == 0);
  std::vector<double> bounds = bound.tensor().reals();
  for (double& each : bounds) {
    const double rounded = round_towards(each, below ? -INFINITY : INFINITY);
    each = node.op() == "Equal" && rounded != each ? NAN : rounded;
  }
  const Val rounded = b.constant(Tensor::of_reals(DataType::Float, bound.tensor().dims(), bounds));
  return b.again(node, side == 0 ? Vals{x, rounded} : Vals{rounded, x});
}

}  // namespace

extern const Rule kCompareUncast = {
    .name = "compare-uncast",
    .ops = "Greater GreaterOrEqual Less LessOrEqual Equal",
    .stage = Stage::Idiom,
    .summary = "Compares a float with a constant as a float, where the exporter went through double.",
    .details = R"(
    Greater(Cast<double>(x), 0.1)  ->  Greater(x, 0.099999994)

The constant is rounded in the direction that keeps every answer. PyTorch 1.7 writes this for `x > 0.1`.
)",
    .rewrite = compare_uncast,
};

}  // namespace onnxfit
