// What a conversion does to the model's work.
#pragma once

#include "graph/model.h"
#include "onnxfit/report.h"

namespace onnxfit {

/// Sets `work_ratio`, and warns of a result that is several times the work. Both models are analysed.
void note_cost(const Model& original, const Model& result, ModelReport& report);

}  // namespace onnxfit
