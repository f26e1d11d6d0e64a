#pragma once

#include <optional>

#include "pipeline/job.h"

namespace onnxfit {

/// How to build an engine from the job's output, if its target is TensorRT. `model` is what is saved at `saved_path`.
std::optional<Step> trtexec_step(const Job& job, const Model& model, const std::string& saved_path);

}  // namespace onnxfit
