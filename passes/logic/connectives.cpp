// And, Or, Xor and Not, where one of them is missing.
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement connective(Builder& /*b*/, const Match& node) {
  const Val x = node.input(0);
  const Val y = node.input(1);
  if (node.op() == "Xor") return (x | y) & ~(x & y);
  return node.op() == "And" ? ~(~x | ~y) : ~(~x & ~y);
}

Replacement not_by_equal(Builder& b, const Match& node) { return b.equal(b.cast(node.input(0), DataType::Int32), 0); }

}  // namespace

extern const Rule kConnective = {
    .name = "connective",
    .ops = "And Or Xor",
    .summary = "Builds And, Or or Xor from the others.",
    .details = R"(
    Xor(x, y)  ->  (x Or y) And Not(x And y)
    And(x, y)  ->  Not(Not x Or Not y)
)",
    .rewrite = connective,
};

extern const Rule kNotByEqual = {
    .name = "not-by-equal",
    .ops = "Not",
    .summary = "Negates a bool by comparing it with zero, as old TensorRT needs where a size is computed.",
    .details = R"(
    Not(x)  ->  Equal(Cast<int32>(x), 0)
)",
    .rewrite = not_by_equal,
};

}  // namespace onnxfit
