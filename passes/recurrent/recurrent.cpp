// LSTM, GRU and RNN.
#include "passes/recurrent/cell.h"

namespace onnxfit {
namespace {

Replacement recurrent_form(Builder& b, const Match& node) {
  const bool batch_first = node.integer("layout") != 0;
  if (!batch_first && node.has("hidden_size")) return {};
  Vals inputs = node.inputs();
  for (const std::size_t index : {kSequence, kInitialHidden, kInitialCell}) {
    if (batch_first && node.input(index)) inputs[index] = b.move_axis(inputs[index], 0, 1);
  }
  Vals outputs = b.again(node, inputs, {{"layout", 0}, {"hidden_size", node.input(kRecurrence).size(2)}});
  for (Val& output : outputs) {
    if (batch_first && output) output = b.move_axis(output, -2, 0);
  }
  return outputs;
}

Replacement recurrent_last_step(Builder& b, const Match& node) {
  if (node.wants(0) || !node.wants(1) || node.input(kLengths) || node.integer("layout") != 0) return {};
  if (node.input(kSequence).dim(0).lower_bound() < 1) decline("its sequence may be empty");
  const Vals outputs = b.ops(node.op(), node.inputs(), node.node().attributes, node.wants(2) ? 3 : 1);
  const Val steps = outputs[0];
  const auto step = [&](std::int64_t time, std::int64_t way) {
    return b.slice(b.gather(steps, time, 0), 0, way, way + 1);
  };
  const std::string direction = node.text("direction");
  const Val last = direction == "bidirectional" ? b.concat({step(-1, 0), step(0, 1)}, 0)
                                                : b.gather(steps, direction == "reverse" ? 0 : -1, 0);
  return {Val(), last, node.wants(2) ? outputs[2] : Val()};
}

/// Runs one direction. Gives each of the op's outputs, with a size of 1 along the axis of directions.
Vals run_direction(Builder& b, const Match& node, int direction, bool backwards) {
  const Cell cell(b, node, direction);
  const std::int64_t length = node.input(kSequence).size(0);
  State state = cell.initial_state();
  Vals steps(length);
  for (std::int64_t i = 0; i < length; ++i) {
    const std::int64_t time = backwards ? length - 1 - i : i;
    // Past its end, a sequence keeps its state and gives zeros.
    const Val running = node.input(kLengths) ? b.unsqueeze(node.input(kLengths), {1}) > time : Val();
    const auto unless_ended = [&](Val next, Val old) {
      return running && next ? b.where(running, next, old ? Operand(old) : Operand(0)) : next;
    };
    const State next = cell.step(time, state);
    if (node.wants(0)) steps[time] = b.unsqueeze(unless_ended(next.hidden, {}), {0, 1});
    state = {unless_ended(next.hidden, state.hidden), unless_ended(next.memory, state.memory)};
  }
  // On ONNX Runtime a sequence of no steps ends in zeros, and not in its initial state. The standard does not say.
  const auto last = [&](Val value, std::size_t initial) {
    const Val lengths = node.input(kLengths);
    if (node.input(initial) && lengths && lengths.range().min < 1)
      value = b.where(b.unsqueeze(lengths, {1}) > 0, value, 0);
    return b.unsqueeze(value, {0});
  };
  return {node.wants(0) ? b.concat(steps, 0) : Val(), last(state.hidden, kInitialHidden),
          state.memory ? last(state.memory, kInitialCell) : Val()};
}

Replacement recurrent_unroll(Builder& b, const Match& node) {
  if (node.integer("layout") != 0) return {};
  constexpr std::int64_t kMostSteps = 256;
  const std::string direction = node.text("direction");
  const bool both = direction == "bidirectional";
  const std::int64_t length = node.input(kSequence).size(0);
  if (length == 0) decline("its sequence is empty");
  if (length > kMostSteps / (both ? 2 : 1)) decline(cat("it would take more than ", kMostSteps, " steps"));

  Vals outputs = run_direction(b, node, 0, direction == "reverse");
  if (!both) return outputs;
  const Vals backwards = run_direction(b, node, 1, true);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i]) outputs[i] = b.concat({outputs[i], backwards[i]}, -3);
  }
  return outputs;
}

}  // namespace

extern const Rule kRecurrentForm = {
    .name = "recurrent-form",
    .ops = "GRU LSTM RNN",
    .fidelity = Fidelity::Rounding,
    .summary = "Puts the sequence's axis before the batch's, and writes hidden_size.",
    .details = R"(
    LSTM<layout = 1>(x[batch, time, C])  ->  Transpose(LSTM(Transpose(x)))
)",
    .rewrite = recurrent_form,
};

extern const Rule kRecurrentLastStep = {
    .name = "recurrent-last-step",
    .ops = "GRU LSTM RNN",
    .summary = "Takes the last state from the sequence of all, for a backend that cannot leave that out.",
    .details = R"(
    "", h = GRU(x)  ->  h = GRU(x)[-1]
)",
    .rewrite = recurrent_last_step,
};

extern const Rule kRecurrentUnroll = {
    .name = "recurrent-unroll",
    .ops = "GRU LSTM RNN",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Writes out each step of a sequence whose length is static.",
    .details = R"(
    RNN(x[T, batch, C], w, r)  ->  p = MatMul(x, w);  h0 = Tanh(p[0]);  h1 = Tanh(p[1] + MatMul(h0, r));  ...

It covers both directions, `sequence_lens`, initial states, peepholes, `clip` and all activations. The batch may be
dynamic. A step takes up to about 20 nodes, so it stops at 256 steps, counting both directions.
)",
    .rewrite = recurrent_unroll,
};

}  // namespace onnxfit
