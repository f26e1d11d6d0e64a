// Finds inputs on which a model runs.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "onnxfit/options.h"
#include "onnxfit/verification.h"
#include "verify/branches.h"
#include "verify/compare.h"
#include "verify/data_sets.h"
#include "verify/part.h"
#include "verify/port.h"
#include "verify/tolerances.h"

namespace onnxfit::verify {

/// What every step of a verification works from.
struct Task {
  const Model& original;
  const Model& rewritten;
  const VerifyOptions& options;
  const std::vector<Note>& assumptions;
  Ports inputs;
  std::vector<DataSet> given;
  Tolerances tolerances;
  std::span<const Model> parts;  ///< If `rewritten` has no file of its own: those of its parts, in running order.
};

struct Trial {
  enum class Kind {
    Given,
    Generated,
    Unequal,  ///< Sizes of one name differ.
    Empty,    ///< An input has no elements.
  };

  std::string label;  ///< Tells the user which inputs these are.
  Data inputs;
  RunResult result;
  Kind kind = Kind::Given;
  Taken taken;
};

struct Trials {
  std::vector<Trial> ran;
  std::vector<Trial> failed;  ///< Only the first keeps its inputs.
  std::vector<Note> warnings;
  std::vector<Branch> branches;  ///< Those that were watched.

  bool too_large() const { return !failed.empty() && failed.back().result.fault == Fault::TooLarge; }
};

/// Runs the given data sets, and generated ones of several sizes and styles, with milder ones in place of those that
/// fail. `ports` are the models' inputs, and perhaps tensors at which they are cut. It tries to take each branch of the
/// `watched` parts, of which the first is the runner's.
Trials run_trials(const Task& task, const Ports& ports, Runner& runner, const std::vector<Part>& watched = {});

}  // namespace onnxfit::verify
