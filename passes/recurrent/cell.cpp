#include "passes/recurrent/cell.h"

#include <algorithm>

namespace onnxfit {
namespace {

// An empty value stands for zeros.
Val sum(Val a, Val b) { return a && b ? a + b : a ? a : b; }
Val product(Val a, Val b) { return a && b ? a * b : Val(); }

bool is_among(std::string_view name, std::string_view names) { return std::ranges::count(split(names, ' '), name) > 0; }

/// Those of all directions. The alphas and betas go, in order, to the activations that take one.
std::vector<Activation> written_activations(const Node& node) {
  const auto* names = node.get<std::vector<std::string>>("activations");
  if (!names) return {};
  const auto take = [&](std::string_view attribute, std::size_t& taken) -> std::optional<float> {
    const auto* values = node.get<std::vector<float>>(attribute);
    return values && taken < values->size() ? std::optional((*values)[taken++]) : std::nullopt;
  };
  std::vector<Activation> all;
  std::size_t alphas = 0;
  std::size_t betas = 0;
  for (const std::string& name : *names) {
    const bool has_beta = is_among(name, "Affine HardSigmoid ScaledTanh");
    const bool has_alpha = has_beta || is_among(name, "Elu LeakyRelu ThresholdedRelu");
    if (!has_alpha && !is_among(name, "Relu Sigmoid Softplus Softsign Tanh")) decline("an activation is unknown");
    all.push_back({name, has_alpha ? take("activation_alpha", alphas) : std::nullopt,
                   has_beta ? take("activation_beta", betas) : std::nullopt});
  }
  return all;
}

std::vector<Activation> activations_of(const Match& node, int direction) {
  std::vector<Activation> usual = {{"Tanh"}};
  if (node.op() == "GRU") usual = {{"Sigmoid"}, {"Tanh"}};
  if (node.op() == "LSTM") usual = {{"Sigmoid"}, {"Tanh"}, {"Tanh"}};
  const std::vector<Activation> written = written_activations(node.node());
  if (written.empty()) return usual;
  const auto count = std::ssize(usual);
  if (std::ssize(written) < (direction + 1) * count) decline("it names too few activations");
  return {written.begin() + direction * count, written.begin() + (direction + 1) * count};
}

}  // namespace

Cell::Cell(Builder& b, const Match& node, int direction)
    : b_(b),
      node_(node),
      direction_(direction),
      size_(node.input(kRecurrence).size(2)),
      activations_(activations_of(node, direction)),
      recurrence_(b.transpose(own(kRecurrence), {1, 0})) {
  const bool gru = node.op() == "GRU";
  const bool resets_afterwards = gru && node.integer("linear_before_reset") != 0;
  if (gru && !resets_afterwards) {
    reset_recurrence_ = gates(recurrence_, 2);
    recurrence_ = gates(recurrence_, 0, 2);
  }
  Val bias;
  if (const Val biases = own(kBiases)) {
    const std::int64_t count = node.op() == "LSTM" ? 4 : gru ? 3 : 1;
    bias = gates(biases, 0, count);
    if (resets_afterwards) {
      recurrence_bias_ = gates(biases, count, count);
    } else {
      bias = bias + gates(biases, count, count);
    }
  }
  inputs_ = sum(b.matmul(node.input(kSequence), b.transpose(own(kWeights), {1, 0})), bias);
  const Val peepholes = own(kPeepholes);
  peepholes_ = {gates(peepholes, 0), gates(peepholes, 1), gates(peepholes, 2)};
}

State Cell::step(std::int64_t time, const State& state) const {
  const Val input = b_.gather(inputs_, time, 0);
  if (node_.op() == "LSTM") return lstm_step(input, state);
  if (node_.op() == "GRU") return {gru_step(input, state.hidden), {}};
  return {activate(0, clipped(sum(input, times(state.hidden, recurrence_)))), {}};
}

// The gates are in the order input, output, forget, candidate.
State Cell::lstm_step(Val input, const State& state) const {
  const Val all = sum(input, times(state.hidden, recurrence_));
  const auto gate = [&](int index, Val memory) {
    return activate(0, clipped(sum(gates(all, index), product(peepholes_[index], memory))));
  };
  const Val admit = gate(0, state.memory);
  const Val keep = node_.integer("input_forget") != 0 ? 1 - admit : gate(2, state.memory);
  const Val memory = sum(product(keep, state.memory), admit * activate(1, clipped(gates(all, 3))));
  return {gate(1, memory) * activate(2, memory), memory};
}

// The gates are in the order update, reset, candidate.
Val Cell::gru_step(Val input, Val hidden) const {
  const Val recurrent = sum(times(hidden, recurrence_), recurrence_bias_);
  const Val both = activate(0, clipped(sum(gates(input, 0, 2), gates(recurrent, 0, 2))));
  const Val update = gates(both, 0);
  const Val reset = gates(both, 1);
  const Val recalled =
      reset_recurrence_ ? times(product(reset, hidden), reset_recurrence_) : product(reset, gates(recurrent, 2));
  return sum((1 - update) * activate(1, clipped(sum(gates(input, 2), recalled))), product(update, hidden));
}

Val Cell::own(std::size_t input) const {
  return node_.input(input) ? b_.gather(node_.input(input), direction_, 0) : Val();
}

Val Cell::gates(Val all, std::int64_t first, std::int64_t count) const {
  return all ? b_.slice(all, -1, first * size_, (first + count) * size_) : Val();
}

Val Cell::activate(std::size_t index, Val x) const {
  const auto& [op, alpha, beta] = activations_[index];
  if (op == "Affine" || op == "ScaledTanh") {
    if (!alpha || !beta) decline(cat("its activation ", op, " lacks an alpha or a beta"));
    return op == "Affine" ? x * *alpha + *beta : b_.tanh(x * *beta) * *alpha;
  }
  Attributes attributes;
  if (alpha) attributes.emplace_back("alpha", *alpha);
  if (beta) attributes.emplace_back("beta", *beta);
  return b_.op(Op::named(op), {x}, attributes);
}

Val Cell::clipped(Val x) const {
  if (!node_.has("clip")) return x;
  const double bound = node_.real("clip");
  return b_.clip(x, -bound, bound);
}

}  // namespace onnxfit
