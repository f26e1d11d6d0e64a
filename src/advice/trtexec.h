#pragma once

#include <optional>

#include "job/job.h"

namespace onnxfit {

/// How to build an engine from the job's output, if its target has a program for that. `model` is what was saved.
/// `original` is the graph that --data is meant for, or null if that data does not suit `model`.
std::optional<Step> trtexec_step(const Job& job, const Model& model, const Graph* original,
                                 const std::optional<MixedPrecision>& precision = {});

}  // namespace onnxfit
