// The formats that programs read.
#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "onnxfit/report.h"

namespace onnxfit {

/// As docs/report.schema.json describes it.
std::string as_json(const Report& report);
/// A suite for each target, with a case for each model.
std::string as_junit(const Report& report);

/// Named texts and lists of texts, such as the facts about a rule.
using Record = std::vector<std::pair<std::string, std::variant<std::string, std::vector<std::string>>>>;
/// An array of objects.
std::string as_json(const std::vector<Record>& records);

/// "fits", "fixable", "does-not-fit", "mismatch" or "error".
std::string to_text(Status status);

}  // namespace onnxfit
