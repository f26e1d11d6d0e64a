#pragma once

#include <optional>

#include "cli/arguments.h"
#include "report/shard_label.h"

namespace onnxfit {

/// Logs the report's errors, prints it and writes it to the files that were asked for. Returns the exit code.
int publish(const Report& report, const Arguments& arguments, const std::optional<ShardLabel>& shard = {});

}  // namespace onnxfit
