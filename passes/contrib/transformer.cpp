// The parts of a transformer that ONNX Runtime's optimizer fuses.
#include "opset/schema.h"
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

constexpr float kSkipEpsilon = 1e-12F;

Replacement simplified_norm(Builder& b, const Match& node) {
  return b.op("RMSNormalization", node.inputs(),
              {{"axis", node.integer("axis", -1)}, {"epsilon", node.real("epsilon", 1e-5F)}});
}

Replacement early_layer_norm(Builder& b, const Match& node) {
  if (op_version(node.op(), node.opset()) > 0) return {};
  return b.ops("LayerNormalization", node.inputs(), node.node().attributes, node.output_count());
}

Replacement skip_norm(Builder& b, const Match& node) {
  const bool simplified = node.op() == "com.microsoft::SkipSimplifiedLayerNormalization";
  const Val bias = node.input(simplified ? 3 : 4);
  Val sum = node.input(0) + node.input(1);
  if (bias) sum = sum + bias;
  const Attributes attributes = {{"epsilon", node.real("epsilon", kSkipEpsilon)}};
  const Val normal = simplified ? b.op("RMSNormalization", {sum, node.input(2)}, attributes)
                                : b.op("LayerNormalization", {sum, node.input(2), node.input(3)}, attributes);
  return {normal, {}, {}, sum};
}

Replacement embed_norm(Builder& b, const Match& node) {
  const Val ids = node.input(0);
  const Val mask = node.input(7);
  const Val positions = node.input(8) ? node.input(8) : b.iota(b.dim(ids, 1));
  Val sum = b.gather(node.input(2), ids, 0) + b.gather(node.input(3), positions, 0);
  if (node.input(1) && node.input(4)) sum = sum + b.gather(node.input(4), node.input(1), 0);
  const Val normal = b.op("LayerNormalization", {sum, node.input(5), node.input(6)},
                          {{"epsilon", node.real("epsilon", kSkipEpsilon)}});
  const Val lengths = mask ? b.reduce("ReduceSum", b.cast(b.equal(mask, 1), DataType::Int32), {1}, false)
                           : b.expand(b.scalar(0, DataType::Int32), {b.dim(ids, 0)});
  return {normal, lengths, sum};
}

}  // namespace

extern const Rule kSimplifiedNorm = {
    .name = "simplified-norm",
    .ops = "SimplifiedLayerNormalization",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 2,
    .attributes = "axis epsilon stash_type",
    .summary = "Gives ONNX Runtime's SimplifiedLayerNormalization its standard name.",
    .details = R"(
    SimplifiedLayerNormalization(x, scale)  ->  RMSNormalization(x, scale)
)",
    .rewrite = simplified_norm,
};

extern const Rule kEarlyLayerNorm = {
    .name = "early-layer-norm",
    .ops = "LayerNormalization",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 3,
    .attributes = "axis epsilon stash_type",
    .summary = "Takes the LayerNormalization that ONNX Runtime's optimizer writes below opset 17 for the standard one.",
    .details = R"(
    LayerNormalization(x, scale, bias) at opset 11  ->  LayerNormalization(x, scale, bias) at opset 17
)",
    .rewrite = early_layer_norm,
};

extern const Rule kSkipNorm = {
    .name = "skip-norm",
    .ops = "com.microsoft::SkipLayerNormalization com.microsoft::SkipSimplifiedLayerNormalization",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 5,
    .attributes = "epsilon",
    .summary = "Takes ONNX Runtime's SkipLayerNormalization apart.",
    .details = R"(
    SkipLayerNormalization(x, skip, gamma, beta, bias)  ->  LayerNormalization(x + skip + bias, gamma, beta)
)",
    .rewrite = skip_norm,
};

extern const Rule kEmbedNorm = {
    .name = "embed-norm",
    .ops = "com.microsoft::EmbedLayerNormalization",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 9,
    .attributes = "epsilon mask_index_type",
    .summary = "Takes ONNX Runtime's EmbedLayerNormalization apart.",
    .details = R"(
    EmbedLayerNormalization(ids, ...)  ->  LayerNormalization(words[ids] + positions[0, 1, ...] + segments[segment_ids])

Its second output counts the ones in each row of the mask.
)",
    .rewrite = embed_norm,
};

}  // namespace onnxfit
