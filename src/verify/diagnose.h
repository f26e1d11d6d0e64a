#pragma once

#include <string>

#include "verify/trials.h"

namespace onnxfit::verify {

/// The rule that made `value`, or else the nearest one that made something it is computed from, not looking beyond
/// the values named in `trusted`. Empty if there is none.
std::string rule_behind(const Value& value, const std::set<std::string>& trusted = {});

/// What ONNX Runtime is known to get wrong in a node that `value` is computed by, on such inputs.
std::optional<std::string> fault_behind(const Value& value, const Data& inputs);

/// The first output of `expected` that `actual` lacks or differs in, and how.
std::optional<std::string> first_difference(const Task& task, const RunResult& expected, const RunResult& actual);

/// Whether the warning tells that the outputs differ by quantized levels, although no step is to blame.
bool is_about_quantization(const Note& warning);

/// What is held against what.
struct Comparison {
  const Task& task;
  Part original;
  Part rewritten;
  bool of_files = false;  ///< The parts are the whole models, and their files were run.
};

/// Compares the outputs that both parts gave on a trial's inputs. Returns whether `verdict` is now a failure.
///
/// If they differ, the rewritten part runs again with the original's value fed in at every tensor that the two share,
/// so that each step is judged on its own. The first step that differs then is to blame, unless ONNX Runtime is known
/// to get it wrong. If none does, only rounding has grown. What excuses a difference becomes a warning of `verdict`,
/// and makes it Partial unless rounding flipped a tie, or the rewrite has said that it leaves out quantization.
bool judge(const Comparison& comparison, const Trial& trial, const Data& expected, const Data& actual,
           Verification& verdict);

}  // namespace onnxfit::verify
