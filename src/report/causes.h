// Blockers, grouped so that a reader meets each cause once.
#pragma once

#include <string>
#include <vector>

#include "onnxfit/report.h"
#include "report/page.h"

namespace onnxfit {

struct Cause {
  std::vector<const Blocker*> blockers;   ///< Those that one explanation covers. Never empty.
  std::vector<const Blocker*> followers;  ///< Those that only follow from these.

  const Blocker& first() const { return *blockers.front(); }
};

/// Those that `convert` cannot remove come first, and of those the ones with the most effects.
std::vector<Cause> causes(const std::vector<Blocker>& blockers);

/// The op, or else "Tensors" or "The model".
std::string subject(const Cause& cause);

/// "2 problems in 5 nodes"
std::string tally(const std::vector<Cause>& causes);

/// An item for the cause: where it is, what it is, and what becomes of it.
void describe(const Cause& cause, Page& page);

}  // namespace onnxfit
