// One model's report in words.
#pragma once

#include <string>

#include "onnxfit/report.h"
#include "report/page.h"

namespace onnxfit {

bool is_error(Status status);
Tone tone_of(Status status);
/// ", under 2 assumptions, at about 12 times the work", or nothing.
std::string conditions(const ModelReport& model);
/// "same numbers on ONNX Runtime"
std::string numbers(const ModelReport& model);

/// One line that says no more than is known.
std::string verdict(Command command, const ModelReport& model);

/// All about one model and target.
Page narrate(Command command, const ModelReport& model);

}  // namespace onnxfit
