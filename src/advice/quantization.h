// What a report says where a quantized model does not stay quantized.
#pragma once

#include "job/job.h"

namespace onnxfit {

/// Leaves one warning of lost quantization in the report of a model that now fits, and adds how to quantize the model
/// so that the target keeps it. It leaves none if `--dequantize` asked for the loss.
void note_lost_quantization(const Job& job, const Fitted& fitted, ModelReport& report);

}  // namespace onnxfit
