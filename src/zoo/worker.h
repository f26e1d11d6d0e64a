// One long-lived process that does task after task.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace onnxfit {

class Channel;

/// Numbered tasks. Both functions are called in a worker.
struct Work {
  /// The bytes of memory to be granted before the task starts. 0 starts it at once.
  std::function<std::int64_t(std::size_t task)> weigh;
  std::function<std::string(std::size_t task)> perform;
};

/// The parent's side of a fork of this process, which goes when its parent does.
class Worker {
 public:
  struct Message {
    enum class Kind { Result, NeedsMemory, Gone };

    Kind kind;
    std::string result;
    std::int64_t bytes = 0;
  };

  /// `in_child` runs first in the new process. Throws SystemError.
  Worker(const Work& work, const std::function<void()>& in_child);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  void start(std::size_t task);
  /// Answers NeedsMemory.
  void grant();
  /// Becomes readable when `receive` has something to return.
  int descriptor() const { return descriptor_; }
  Message receive();

  /// Ends the process, after a moment for it to remove its temporary files. Returns its status, as from `waitpid`.
  int stop();
  /// For a later fork, which must neither talk to this worker nor end it.
  void disown();

 private:
  void send(std::int64_t number);

  pid_t process_ = 0;
  int descriptor_ = -1;
  std::unique_ptr<Channel> channel_;
};

}  // namespace onnxfit
