#include <limits>

#include "passes/layers/layout.h"
#include "passes/layers/softmax.h"

namespace onnxfit {
namespace {

constexpr double kMaskedOut = -std::numeric_limits<double>::infinity();

/// As [batch, heads, sequence, size].
Val by_heads(Builder& b, const Match& node, std::size_t input, std::string_view heads) {
  const Val x = node.input(input);
  if (x.rank() != 3 && x.rank() != 4) decline("its inputs have neither 3 nor 4 axes");
  return x.rank() == 4 ? x : b.transpose(split_heads(b, x, node.integer(heads)), {0, 2, 1, 3});
}

Val after_past(Builder& b, Val past, Val x) { return past ? b.concat({past, x}, 2) : x; }

/// Keys or values, with a head for each head of the queries. MatMul broadcasts a single one.
Val for_each_query_head(Builder& b, Val x, Val queries) {
  if (x.dim(1) == queries.dim(1) || x.dim(1) == 1) return x;
  const Val heads = b.dim(queries, 1);
  return b.gather(x, b.promise(b.iota(heads) / (heads / b.dim(x, 1)), {.min = 0}), 1);
}

Val scaled_products(Builder& b, const Match& node, Val queries, Val keys) {
  const DataType type = queries.type();
  const Val scale =
      node.has("scale") ? b.scalar(node.real("scale"), type) : 1 / b.sqrt(b.cast(b.dim(queries, 3), type));
  return b.matmul(queries * scale, for_each_query_head(b, permuted(b, keys, {0, 1, 3, 2}), queries));
}

/// How far a query sees to one side of its own position. Negative if there is no limit.
std::int64_t window_size(const Match& node, std::string_view attribute) {
  constexpr int kWindowsFrom = 25;
  if (node.has(attribute) && node.opset() < kWindowsFrom) decline("it has a window, which opset 25 brought in");
  return std::min(node.integer(attribute, -1), Builder::kEnd / 2);
}

/// The position of each query among the keys, as a column: the queries come after those of the cache.
Val own_positions(Builder& b, const Match& node, Val queries) {
  const Val count = b.dim(queries, 2);
  const Val own = b.unsqueeze(b.iota(count), {1});
  if (node.input(4)) return own + b.dim(node.input(4), 2);
  return node.input(6) ? own + b.place(node.input(6) - count, 0, 4) : own;
}

struct Bias {
  Val terms;                   ///< What the masks add to the scores. Empty if there are none.
  bool may_hide_rows = false;  ///< Whether a query may be left without any key.
};

Bias bias_of(Builder& b, const Match& node, Val queries, Val keys) {
  const Val zero = b.scalar(0, queries.type());
  const Val length = b.dim(keys, 2);
  Bias bias;
  if (const Val mask = node.input(3)) {
    const bool hides = mask.type() == DataType::Bool;
    bias = {hides ? b.where(mask, zero, kMaskedOut) : b.cast(mask, zero.type()),
            hides || mask.range().min == kMaskedOut};
    const bool may_be_short = node.opset() >= 24 && mask.rank() > 0 && mask.dim(-1) != keys.dim(2);
    if (may_be_short) bias.terms = padded(b, bias.terms, -1, 0, length - b.dim(mask, -1), kMaskedOut);
  }
  const std::int64_t left = window_size(node, "left_window_size");
  const std::int64_t right = node.integer("is_causal") != 0 ? 0 : window_size(node, "right_window_size");
  Val hidden = b.scalar(0, DataType::Bool);
  if (left >= 0) hidden = b.iota(length) < own_positions(b, node, queries) - left;
  if (right >= 0) hidden = hidden | (own_positions(b, node, queries) + right < b.iota(length));
  // No query lies in the padding, so one that cannot look ahead does not see it.
  if (node.input(6) && right != 0) hidden = hidden | (b.place(node.input(6), 0, 4) < b.iota(length) + 1);
  if (hidden.is(0) && hidden.rank() == 0) return bias;
  const Val terms = b.where(hidden, kMaskedOut, zero);
  return {bias.terms ? bias.terms + terms : terms, bias.may_hide_rows || left >= 0 || node.input(6)};
}

/// The Softmax of `logits + bias`, where a row without a key is still to be multiplied by `kept`, if that is given.
struct Weights {
  Val softmax;
  Val kept = {};
};

Weights weights_of(Builder& b, const Match& node, Val logits, const Bias& bias) {
  const DataType type = logits.type();
  // Floats are as precise as any other type that may be asked for.
  const bool in_double = node.integer("softmax_precision", 0) == static_cast<int>(DataType::Double);
  const auto scores = [&](Val terms) {
    return b.cast(terms ? logits + terms : logits,
                  in_double && b.computes_in(DataType::Double) ? DataType::Double : type);
  };
  const auto softmax = [&](Val terms) { return b.cast(b.op("Softmax", {scores(terms)}, {{"axis", 3}}), type); };
  if (!bias.may_hide_rows) return {softmax(bias.terms)};
  if (b.choose(2) == 1) return {b.cast(masked_softmax(b, scores(bias.terms), {3}), type)};
  // Backends fuse a Softmax between two MatMuls, so this form leaves it there, and lifts the bias of an empty row.
  const Val terms = b.place(bias.terms, 0, 1);
  const Val kept = b.reduce("ReduceMax", b.cast(terms > kMaskedOut, type), {terms.rank() - 1});
  if (kept.is_constant() && kept.range().min > 0) return {softmax(terms)};
  return {softmax(b.where(kept > 0, terms, 0)), kept};
}

Replacement attention(Builder& b, const Match& node) {
  if (node.input(4) && node.input(6)) decline("it has both a past and nonpad_kv_seqlen");
  const Val queries = by_heads(b, node, 0, "q_num_heads");
  const Val keys = after_past(b, node.input(4), by_heads(b, node, 1, "kv_num_heads"));
  const Val values = after_past(b, node.input(5), by_heads(b, node, 2, "kv_num_heads"));

  const Val products = scaled_products(b, node, queries, keys);
  const double cap = node.real("softcap");
  const Val capped = cap > 0 ? b.tanh(products / cap) * cap : products;
  const Bias bias = bias_of(b, node, queries, keys);
  const Weights weights = weights_of(b, node, capped, bias);
  const auto cleared = [&](Val rows) { return weights.kept ? rows * weights.kept : rows; };

  const Val mixed = b.matmul(b.cast(weights.softmax, values.type()), for_each_query_head(b, values, queries));
  Val y = cleared(b.cast(mixed, queries.type()));
  if (node.input(0).rank() == 3) y = b.merge(b.transpose(y, {0, 2, 1, 3}), 2, 4);
  const Vals stages = {products, capped, bias.terms ? capped + bias.terms : capped, cleared(weights.softmax)};
  const std::int64_t stage = node.integer("qk_matmul_output_mode");
  if (stage < 0 || stage >= std::ssize(stages)) decline("its qk_matmul_output_mode is unknown");
  return {y, keys, values, stages[stage]};
}

Replacement rotary_embedding(Builder& b, const Match& node) {
  const bool packed = node.input(0).rank() == 3;
  const Val x = packed ? split_heads(b, node.input(0), node.integer("num_heads")) : node.input(0);
  const std::int64_t rotated = node.integer("rotary_embedding_dim");
  const Val half = (rotated > 0 ? b.scalar(rotated, DataType::Int64) : b.dim(x, 3)) / 2;
  const auto per_token = [&](Val cache) {
    const Val rows = node.input(3) ? b.gather(cache, node.input(3), 0) : cache;
    return b.unsqueeze(b.slice(rows, -1, 0, half), {packed ? 2 : 1});
  };
  const Val cos = per_token(node.input(1));
  const Val sin = per_token(node.input(2));

  const bool interleaved = node.integer("interleaved") != 0;
  const Val real = interleaved ? b.gather(x, b.iota(half) * 2, 3) : b.slice(x, 3, 0, half);
  const Val imaginary = interleaved ? b.gather(x, b.iota(half) * 2 + 1, 3) : b.slice(x, 3, half, half * 2);
  Vals parts = {cos * real - sin * imaginary, sin * real + cos * imaginary};
  if (interleaved) {
    const Val order = b.merge(b.unsqueeze(b.iota(half), {1}) + b.iota(2) * half, 0, 2);
    parts = {b.gather(b.concat(parts, 3), order, 3)};
  }
  if (rotated > 0) parts.push_back(b.slice(x, 3, rotated));
  return packed ? b.merge(b.concat(parts, 3), 2, 4) : b.concat(parts, 3);
}

}  // namespace

extern const Rule kAttention = {
    .name = "attention",
    .ops = "Attention",
    .fidelity = Fidelity::Rounding,
    .any_form = true,
    .in_float32 = true,
    .attributes = "left_window_size right_window_size",  // Newer than libonnx.
    .summary = "Spells it out with two MatMuls and a Softmax.",
    .details = R"(
    Attention(q, k, v, mask)  ->  MatMul(Softmax(softcap(MatMul(q * scale, Transpose(k))) + bias), v)

The bias is `attn_mask`, plus -inf for what `is_causal`, the sliding window of opset 25 and `nonpad_kv_seqlen` hide.
Grouped heads are repeated by a Gather. All sizes may be dynamic.

It follows ONNX 1.24, from which older runtimes differ. The softcap comes before the bias. The queries stand after
`past_key`, or else end at `nonpad_kv_seqlen`. A query whose keys are all hidden, as padding can leave it, gives zeros:
its row of the bias is lifted ahead of the Softmax, and its result is multiplied by 0.
)",
    .rewrite = attention,
};

extern const Rule kRotaryEmbedding = {
    .name = "rotary-embedding",
    .ops = "RotaryEmbedding",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Rotates the pairs of each head with elementwise ops.",
    .details = R"(
    RotaryEmbedding([a, b], cos, sin)  ->  Concat(cos * a - sin * b, sin * a + cos * b)

`a` and `b` are the two halves of a head, or its even and its odd elements.
)",
    .rewrite = rotary_embedding,
};

}  // namespace onnxfit
