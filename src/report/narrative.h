// The report in words.
#pragma once

#include <string>

#include "onnxfit/report.h"
#include "report/page.h"

namespace onnxfit {

/// One line that says no more than is known.
std::string verdict(Command command, const ModelReport& model);

/// All about one model and target.
Page narrate(Command command, const ModelReport& model);

/// All models, and a table of them if there are several.
Page narrate(const Report& report);

}  // namespace onnxfit
