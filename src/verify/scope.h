// The runs on which two models need not agree.
#pragma once

#include "verify/diagnose.h"

namespace onnxfit::verify {

/// Whether one of the assumptions has one of these codes.
bool assumes(const std::vector<Note>& assumptions, std::initializer_list<std::string_view> codes);

/// Whether an assumption is about sizes, and so leaves the elements of the inputs free.
bool is_about_sizes(const Note& assumption);

/// Takes out of `trials.ran` and `answers`, which pair up, the trials on which the two disagree and need not: those of
/// generated inputs on which the original breaks a stated assumption (an empty tensor, too many rows, integers that
/// wrap), or does what the standard leaves undefined (the mean of nothing).
///
/// ONNX Runtime has many faults on empty tensors. So a trial on which the answer is an error for an empty input goes
/// too, and makes `verdict` Partial, with a warning and a clause that its message gains.
void set_aside(const Comparison& comparison, Trials& trials, std::vector<RunResult>& answers, Verification& verdict);

inline constexpr std::string_view kNoneInScope =
    "no inputs were found that suit the assumptions and on which the original is defined; --data can give some";

}  // namespace onnxfit::verify
