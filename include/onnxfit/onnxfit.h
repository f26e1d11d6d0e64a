// The public API. A model that cannot be read or converted has that in its entry of the report. Only what is wrong
// with the request as a whole, such as an unknown target, throws InputError.
//
// Models are done one after the other, and no signal handler is installed. A large one takes a second thread, which
// calls no listener and ends before the call returns. Only verification starts a process: a short-lived child for
// ONNX Runtime, whose crash must not be the caller's.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "onnxfit/error.h"
#include "onnxfit/options.h"
#include "onnxfit/report.h"

namespace onnxfit {

/// Hears of the work while it goes on. Either function may be left empty.
struct Listener {
  std::function<void(const std::string& line)> trace;
  std::function<void(const ModelReport& model, std::size_t done, std::size_t total)> finished;
};

/// Rewrites, checks, verifies and saves each model. `paths` are files or folders.
/// `output` is a file if it ends in ".onnx", and otherwise a folder that mirrors the input tree.
/// For a single model it may be empty, which means NAME.TARGET.onnx beside that model.
Report convert(const std::vector<std::string>& paths, const std::string& output, const Options& options,
               const Listener& listener = {});

/// Lists all that a target refuses in each model, and whether `convert` removes it. Writes nothing.
/// `options.target` may be a list: "a,b,c", "tensorrt-*" or "all".
Report check(const std::vector<std::string>& paths, const Options& options, const Listener& listener = {});

std::string version();

}  // namespace onnxfit
