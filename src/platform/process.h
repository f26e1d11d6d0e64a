// Child processes, in which work may crash, hang or run out of memory without harm to the parent.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace onnxfit::platform {

/// One end of the connection between a process and its child. Reading and writing throw Closed once the other has gone.
class Channel {
 public:
  struct Closed : std::runtime_error {
    Closed() : std::runtime_error("the other process has gone") {}
  };

  void write_number(std::int64_t number) const;
  void write_text(std::string_view text) const;
  std::int64_t read_number() const;
  std::string read_text() const;

  /// From now on, a read that gets nothing for this long throws Closed too.
  void limit_waiting(int seconds) const;

 private:
  friend class Child;
  friend class Supervisor;

  int handle_ = -1;
};

/// How a child ended.
struct Death {
  enum class Cause {
    Crashed,    ///< It failed, or exited by itself.
    Killed,     ///< It was given no say, as when the machine runs out of memory.
    Stopped,    ///< It was interrupted, or passed a limit on CPU time that is not ours.
    OutOfTime,  ///< It passed the limit of `limit_time`.
  };

  Cause cause = Cause::Crashed;
  std::string words = "it exited";  ///< The system's own, such as "Segmentation fault".
};

/// A child process, which ends when this object or the parent process does.
class Child {
 public:
  /// Runs `body` in the child. It may read all that is in memory now, and must answer only through its channel: Linux
  /// forks, and a system that cannot may use a thread. Throws a SystemError that says "cannot start " and `what`.
  Child(std::string_view what, const std::function<void(const Channel&)>& body);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { stop(); }

  const Channel& channel() const { return channel_; }
  /// Ends the child if it still runs, after a moment for it to remove its temporaries.
  Death stop();

 private:
  int process_ = 0;
  Channel channel_;
};

/// A child calls this to give up its parent's signal handlers and terminal, and to cap how much more memory it may
/// take.
void confine(std::int64_t most_bytes, bool threaded);
/// A confined child calls this to be ended after so many seconds from now. 0 lifts the limit.
void limit_time(int seconds);
/// Returns the memory that the C library holds unused to the system.
void trim_heap();

/// Waits for several children at once. It puts off interrupts while it lives, so that the children can be stopped
/// before the program ends. Only a program with one thread may have one.
class Supervisor {
 public:
  Supervisor();
  ~Supervisor();

  /// Waits until some of the channels have something to read or have closed, or for so many seconds, and says which.
  /// Throws SystemError once an interrupt has come.
  std::vector<bool> wait(const std::vector<const Channel*>& channels, double seconds) const;

 private:
  struct Signals;
  std::unique_ptr<Signals> signals_;
};

}  // namespace onnxfit::platform
