// One time step of an LSTM, a GRU or an RNN.
#pragma once

#include "rewrite/builder.h"

namespace onnxfit {

/// The inputs of all three ops. Only LSTM has the last two.
inline constexpr std::size_t kSequence = 0;
inline constexpr std::size_t kWeights = 1;
inline constexpr std::size_t kRecurrence = 2;
inline constexpr std::size_t kBiases = 3;
inline constexpr std::size_t kLengths = 4;
inline constexpr std::size_t kInitialHidden = 5;
inline constexpr std::size_t kInitialCell = 6;
inline constexpr std::size_t kPeepholes = 7;

/// Both are [batch, hidden size]. An empty one is all zeros.
struct State {
  Val hidden;
  Val memory;  ///< Only LSTM has it.
};

/// An op that stands for one of the names in the attribute `activations`.
struct Activation {
  std::string op;
  std::optional<float> alpha = {};
  std::optional<float> beta = {};
};

/// One direction of a recurrent node, whose sequence comes before its batch.
class Cell {
 public:
  Cell(Builder& b, const Match& node, int direction);

  State initial_state() const { return {own(kInitialHidden), own(kInitialCell)}; }
  State step(std::int64_t time, const State& state) const;

 private:
  State lstm_step(Val input, const State& state) const;
  Val gru_step(Val input, Val hidden) const;

  /// This direction's part of an input, if that is given.
  Val own(std::size_t input) const;
  /// Of gates that lie side by side along the last axis, `count` from `first` on.
  Val gates(Val all, std::int64_t first, std::int64_t count = 1) const;
  Val times(Val hidden, Val matrix) const { return hidden ? b_.matmul(hidden, matrix) : Val(); }
  Val activate(std::size_t index, Val x) const;
  Val clipped(Val x) const;

  Builder& b_;
  const Match& node_;
  int direction_;
  std::int64_t size_;
  std::vector<Activation> activations_;
  Val inputs_;            ///< What the sequence and the biases add to the gates, for all steps at once.
  Val recurrence_;        ///< [hidden size, gates]
  Val reset_recurrence_;  ///< Of a GRU that resets before it multiplies: the last gate's part, which the above lacks.
  Val recurrence_bias_;   ///< Of a GRU that resets afterwards, where it cannot be added to the inputs.
  Vals peepholes_;
};

}  // namespace onnxfit
