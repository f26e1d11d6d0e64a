// The entry to mixed precision.
#pragma once

#include <functional>
#include <string>

#include "onnxfit/report.h"
#include "precision/samples.h"
#include "target/target.h"

namespace onnxfit::precision {

struct Request {
  DataType type;
  const Target& target;
  double most_error;
  bool exact;  ///< Masks keep their constants.
  std::function<void(const std::string&)> trace;
};

struct Mixed {
  Model model;
  MixedPrecision report;
  std::vector<Note> assumptions;
};

/// Puts as much of an analysed and named model in half precision as the samples show to be safe. Throws Unmeasurable.
Mixed mix(const Model& model, const Samples& samples, const Request& request);

/// What becomes of a model on a backend that computes all of it in half precision.
struct Rehearsal {
  double error = 0;
  std::vector<FloatNode> out_of_range;  ///< Sought only if the error is above the one that is allowed.
};

/// Throws Unmeasurable.
Rehearsal rehearse(const Model& model, const Samples& samples, DataType type, double most_error);

/// A warning for each tensor that is past the range of `type` on the samples, or near its end. Throws Unmeasurable.
std::vector<Note> overflows(const Model& model, const Samples& samples, DataType type);

}  // namespace onnxfit::precision
