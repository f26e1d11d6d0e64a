// Runs a model on ONNX Runtime in a child process, so that a crash, a hang or a huge allocation is only an answer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "graph/model.h"
#include "platform/process.h"
#include "verify/datum.h"

namespace onnxfit {

/// Why a model gave no outputs.
enum class Fault {
  None,
  Unsupported,  ///< The model may be fine, but ONNX Runtime lacks a kernel or a plugin, or is absent.
  Invalid,      ///< It refused to load the model.
  BadRun,       ///< It failed on these inputs.
  Crash,
  TooLarge,  ///< It passed the limit on memory or on time.
};

struct RunResult {
  bool ok() const { return fault == Fault::None; }

  Fault fault = Fault::None;
  std::string message;  ///< Of a fault, in one line.
  Data outputs;
};

/// A model as ONNX Runtime takes it, and what it may use.
struct Program {
  /// Its file, which must hold what `model` does.
  static Program on_disk(const Model& model);
  /// The graph as it is now. All its values must have names.
  static Program in_memory(const Model& model);

  std::string path;   ///< Empty if `bytes` holds it.
  std::string bytes;  ///< A ModelProto.
  Data weights;       ///< Fed along with every run. Those on disk are read only by the child.
  std::int64_t most_bytes = std::int64_t{4} << 30;
  int most_seconds = 60;  ///< For loading, and for each run.
  bool threaded = false;
};

class Session {
 public:
  /// Loads the program. Throws SystemError if no process can be started.
  explicit Session(Program program);

  /// How loading went. If it failed, so does every run.
  const RunResult& loaded() const { return loaded_; }
  /// Inputs that the model does not have are ignored. After a crash, the next run starts afresh.
  RunResult run(const Data& inputs);

 private:
  void start();
  RunResult exchange(const Data* inputs);

  Program program_;
  RunResult loaded_;
  std::optional<platform::Child> child_;
};

/// Runs the graph as it is in memory, once.
RunResult run_model(const Model& model, const Data& inputs);

/// The newest opset of the standard domain that ONNX Runtime loads; 0 if it is absent.
int newest_runnable_opset();

}  // namespace onnxfit
