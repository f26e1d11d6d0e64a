#pragma once

#include "onnxfit/report.h"
#include "report/page.h"

namespace onnxfit {

/// All models in words. If there are several, a table of them follows, and the ranking of their blockers.
Page overview(const Report& report);

}  // namespace onnxfit
