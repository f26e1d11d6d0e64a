// One long-lived process that does task after task.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "platform/process.h"

namespace onnxfit {

/// Numbered tasks. Both functions are called in a worker.
struct Work {
  /// The bytes of memory to be granted before the task starts. 0 starts it at once.
  std::function<std::int64_t(std::size_t task)> weigh;
  std::function<std::string(std::size_t task)> perform;
};

/// The parent's side of a worker process.
class Worker {
 public:
  struct Message {
    enum class Kind { Result, NeedsMemory, Gone };

    Kind kind;
    std::string result;
    std::int64_t bytes = 0;
  };

  /// Throws SystemError if the process cannot be started.
  explicit Worker(const Work& work);

  void start(std::size_t task) const { send(task); }
  /// Lets a worker that has sent NeedsMemory go on.
  void grant() const { send(0); }
  const platform::Channel& channel() const { return child_.channel(); }
  Message receive() const;
  platform::Death stop() { return child_.stop(); }

 private:
  void send(std::int64_t number) const;

  platform::Child child_;
};

}  // namespace onnxfit
