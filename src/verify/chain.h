// Runs the files of the rewritten model.
#pragma once

#include <list>

#include "verify/trials.h"

namespace onnxfit::verify {

/// Its one file, or those of its parts in turn, each on the inputs and on the outputs of those before it.
class Chain {
 public:
  explicit Chain(const Task& task);

  /// Gives the outputs of all parts, or the first fault.
  RunResult run(const Data& inputs);
  bool loaded() const;

 private:
  std::list<Runner> runners_;
  std::vector<PaddedAxis> padded_;
};

/// For parts that could be compared with the original only as one joined model: a failure if their files, run in a
/// chain, do not do what that model does.
std::optional<Verification> chain_differs_from_joined(const Task& task);

}  // namespace onnxfit::verify
