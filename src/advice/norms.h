#pragma once

#include "job/job.h"

namespace onnxfit {

/// For a target that may compute in float16: warns of the user's normalizations that are spelled out, whose squares
/// overflow there, and offers --simplify if that makes ops of them. `model` fits.
void note_spelled_out_norms(const Job& job, const Model& model, ModelReport& report);

}  // namespace onnxfit
