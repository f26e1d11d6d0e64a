#include "advice/quantization.h"

#include <algorithm>

#include "analysis/quantization.h"
#include "io/load.h"
#include "passes/rules.h"
#include "support/text.h"

namespace onnxfit {
namespace {

constexpr std::string_view kLostCode = "quantization-lost";

/// A layer as the advice below would quantize it.
constexpr std::string_view kSymmetricLayer = R"(<ir_version: 7, opset_import: ["" : 13]>
layer (float[1, 1, 2, 2] x) => (float[1, 1, 2, 2] y) <int8[1, 1, 1, 1] q = {3}, float scale = {0.5}, int8 zero = {0}> {
  levels = QuantizeLinear(x, scale, zero)
  image = DequantizeLinear(levels, scale, zero)
  weights = DequantizeLinear(q, scale, zero)
  y = Conv<kernel_shape = [1, 1]>(image, weights)
})";

bool keeps_symmetric_layers(const Job& job) {
  FitOptions options;
  options.opset = job.options.opset;
  const Fitted fitted = fit([] { return parse_model_text(kSymmetricLayer); }, job.target(), all_rules(), options);
  return fitted.obstacles.empty() && count_quantized_layers(*fitted.model.graph) > 0;
}

Step way_to_keep_quantization(const Job& job) {
  if (!keeps_symmetric_layers(job)) {
    return {"float-original", cat(job.target().name(),
                                  " takes no quantized layers from a file. Convert the float model "
                                  "that this one was made from, whose weights are not rounded.")};
  }
  return {
      "requantize",
      "To keep INT8, quantize the float model again: statically, in the QDQ format, to int8 with every zero point 0. "
      "With ONNX Runtime, give `quantize_static` `quant_format=QuantFormat.QDQ`, `activation_type=QuantType.QInt8`, "
      "`weight_type=QuantType.QInt8` and `extra_options={\"ActivationSymmetric\": True, \"WeightSymmetric\": True}`."};
}

}  // namespace

void note_lost_quantization(const Job& job, const Fitted& fitted, ModelReport& report) {
  const std::int64_t before = report.before->quantized_layers;
  const std::int64_t after = report.after ? report.after->quantized_layers : before;
  std::vector<Note>& warnings = report.warnings;
  if (after < before || job.options.dequantize)
    std::erase_if(warnings, [](const Note& note) { return note.code == kLostCode; });
  if (job.options.dequantize) return;
  if (after < before) {
    const bool still_rounds = fitted.rewrites.contains("product-in-float") && !job.options.exact;
    warnings.insert(
        warnings.begin(),
        {std::string(kLostCode),
         cat(after == 0 ? "No layer runs in integers any more."
                        : cat("Only ", after, " of ", before, " layers still run in integers."),
             still_rounds ? " The inputs of matrix products are still rounded, which `--dequantize` would leave out."
                          : "")});
  }
  const bool only_weights =
      after >= before && (fitted.rewrites.contains("matmul-nbits") || fitted.rewrites.contains("matmul-bnb4"));
  if (!only_weights && std::ranges::count(warnings, kLostCode, &Note::code) > 0)
    report.next_steps.push_back(way_to_keep_quantization(job));
}

}  // namespace onnxfit
