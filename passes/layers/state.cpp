// The layers that carry a state from one run of a decoder to the next.
#include <cmath>

#include "passes/layers/layout.h"

namespace onnxfit {
namespace {

constexpr std::int64_t kMostSteps = 64;

Replacement linear_attention(Builder& b, const Match& node) {
  const std::int64_t steps = node.input(0).size(1);
  if (steps < 1 || steps > kMostSteps) decline(cat("it unrolls only sequences of 1 to ", kMostSteps, " tokens"));
  const std::int64_t heads = node.integer("kv_num_heads");
  const Val keys = split_heads(b, node.input(1), heads);
  const std::int64_t key_size = keys.size(3);

  // Each is [batch, step, heads, rows, columns].
  const Val queries =
      b.reshape(node.input(0), {b.dims(node.input(0), 0, 2), heads, node.integer("q_num_heads") / heads, key_size});
  const Val key_rows = b.unsqueeze(keys, {3});
  const Val key_columns = b.unsqueeze(keys, {4});
  const Val values = b.unsqueeze(split_heads(b, node.input(2), heads), {3});
  const std::string rule = node.text("update_rule");
  const Val decay = rule.starts_with("gated") ? b.unsqueeze(split_heads(b, b.exp(node.input(4)), heads), {4}) : Val();
  const Val rate = rule.ends_with("delta") ? b.unsqueeze(node.input(5), {3, 4}) : Val();

  Val state = node.input(3) ? b.cast(node.input(3), keys.type()) : Val();
  Vals outputs;
  for (std::int64_t step = 0; step < steps; ++step) {
    const auto now = [&](Val x) { return steps == 1 ? b.squeeze(x, {1}) : b.gather(x, step, 1); };
    if (decay && state) state = state * now(decay);
    Val written = now(values);
    if (rate) written = now(rate) * (state ? written - b.matmul(now(key_rows), state) : written);
    state = state ? state + now(key_columns) * written : now(key_columns) * written;
    outputs.push_back(b.matmul(now(queries), state));
  }
  const double scale = node.real("scale") != 0 ? node.real("scale") : 1 / std::sqrt(key_size);
  const Val width = b.dim(queries, 3) * b.dim(values, 4) * heads;
  return {b.reshape(b.concat(outputs, 1) * scale, {b.dim(queries, 0), steps, width}), state};
}

/// A depthwise Conv as a sum of shifted slices, for backends whose Conv needs constant weights.
Val weighted_shifts(Builder& b, Val history, Val weights, Val bias) {
  constexpr std::int64_t kMostTaps = 16;
  const std::int64_t last = weights.size(2) - 1;
  if (last >= kMostTaps) decline(cat("it unrolls only kernels of up to ", kMostTaps, " taps"));
  Val y = b.slice(history, 2, last) * b.gather(weights, last, 2);
  for (std::int64_t tap = 0; tap < last; ++tap)
    y = y + b.slice(history, 2, tap, tap - last) * b.gather(weights, tap, 2);
  return bias ? y + b.unsqueeze(bias, {1}) : y;
}

Replacement causal_conv(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Val weights = node.input(1);
  const std::int64_t kept = weights.size(2) - 1;
  const Val history = node.input(3) ? b.concat({node.input(3), x}, 2) : padded(b, x, 2, kept, 0, 0);
  const Val y = b.choose(2) == 0 ? b.op("Conv", {history, weights, node.input(2)},
                                        {{"group", weights.size(0)}, {"kernel_shape", Ints{kept + 1}}})
                                 : weighted_shifts(b, history, weights, node.input(2));
  const std::string activation = node.text("activation");
  if (activation != "none" && activation != "silu" && activation != "swish") decline("its activation is unknown");
  return {activation == "none" ? y : y * b.sigmoid(y),
          kept > 0 ? b.slice(history, 2, -kept) : b.slice(history, 2, 0, 0)};
}

Replacement tensor_scatter(Builder& b, const Match& node) {
  const Val cache = node.input(0);
  const Val update = node.input(1);
  const int axis = cache.axis(node.integer("axis"));
  const Val capacity = b.dim(cache, axis);
  const Val length = b.dim(update, axis);
  if (!node.input(2)) return b.concat({update, b.slice(cache, axis, length)}, axis);

  const Val start = b.place(node.input(2), 0, cache.rank());
  const auto along_axis = [&](Val count) { return b.place(b.iota(count), axis, cache.rank()); };
  const auto wrapped = [&](Val at) { return node.text("mode") == "circular" ? binary("Mod", at, capacity) : at; };
  const auto indices_for = [&](Val at, Val like) { return b.expand(b.promise(at, {.min = 0}), {b.dims(like)}); };
  if (b.choose(2) == 0) {
    const Val places = indices_for(wrapped(start + along_axis(length)), update);
    return b.op("ScatterElements", {cache, places, update}, {{"axis", axis}});
  }
  const Val own = along_axis(capacity);
  const Val offset = wrapped(own - start);
  const Val source = b.where((offset > -1) & (offset < length), offset + capacity, own);
  return b.op("GatherElements", {b.concat({cache, update}, axis), indices_for(source, cache)}, {{"axis", axis}});
}

}  // namespace

extern const Rule kLinearAttention = {
    .name = "linear-attention",
    .ops = "LinearAttention",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Unrolls the recurrence, for a static sequence of at most 64 tokens.",
    .details = R"(
    S = S * Exp(decay)           if it is gated
    v = beta * (v - k S)         under the delta rule
    S = S + Transpose(k) v
    y = scale * q S
)",
    .rewrite = linear_attention,
};

extern const Rule kCausalConv = {
    .name = "causal-conv",
    .ops = "CausalConvWithState",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Puts the state before the input, and convolves each channel.",
    .details = R"(
    h = Concat(state, x)
    CausalConvWithState(x, w, bias, state)  ->  activation(Conv<group = C>(h, w, bias)), h[:, :, -(k - 1):]

Where the target cannot run that Conv, it adds up k shifted slices of `h`.
)",
    .rewrite = causal_conv,
};

extern const Rule kTensorScatter = {
    .name = "tensor-scatter",
    .ops = "TensorScatter",
    .summary = "Writes the update into the cache with ScatterElements, or picks from both with GatherElements.",
    .details = R"(
    TensorScatter(cache, update)         ->  Concat(update, cache[n:])
    TensorScatter(cache, update, start)  ->  ScatterElements(cache, start + Range(n), update)
)",
    .rewrite = tensor_scatter,
};

}  // namespace onnxfit
