// The parent sends a task's number. The worker answers with a number of bytes, and waits for them to be granted, or
// with kResult and the result.
#include "zoo/worker.h"

#include <malloc.h>
#include <mimalloc.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "onnxfit/error.h"
#include "support/text.h"
#include "verify/channel.h"

namespace onnxfit {
namespace {

constexpr std::int64_t kResult = 0;
constexpr int kMillisecondsToTidyUp = 2000;
/// A worker that falls silent in the middle of a message must not hang its parent.
constexpr timeval kLongestPause = {.tv_sec = 60};

void give_memory_back() {
  mi_collect(true);
  malloc_trim(0);
}

[[noreturn]] void serve(int descriptor, const Work& work) {
  try {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    Channel channel(descriptor);
    for (;;) {
      const std::size_t task = channel.read_number();
      const std::int64_t bytes = work.weigh(task);
      if (bytes > 0) {
        channel.write_number(bytes);
        channel.read_number();
      }
      const std::string result = work.perform(task);
      if (bytes > 0) give_memory_back();  // What was granted is about to be granted to another.
      channel.write_number(kResult);
      channel.write_text(result);
    }
  } catch (...) {
    _exit(1);  // Nothing may unwind into the copy of the parent's stack.
  }
}

[[noreturn]] void fail_to_start(int error) {
  throw SystemError(cat("cannot start a worker process: ", std::strerror(error)));
}

}  // namespace

Worker::Worker(const Work& work, const std::function<void()>& in_child) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to_start(errno);
  descriptor_ = ends[0];
  channel_ = std::make_unique<Channel>(descriptor_);
  setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &kLongestPause, sizeof kLongestPause);
  process_ = fork();
  if (process_ == 0) {
    disown();
    in_child();
    serve(ends[1], work);
  }
  const int error = errno;
  close(ends[1]);
  if (process_ < 0) fail_to_start(error);
}

Worker::~Worker() { stop(); }

void Worker::start(std::size_t task) { send(task); }

void Worker::grant() { send(0); }

void Worker::send(std::int64_t number) {
  try {
    channel_->write_number(number);
  } catch (const Channel::Closed&) {
    return;  // `receive` will say so.
  }
}

Worker::Message Worker::receive() {
  try {
    const std::int64_t bytes = channel_->read_number();
    if (bytes != kResult) return {.kind = Message::Kind::NeedsMemory, .bytes = bytes};
    return {Message::Kind::Result, channel_->read_text()};
  } catch (const Channel::Closed&) {
    return {Message::Kind::Gone};
  }
}

int Worker::stop() {
  int status = 0;
  if (process_ > 0) {
    kill(process_, SIGTERM);
    kill(process_, SIGCONT);
    shutdown(descriptor_, SHUT_WR);  // Ends an idle one that ignores SIGTERM.
    pollfd hang_up{.fd = descriptor_};
    poll(&hang_up, 1, kMillisecondsToTidyUp);
    kill(process_, SIGKILL);
    while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
    }
  }
  disown();
  return status;
}

void Worker::disown() {
  process_ = 0;
  descriptor_ = -1;
  channel_.reset();
}

}  // namespace onnxfit
