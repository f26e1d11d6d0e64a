// Each command returns the exit code, or throws.
#pragma once

#include "cli/arguments.h"

namespace onnxfit {

inline constexpr int kWrongUsage = 2;
inline constexpr int kFailed = 4;

int run_convert(const Arguments& arguments);
int run_check(const Arguments& arguments);
int run_merge(const Arguments& arguments);
int run_split(const Arguments& arguments);
int run_verify(const Arguments& arguments);
int run_targets(const Arguments& arguments);
int run_rules(const Arguments& arguments);
int run_version(const Arguments& arguments);

}  // namespace onnxfit
