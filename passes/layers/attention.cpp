#include <limits>

#include "passes/layers/layout.h"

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

/// What the masks add to the scores. Empty if there are none.
Val bias_of(Builder& b, const Match& node, Val queries, Val keys) {
  const DataType type = queries.type();
  const Val zero = b.scalar(0, type);
  const Val length = b.dim(keys, 2);
  const Val mask = node.input(3);
  // A finite score keeps a row that is hidden altogether from becoming NaN. It will do unless the scores are an output.
  const bool finite = mask && mask.type() == DataType::Bool && !node.wants(3);
  const double hidden = finite ? finite_range(type).min : kMaskedOut;
  Val bias;
  const auto hide = [&](Val where) {
    if (finite) {
      bias = b.where(where, hidden, bias);  // A sum of two would overflow.
    } else {
      const Val term = b.where(where, hidden, zero);
      bias = bias ? bias + term : term;
    }
  };

  if (mask) {
    bias = mask.type() == DataType::Bool ? b.where(mask, zero, hidden) : b.cast(mask, type);
    const bool may_be_short = node.opset() >= 24 && mask.rank() > 0 && mask.dim(-1) != keys.dim(2);
    if (may_be_short) bias = padded(b, bias, -1, 0, length - b.dim(mask, -1), hidden);
  }
  if (node.integer("is_causal") != 0) {
    const Val own = b.iota(b.dim(queries, 2));
    const Val last_seen = node.input(4) ? own + b.dim(node.input(4), 2) : own;
    hide(b.unsqueeze(last_seen, {1}) < b.iota(length));
  }
  if (const Val unpadded = node.input(6)) hide(b.place(unpadded, 0, 4) < b.iota(length) + 1);
  return bias;
}

Val weights_of(Builder& b, const Match& node, Val scores) {
  // Floats are as precise as any other type that may be asked for.
  const bool in_double = node.integer("softmax_precision", 0) == static_cast<int>(DataType::Double);
  const Val logits = in_double && b.computes_in(DataType::Double) ? b.cast(scores, DataType::Double) : scores;
  return b.cast(b.op("Softmax", {logits}, {{"axis", 3}}), scores.type());
}

Replacement attention(Builder& b, const Match& node) {
  const Val queries = by_heads(b, node, 0, "q_num_heads");
  const Val keys = after_past(b, node.input(4), by_heads(b, node, 1, "kv_num_heads"));
  const Val values = after_past(b, node.input(5), by_heads(b, node, 2, "kv_num_heads"));

  const Val products = scaled_products(b, node, queries, keys);
  const double cap = node.real("softcap");
  const Val capped = cap > 0 ? b.tanh(products / cap) * cap : products;
  const Val bias = bias_of(b, node, queries, keys);
  const Val scores = bias ? capped + bias : capped;
  const Val weights = weights_of(b, node, scores);
  Val y = b.cast(b.matmul(b.cast(weights, values.type()), for_each_query_head(b, values, queries)), queries.type());
  if (node.input(0).rank() == 3) y = b.merge(b.transpose(y, {0, 2, 1, 3}), 2, 4);

  const Vals stages = {products, capped, scores, weights};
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
    .summary = "Spells it out with two MatMuls and a Softmax.",
    .details = R"(
    Attention(q, k, v, mask)  ->  MatMul(Softmax(softcap(MatMul(q * scale, Transpose(k))) + bias), v)

The bias is the sum of `attn_mask`, the causal mask and the padding that `nonpad_kv_seqlen` marks, each with -inf for
what it hides. Grouped heads are repeated by a Gather. All sizes may be dynamic.

It follows ONNX 1.22 where runtimes differ: the softcap comes before the bias, and the causal mask is shifted by the
length of `past_key` alone. The exception is a row that a bool mask hides altogether, as padding can. ONNX's reference
gives NaN there, which the next layer would spread over the whole sequence. The rule gives the mean of the values, as
ONNX Runtime does, by hiding with the lowest finite number. It keeps -inf if the scores are an output.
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
