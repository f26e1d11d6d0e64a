// --fail-on: the warnings and assumptions that make a result a failure.
#pragma once

#include <string>
#include <vector>

#include "onnxfit/report.h"
#include "target/target.h"

namespace onnxfit {

/// Throws InputError for a word that is neither "warning", "assumption", a code of ours nor the id of a limit of the
/// target, since a misspelled one would let everything pass. `verify` has no target.
void check_fail_on(const std::vector<std::string>& lists, const Target* target);

/// The codes of the report's warnings and assumptions that are among those asked for. Empty unless the model fits, or
/// would after `convert`.
std::vector<std::string> failing_codes(const std::vector<std::string>& lists, const ModelReport& report);

}  // namespace onnxfit
