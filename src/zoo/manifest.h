// The file that gives a zoo's models their targets and options. docs/zoo.md describes it.
#pragma once

#include <string>
#include <vector>

#include "pipeline/plan.h"

namespace onnxfit {

/// The tasks of `convert` or `check`, by model and then by target. `output` and `given` are the command line's, and
/// overrule the manifest. Throws InputError.
std::vector<Task> read_manifest(const std::string& path, Command command, const std::string& output,
                                const Options& given, Planner& planner);

}  // namespace onnxfit
