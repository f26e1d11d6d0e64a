#pragma once

#include <string>
#include <vector>

#include "onnxfit/report.h"

namespace onnxfit {

/// The JSON reports in these files as one. Shards give the report of a single run over their zoo, and anything else is
/// put end to end. Throws InputError if a shard is missing or repeated, or the reports do not belong together.
Report merge_reports(const std::vector<std::string>& paths);

}  // namespace onnxfit
