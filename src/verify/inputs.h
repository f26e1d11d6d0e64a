// Makes inputs that exercise a model.
#pragma once

#include <unordered_set>
#include <vector>

#include "onnxfit/note.h"
#include "verify/datum.h"
#include "verify/elements.h"
#include "verify/port.h"

namespace onnxfit::verify {

/// What the inputs may hold follows from the original and from the stated assumptions. Of the rewritten model, only the
/// types of its inputs count otherwise.
class InputMaker {
 public:
  InputMaker(const Ports& ports, const Graph& original, const Graph& rewritten, const std::vector<Note>& assumptions,
             std::uint64_t seed);

  /// A value for each port, or for `only` some, in the type of its facts.
  Data make(const Sizes& sizes, Style style, bool (*only)(const Value&) = nullptr);
  /// A value for one port, with elements around `number`, or `exact`ly that. Null if it is not made of numbers.
  TensorPtr make_near(std::size_t port, const Sizes& sizes, double number, bool exact);
  /// The styles that tell more than Plain and Edges do, going by the inputs made so far.
  const std::set<Style>& further_styles() const { return further_styles_; }

 private:
  using ValueSet = std::unordered_set<const Value*>;

  Demand demand_for(const Port& port, const Ints& dims, Tracer& tracer);
  TensorPtr make_tensor(const Port& port, const Ints& dims, const Demand& demand, Style style);

  const Ports& ports_;
  ValueSet assumed_;       // The values from which a tensor under an assumption is computed.
  ValueSet selecting_;     // Those that decide what is selected.
  ValueSet needs_a_true_;  // Those that may hide the keys of an attention.
  ValueSet unpadded_;      // Masks that give lengths to an op which leaves padding undefined.
  bool may_be_large_;
  Sizes any_sizes_;
  Tracer in_rewritten_;
  std::set<Style> further_styles_;
  Random random_;
};

/// Whether values can be made for something with these facts.
bool can_make(const Facts& facts);

inline constexpr std::int64_t kMostInputElements = std::int64_t{1} << 26;
bool is_affordable(const Sizes& sizes);

}  // namespace onnxfit::verify
