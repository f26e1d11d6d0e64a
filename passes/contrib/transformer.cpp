// The parts of a transformer that ONNX Runtime's optimizer fuses.
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

constexpr float kSkipEpsilon = 1e-12F;

Replacement simplified_norm(Builder& b, const Match& node) {
  return b.op("RMSNormalization", node.inputs(),
              {{"axis", node.integer("axis", -1)}, {"epsilon", node.real("epsilon", 1e-5F)}});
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

/// Which keys each query may see, shaped to broadcast against [batch, head, query, key].
Val visible_keys(Builder& b, Val mask, Val x) {
  if (mask.rank() == 2) {
    if (mask.dim(1) == x.dim(1)) return b.unsqueeze(mask > 0, {1, 2});
    // A single column counts as no mask at all.
    return b.unsqueeze((b.expand(mask, {b.dim(x, 1)}) > 0) | (b.dim(mask, 1) < 2), {1, 2});
  }
  if (mask.rank() == 3) return b.unsqueeze(mask > 0, {1});
  if (mask.rank() != 1) decline(cat("its mask has rank ", mask.rank()));
  if (mask.dim(0) != x.dim(0)) {
    if (mask.dim(0).is_static() && x.dim(0).is_static()) decline("its mask holds start positions too");
    b.assume("mask-lengths", "each Attention's mask of rank 1 holds one length for each item of the batch");
  }
  return b.iota(b.dim(x, 1), DataType::Int32) < b.place(mask, 0, 4);
}

Replacement packed_attention(Builder& b, const Match& node) {
  if (node.input(4) || node.integer("do_rotary", 0) != 0) decline("it has a past state, or rotates its keys");
  if (node.integer("unidirectional", 0) != 0 && node.input(3)) decline("it has both a mask and a causal one");
  const Val x = node.input(0);
  const Val weights = node.input(1);
  const std::int64_t heads = node.integer("num_heads");
  const Ints widths = node.ints("qkv_hidden_sizes", Ints(3, weights.size(1) / 3));
  if (heads < 1 || widths.size() != 3) decline("its heads do not suit its weights");

  Vals inputs;
  for (std::int64_t start = 0; const std::int64_t width : widths) {
    const Val projected = b.matmul(x, b.slice(weights, 1, start, start + width));
    inputs.push_back(node.input(2) ? projected + b.slice(node.input(2), 0, start, start + width) : projected);
    start += width;
  }
  Val bias = node.input(5);
  if (const Val mask = node.input(3); mask && (mask.rank() != 2 || mask.dim(1) != 1)) {
    const Val hidden = b.where(visible_keys(b, mask, x), b.scalar(0, x.type()), node.real("mask_filter_value", -10000));
    bias = bias ? bias + hidden : hidden;
  }
  inputs.push_back(bias);
  Attributes attributes = {
      {"q_num_heads", heads}, {"kv_num_heads", heads}, {"is_causal", node.integer("unidirectional", 0)}};
  if (node.real("scale", 0) != 0) attributes.emplace_back("scale", node.real("scale"));
  return b.op("Attention", inputs, attributes);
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

extern const Rule kPackedAttention = {
    .name = "packed-attention",
    .ops = "com.microsoft::Attention",
    .fidelity = Fidelity::Conditional,
    .stage = Stage::Idiom,
    .inputs = 6,
    .attributes =
        "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes rotary_embedding_dim scale "
        "unidirectional",
    .summary =
        "Turns ONNX Runtime's Attention, with its packed weights, into three MatMuls and the standard Attention.",
    .details = R"(
It takes masks of rank 1 (lengths), 2 and 3, an attention bias, and `unidirectional` without a mask. A mask of one
column hides nothing. It declines a past state and rotary keys. Where sizes do not show it, it assumes that a mask of
rank 1 holds no start positions.
)",
    .rewrite = packed_attention,
};

}  // namespace onnxfit
