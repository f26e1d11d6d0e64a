// The parent sends a task's number. The worker answers with a number of bytes, and waits for them to be granted, or
// with kResult and the result.
#include "zoo/worker.h"

#include <mimalloc.h>

namespace onnxfit {
namespace {

constexpr std::int64_t kResult = 0;
/// A worker that falls silent in the middle of a message must not hang its parent.
constexpr int kLongestPauseSeconds = 60;

[[noreturn]] void serve(const platform::Channel& channel, const Work& work) {
  for (;;) {
    const std::size_t task = channel.read_number();
    const std::int64_t bytes = work.weigh(task);
    if (bytes > 0) {
      channel.write_number(bytes);
      channel.read_number();
    }
    const std::string result = work.perform(task);
    if (bytes > 0) {  // What was granted is about to be granted to another.
      mi_collect(true);
      platform::trim_heap();
    }
    channel.write_number(kResult);
    channel.write_text(result);
  }
}

}  // namespace

Worker::Worker(const Work& work)
    : child_("a worker process", [&](const platform::Channel& to_parent) { serve(to_parent, work); }) {
  channel().limit_waiting(kLongestPauseSeconds);
}

void Worker::send(std::int64_t number) const {
  try {
    channel().write_number(number);
  } catch (const platform::Channel::Closed&) {
    return;  // `receive` will say so.
  }
}

Worker::Message Worker::receive() const {
  try {
    const std::int64_t bytes = channel().read_number();
    if (bytes != kResult) return {.kind = Message::Kind::NeedsMemory, .bytes = bytes};
    return {Message::Kind::Result, channel().read_text()};
  } catch (const platform::Channel::Closed&) {
    return {Message::Kind::Gone};
  }
}

}  // namespace onnxfit
