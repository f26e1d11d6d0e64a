// The inputs on which a model is measured, and the error of another on them.
#pragma once

#include <stdexcept>
#include <vector>

#include "graph/model.h"
#include "onnxfit/options.h"
#include "verify/datum.h"

namespace onnxfit::precision {

/// ONNX Runtime does not run the model, or no inputs can be had for it.
struct Unmeasurable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Sample {
  Data inputs;
  Data outputs;  ///< In float32.
};

struct Samples {
  std::vector<Sample> sets;
  bool generated = false;
  std::vector<Note> warnings;
};

/// Runs an analysed model on the sets of `options.data`, which are read for the graph that they are `meant_for`, or
/// else on generated inputs. Throws Unmeasurable, and InputError for unusable data.
Samples take_samples(const Model& model, const Graph& meant_for, const VerifyOptions& options);

/// The largest error of any output on any sample, as a share of that output's norm. It is infinite if a shape differs,
/// a number is no longer finite, or a run fails.
///
/// ONNX Runtime on a CPU computes halves in float32 and drops the casts between, which hides overflow. So this rounds
/// after every node of the main graph, as a GPU does. Throws Unmeasurable if the model does not load.
double error_of(const Model& mixed, const Samples& samples);

}  // namespace onnxfit::precision
