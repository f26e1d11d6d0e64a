#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement where_bool(Builder& /*b*/, const Match& node) {
  const Val condition = node.input(0);
  const Val yes = node.input(1);
  const Val no = node.input(2);
  if (yes.type() != DataType::Bool) return {};
  const auto is_scalar = [](Val x, double value) { return x.is(value) && x.rank() == 0; };
  if (is_scalar(yes, 1)) return condition | no;
  if (is_scalar(yes, 0)) return ~condition & no;
  if (is_scalar(no, 1)) return ~condition | yes;
  if (is_scalar(no, 0)) return condition & yes;
  return (condition & yes) | (~condition & no);
}

}  // namespace

extern const Rule kWhereBool = {
    .name = "where-bool",
    .ops = "Where",
    .summary = "Chooses between bools with And, Or and Not.",
    .details = R"(
    Where(c, x, y)  ->  (c And x) Or (Not c And y)
)",
    .rewrite = where_bool,
};

}  // namespace onnxfit
