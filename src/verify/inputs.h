// Makes inputs that exercise a model.
#pragma once

#include <cstdint>
#include <unordered_set>
#include <vector>

#include "onnxfit/note.h"
#include "verify/datum.h"
#include "verify/elements.h"

namespace onnxfit::verify {

class InputMaker {
 public:
  InputMaker(const Ports& ports, const Graph& original, const Graph& rewritten, const std::vector<Note>& assumptions,
             std::uint64_t seed);

  /// A value for each port, in the type of its facts, that both models can hold.
  Data make(const Sizes& sizes, Style style);
  /// Whether any of those made so far was a mask.
  bool made_masks() const { return made_masks_; }

 private:
  Demand demand_for(const Port& port, const Ints& dims, const Sizes& sizes) const;
  TensorPtr make_tensor(const Port& port, const Ints& dims, const Sizes& sizes, Style style);

  const Ports& ports_;
  std::unordered_set<const Value*> assumed_;  // The values from which a tensor under an assumption is computed.
  bool needs_a_true_;
  bool made_masks_ = false;
  Random random_;
};

/// Whether values can be made for something with these facts.
bool can_make(const Facts& facts);

}  // namespace onnxfit::verify
