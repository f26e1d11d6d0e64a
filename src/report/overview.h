#pragma once

#include "onnxfit/report.h"
#include "report/page.h"

namespace onnxfit {

/// A web page is read from its top, and a terminal shows the end of what was printed.
enum class Summary { First, Last };

/// All models in words. If there are several, there is also a summary: a table of them, and their ranked blockers.
Page overview(const Report& report, Summary place);

}  // namespace onnxfit
