#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement dynamic_quantize(Builder& b, const Match& node) {
  constexpr int kHighestLevel = 255;
  const Val x = node.input(0);
  const Val low = b.min(b.op("ReduceMin", {x}, {{"keepdims", 0}}), 0);
  const Val high = b.max(b.op("ReduceMax", {x}, {{"keepdims", 0}}), 0);
  const Val step = (high - low) / kHighestLevel;
  const Val scale = step + b.cast(b.equal(step, 0), x.type());
  const Val level = b.op("Clip", {0 - low / scale, b.scalar(0, x.type()), b.scalar(kHighestLevel, x.type())});
  const Val zero_point = b.cast(b.op("Round", {level}), DataType::UInt8);
  return {b.op("QuantizeLinear", {x, scale, zero_point}), scale, zero_point};
}

}  // namespace

extern const Rule kDynamicQuantize = {
    .name = "dynamic-quantize",
    .ops = "DynamicQuantizeLinear",
    .fidelity = Fidelity::Rounding,
    .summary = "Works out the scale and the zero point, and quantizes with those.",
    .details = R"(
    low = Min(ReduceMin(x), 0);  scale = (Max(ReduceMax(x), 0) - low) / 255
    DynamicQuantizeLinear(x)  ->  QuantizeLinear(x, scale, Round(-low / scale))

The scale of a tensor that is all zeros is 1.
)",
    .rewrite = dynamic_quantize,
};

}  // namespace onnxfit
