// ONNX Runtime's own attention ops, in terms of the standard's.
#include "passes/layers/layout.h"
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

/// [batch, sequence, heads * size] as [batch, heads, sequence, size], and back.
Val heads_first(Builder& b, Val x, std::int64_t heads) { return b.transpose(split_heads(b, x, heads), {0, 2, 1, 3}); }
Val heads_joined(Builder& b, Val x) { return b.merge(b.transpose(x, {0, 2, 1, 3}), 2, 4); }

/// The sum of two biases, either of which may be missing.
Val both(Val first, Val second) { return first && second ? first + second : first ? first : second; }

Val bias_unless(Builder& b, Val visible, double hidden, DataType type) {
  return b.where(visible, b.scalar(0, type), std::max(hidden, finite_range(type).min));
}

constexpr double kUnseen = std::numeric_limits<double>::lowest();

Val attend(Builder& b, const Match& node, const Vals& inputs, Attributes attributes = {}) {
  if (node.real("scale", 0) != 0) attributes.emplace_back("scale", node.real("scale"));
  return heads_joined(b, b.op("Attention", inputs, std::move(attributes)));
}

/// What Attention and MultiHeadAttention share. The queries are the last of the keys' sequence.
Val attend_masked(Builder& b, const Match& node, const Vals& by_heads, Val visible, Val bias) {
  const Val queries = by_heads[0];
  const Val keys = by_heads[1];
  const DataType type = queries.type();
  if (visible) bias = both(bias, bias_unless(b, visible, node.real("mask_filter_value", -10000), type));
  const bool causal = node.integer("unidirectional", 0) != 0;
  const bool square = queries.dim(2) == keys.dim(2) && !bias;
  if (causal && !square) {
    const Val own = b.unsqueeze(b.iota(b.dim(queries, 2)), {1}) + (b.dim(keys, 2) - b.dim(queries, 2));
    bias = both(bias, bias_unless(b, b.iota(b.dim(keys, 2)) < own + 1, kUnseen, type));
  }
  // Some backends broadcast a mask only over the batch and the heads.
  if (bias && bias.rank() == 4) bias = b.expand(bias, {b.dim(queries, 2), 1});
  return attend(b, node, {queries, keys, by_heads[2], bias}, {{"is_causal", causal && square}});
}

/// Which keys each query may see, shaped to broadcast against [batch, head, query, key].
Val visible_keys(Builder& b, Val mask, Val keys) {
  if (mask.rank() == 1) return b.iota(b.dim(keys, 2), DataType::Int32) < b.place(mask, 0, 4);
  if (mask.rank() != 2 && mask.rank() != 3) decline(cat("its mask has rank ", mask.rank()));
  return b.unsqueeze(mask > 0, mask.rank() == 2 ? Ints{1, 2} : Ints{1});
}

Val visible_to_packed(Builder& b, Val mask, Val keys) {
  if (!mask || (mask.rank() == 2 && mask.dim(1) == 1)) return {};
  if (mask.rank() == 2 && mask.dim(1) != keys.dim(2)) {
    // A single column counts as no mask at all.
    return b.unsqueeze((b.expand(mask, {b.dim(keys, 2)}) > 0) | (b.dim(mask, 1) < 2), {1, 2});
  }
  if (mask.rank() == 1 && mask.dim(0) != keys.dim(0)) {
    if (mask.dim(0).is_static() && keys.dim(0).is_static()) decline("its mask holds start positions too");
    b.assume("mask-lengths", "each Attention's mask of rank 1 holds one length for each item of the batch");
  }
  return visible_keys(b, mask, keys);
}

Replacement packed_attention(Builder& b, const Match& node) {
  if (node.integer("past_present_share_buffer", 0) != 0 || node.integer("do_rotary", 0) != 0) {
    decline("it writes into its past state, or rotates its keys");
  }
  const Val weights = node.input(1);
  const Ints widths = node.ints("qkv_hidden_sizes", Ints(3, weights.size(1) / 3));
  if (widths.size() != 3) decline("its heads do not suit its weights");

  Vals parts;
  for (std::int64_t start = 0; const std::int64_t width : widths) {
    Val part = b.matmul(node.input(0), b.slice(weights, 1, start, start + width));
    if (node.input(2)) part = part + b.slice(node.input(2), 0, start, start + width);
    part = heads_first(b, part, node.integer("num_heads"));
    if (node.input(4) && !parts.empty()) part = b.concat({b.gather(node.input(4), parts.size() - 1, 0), part}, 2);
    parts.push_back(part);
    start += width;
  }
  const Val y = attend_masked(b, node, parts, visible_to_packed(b, node.input(3), parts[1]), node.input(5));
  return {y, node.wants(1) ? b.concat({b.unsqueeze(parts[1], {0}), b.unsqueeze(parts[2], {0})}, 0) : Val()};
}

/// Queries, keys and values by heads. One input may hold them all, or the last two, as [batch, sequence, heads, n,
/// size].
Vals unpacked_heads(Builder& b, const Match& node) {
  const std::int64_t heads = node.integer("num_heads");
  Vals parts;
  Val biased = b.scalar(0, DataType::Int64);
  const auto add = [&](Val part) {
    const Val width = b.count(part, 2);
    if (node.input(3)) part = part + b.reshape(b.slice(node.input(3), 0, biased, biased + width), {b.dims(part, 2)});
    biased = biased + width;
    parts.push_back(part.rank() == 3 ? heads_first(b, part, heads) : b.transpose(part, {0, 2, 1, 3}));
  };
  for (std::size_t i = 0; parts.size() < 3; ++i) {
    const Val x = node.input(i);
    if (x.rank() == 3) {
      add(x);
    } else if (x.rank() == 4 && i > 0) {
      parts.push_back(x);  // It comes from a cache, with its bias.
    } else if (x.rank() == 5 && i < 2 && x.size(3) == 3 - std::ssize(parts)) {
      for (const std::int64_t part : axes_from(0, x.size(3))) add(b.gather(x, part, 3));
    } else {
      decline("its query, key and value are in no known layout");
    }
  }
  return parts;
}

Replacement multi_head_attention(Builder& b, const Match& node) {
  Vals parts = unpacked_heads(b, node);
  const Dim surplus = parts[1].dim(2) - parts[0].dim(2);
  if (node.integer("unidirectional", 0) != 0 && parts[0].dim(2) != 1 && parts[0].dim(2).is_static() &&
      surplus.value().value_or(0) != 0) {
    decline("it is causal, with more or fewer new keys than queries");
  }
  for (const std::size_t i : {1, 2}) {
    if (node.input(5 + i)) parts[i] = b.concat({node.input(5 + i), parts[i]}, 2);
  }
  Val mask = node.input(4);
  if (mask && mask.rank() == 1) mask = b.slice(mask, 0, 0, b.dim(parts[0], 0));  // Offsets may follow the lengths.
  return {attend_masked(b, node, parts, mask ? visible_keys(b, mask, parts[1]) : Val(), node.input(5)), parts[1],
          parts[2]};
}

/// `positions` is [batch, sequence]. The tables tell how much of each head is rotated.
Val rotated(Builder& b, Val x, const Vals& tables, Val positions, bool interleaved, std::int64_t heads = 0) {
  const std::int64_t width = 2 * tables[0].size(1);
  Attributes attributes = {{"interleaved", interleaved}};
  if (x.rank() == 3) attributes.emplace_back("num_heads", heads);
  if (x.dim(-1) != Dim(width) * (x.rank() == 3 ? heads : 1)) attributes.emplace_back("rotary_embedding_dim", width);
  positions = b.promise(positions, {.min = 0});
  return b.op("RotaryEmbedding", {x, tables[0], tables[1], positions}, std::move(attributes));
}

Replacement contrib_rotary(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const std::int64_t width = 2 * node.input(2).size(1);
  const std::int64_t stated = node.integer("rotary_embedding_dim", 0);
  if (node.integer("is_packed_batching", 0) != 0 || node.real("scale", 1) != 1) decline("it is packed, or scaled");
  if (width == 0 || (stated != 0 && stated != width)) decline("its tables are not half as wide as what it rotates");
  const std::int64_t heads = x.rank() != 3 ? 0 : stated != 0 ? node.integer("num_heads") : x.size(2) / width;
  const Val given = node.input(1);
  const Val positions = given.rank() == 2 ? given : b.expand(given + b.iota(b.dim(x, -2)), {b.dim(x, 0), 1});
  return rotated(b, x, {node.input(2), node.input(3)}, positions, node.integer("interleaved", 0) != 0, heads);
}

/// GroupQueryAttention's queries, keys and values by heads, before they are rotated.
Vals grouped_heads(Builder& b, const Match& node) {
  const std::int64_t heads = node.integer("num_heads");
  const std::int64_t groups = node.integer("kv_num_heads");
  if (std::min(heads, groups) < 1 || heads > Builder::kEnd || heads % groups != 0) decline("its heads make no groups");
  Vals parts;
  if (node.input(1)) {
    for (const std::size_t i : {0, 1, 2}) parts.push_back(heads_first(b, node.input(i), i == 0 ? heads : groups));
  } else {
    const Val all = heads_first(b, node.input(0), heads + 2 * groups);
    parts = {b.slice(all, 1, 0, heads), b.slice(all, 1, heads, heads + groups), b.slice(all, 1, heads + groups)};
  }
  for (const std::size_t i : {0, 1}) {
    if (!node.input(14 + i)) continue;
    const double epsilon = node.real(i == 0 ? "q_norm_epsilon" : "k_norm_epsilon", node.real("qk_norm_epsilon", 1e-6F));
    parts[i] = b.op("RMSNormalization", {parts[i], node.input(14 + i)}, {{"epsilon", epsilon}});
  }
  return parts;
}

/// One size, looked up in an input of the graph if one has it. Then all layers share what follows from it.
Val shared_size(Builder& b, const Match& node, Val x, int axis) {
  for (Value* input : fed_inputs(node.node().graph())) {
    const Shape sizes = input->facts.container == Container::Tensor ? input->facts.shape.value_or(Shape{}) : Shape{};
    const auto same = std::ranges::find(sizes, x.dim(axis));
    if (same != sizes.end()) return b.dim(b.val(input), same - sizes.begin());
  }
  return b.dim(x, axis);
}

/// `x` with a position of zeros after its last, behind those of `past` if there is one.
Val with_zero_row(Builder& b, Val batch, Val past, Val x) {
  const Val zeros = b.expand(b.scalar(0, x.type()), {batch, b.dim(x, 1), 1, b.dim(x, 3)});
  return past ? b.concat({past, x, zeros}, 2) : b.concat({x, zeros}, 2);
}

Val cache_capacity(Builder& b, Val total, Val old, Val count) {
  if (!total.facts().from_data) return b.where(total < old, old, total);
  b.assume("growing-cache", "each GroupQueryAttention's total_sequence_length is that of its past and its new tokens");
  return old + count;
}

/// Where `count` new positions start. Only a first prompt, which is padded on the right, is longer than its item.
Val start_of(Builder& b, Val lengths, Val count) { return b.where(lengths < count, 0, lengths - count); }

/// Puts the keys and the values into their caches, and returns the capacity of those. Each item keeps its earlier
/// positions, and then come the new ones, and zeros.
Val update_caches(Builder& b, const Match& node, Vals& parts, Val lengths, Val total) {
  const Val batch = shared_size(b, node, parts[1], 0);
  const Val count = shared_size(b, node, parts[1], 2);
  const Val old = b.dim(node.input(3), 2);
  const Val capacity = cache_capacity(b, total, old, count);
  const Val places = b.iota(capacity);
  const Val fresh = places - start_of(b, lengths, count);
  const Val sources = b.where(fresh < 0, places, old + b.where(fresh < count, fresh, count));
  const Val heads = batch * b.dim(parts[1], 1);
  const Val stride = old + (count + 1);
  const Val firsts = b.reshape(b.iota(heads), {batch, b.dim(parts[1], 1), 1}) * stride;
  const Val rows = b.promise(firsts + b.unsqueeze(sources, {1}), {.min = 0});
  for (const std::size_t i : {1, 2}) {
    const Val joined = with_zero_row(b, batch, node.input(2 + i), parts[i]);
    parts[i] = b.gather(b.reshape(joined, {heads * stride, b.dim(parts[i], 3)}), rows, 0);
  }
  return capacity;
}

Replacement group_query_attention(Builder& b, const Match& node) {
  if (node.input(12) || node.input(13) || node.integer("sliding_window_cache", 0) != 0) {
    decline("its cache is quantized, or holds only a window");
  }
  Vals parts = grouped_heads(b, node);
  const DataType type = parts[0].type();
  const Val batch = shared_size(b, node, parts[0], 0);
  const Val count = shared_size(b, node, parts[0], 2);
  const Val total = b.cast(b.reshape(node.input(6), {}), DataType::Int64);
  const Val lengths = b.cast(b.reshape(node.input(5), {batch, 1}), DataType::Int64) + 1;
  const Val positions = start_of(b, lengths, count) + b.iota(count);

  if (node.integer("do_rotary", 0) != 0) {
    Val angles = positions;
    if (const Val given = node.input(9)) {
      angles = b.where(b.equal(total, count), b.slice(b.slice(given, 0, 0, 1), 1, 0, 1) + b.iota(count), given);
    }
    for (const std::size_t i : {0, 1}) {
      parts[i] =
          rotated(b, parts[i], {node.input(7), node.input(8)}, angles, node.integer("rotary_interleaved", 0) != 0);
    }
  }
  const Val length = node.input(3) ? update_caches(b, node, parts, lengths, total) : shared_size(b, node, parts[1], 2);

  const Val places = b.iota(length);
  const Val own = b.unsqueeze(positions, {1, 3});
  const std::int64_t window = std::min(node.integer("local_window_size", -1), Builder::kEnd / 2);
  Val visible = places < b.unsqueeze(lengths, {1, 3});
  visible = node.integer("causal", 1) != 0 ? visible & (places < own + 1) : b.expand(visible, {count, 1});
  if (window >= 0) visible = visible & (own - window < places);
  // A window can leave a query in the padding without any key, and its result is then 0.
  Val bias = window >= 0 ? b.where(visible, b.scalar(0, type), -std::numeric_limits<double>::infinity())
                         : bias_unless(b, visible, kUnseen, type);
  if (const Val given = node.input(10)) bias = bias + padded(b, given, -1, 0, length - b.dim(given, -1), 0);

  Vals inputs = {parts[0], parts[1], parts[2], bias};
  if (node.input(11) || node.integer("smooth_softmax", 0) == 1) {
    // A sink is one more key, whose score is given and whose value is 0.
    const Val sinks = node.input(11) ? b.place(node.input(11), 1, 4) : b.scalar(0, type);
    const Sizes rows = {b.dims(parts[0], 0, 3), 1};
    inputs = {parts[0], with_zero_row(b, batch, {}, parts[1]), with_zero_row(b, batch, {}, parts[2]),
              b.concat({b.expand(bias, rows), b.expand(sinks, rows)}, 3)};
  }
  const double cap = node.real("softcap", 0);
  return {attend(b, node, inputs, cap > 0 ? Attributes{{"softcap", cap}} : Attributes{}), parts[1], parts[2]};
}

}  // namespace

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
It takes masks of rank 1 (lengths), 2 and 3, an attention bias, `unidirectional` and a past state. A mask of one column
hides nothing. It declines rotary keys, and a past that shares its buffer with the present. Where sizes do not show it,
it assumes that a mask of rank 1 holds no start positions.
)",
    .rewrite = packed_attention,
};

extern const Rule kMultiHeadAttention = {
    .name = "multi-head-attention",
    .ops = "com.microsoft::MultiHeadAttention",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 8,
    .attributes = "mask_filter_value num_heads scale unidirectional",
    .summary = "Turns ONNX Runtime's MultiHeadAttention into the standard Attention.",
    .details = R"(
Query, key and value may be apart, packed in one tensor or two, or come from a cache. It takes their bias, masks of rank
1 (lengths), 2 and 3, an attention bias, `unidirectional` and a past state. It declines a past that shares its buffer
with the present.
)",
    .rewrite = multi_head_attention,
};

extern const Rule kContribRotary = {
    .name = "contrib-rotary",
    .ops = "com.microsoft::RotaryEmbedding",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 4,
    .attributes = "interleaved is_packed_batching num_heads rotary_embedding_dim scale",
    .summary = "Turns ONNX Runtime's RotaryEmbedding into the standard one.",
    .details = R"(
    RotaryEmbedding(x, positions[B, S], cos, sin)  ->  RotaryEmbedding(x, cos, sin, positions)
    RotaryEmbedding(x, first[1], cos, sin)         ->  RotaryEmbedding(x, cos, sin, first + [0, 1, ...])
)",
    .rewrite = contrib_rotary,
};

extern const Rule kGroupQueryAttention = {
    .name = "group-query-attention",
    .ops = "com.microsoft::GroupQueryAttention",
    .fidelity = Fidelity::Conditional,
    .stage = Stage::Idiom,
    .inputs = 16,
    .attributes =
        "causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width kv_num_heads local_window_size num_heads "
        "q_norm_epsilon qk_norm_epsilon qk_output rotary_interleaved scale sliding_window_cache smooth_softmax softcap "
        "v_quant_type",
    .summary = "Turns GroupQueryAttention into the standard RotaryEmbedding and Attention, and a Gather for its cache.",
    .details = R"(
    start    =  Max(seqlens_k + 1 - S, 0)
    present  =  past[:start], then the S new positions, then zeros
    y        =  Attention(RotaryEmbedding(q, start + [0, 1, ...]), present_key, present_value, causal mask)

Items of a batch may differ in length, and the cache may grow or have a fixed capacity. It takes packed inputs, a local
window, a softcap, an attention bias, sinks and the norms of query and key. It declines a quantized or windowed cache.
Only if `total_sequence_length` follows from the data, and not from a size, it assumes that the cache grows.
)",
    .rewrite = group_query_attention,
};

}  // namespace onnxfit
