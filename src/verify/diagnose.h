#pragma once

#include <string>

#include "verify/trials.h"

namespace onnxfit::verify {

/// The rule that made `value`, or else the nearest one that made something it is computed from, not looking beyond
/// the values named in `trusted`. Empty if there is none.
std::string rule_behind(const Value& value, const std::set<std::string>& trusted = {});

/// Compares the outputs that both parts gave on a trial's inputs. Returns whether `verdict` is now a failure.
///
/// If they differ, the rewritten part runs again with the original's value fed in at every tensor that the two share,
/// so that each step is judged on its own. The first step that differs then is to blame. If none does, only rounding
/// has grown: `verdict` gets a warning, and becomes Partial unless that rounding flipped a tie.
bool judge(const Task& task, const Part& original, const Part& rewritten, const Trial& trial, const Data& expected,
           const Data& actual, Verification& verdict);

}  // namespace onnxfit::verify
