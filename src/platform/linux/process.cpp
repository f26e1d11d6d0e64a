#include "platform/process.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>
#include <mutex>
#include <utility>

#include "onnxfit/error.h"
#include "platform/linux/interrupts.h"
#include "support/text.h"

namespace onnxfit::platform {
namespace {

/// This process's ends of the sockets to its children, which each new child closes.
std::vector<int> parents_ends;
std::mutex parents_ends_mutex;

void send_all(int socket, const void* bytes, std::size_t length) {
  for (std::size_t done = 0; done < length;) {
    const char* rest = static_cast<const char*>(bytes) + done;
    const ssize_t sent = TEMP_FAILURE_RETRY(send(socket, rest, length - done, MSG_NOSIGNAL));
    if (sent <= 0) throw Channel::Closed();
    done += sent;
  }
}

void receive_all(int socket, void* bytes, std::size_t length) {
  for (std::size_t done = 0; done < length;) {
    const ssize_t received = TEMP_FAILURE_RETRY(recv(socket, static_cast<char*>(bytes) + done, length - done, 0));
    if (received <= 0) throw Channel::Closed();
    done += received;
  }
}

[[noreturn]] void run_child(const Channel& channel, const std::function<void(const Channel&)>& body) {
  try {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    body(channel);
  } catch (...) {
    _exit(1);  // Nothing may unwind into the copy of the parent's stack.
  }
  _exit(0);
}

Death death_by(int signal) {
  using enum Death::Cause;
  if (signal == SIGKILL || signal == SIGALRM) return {signal == SIGKILL ? Killed : OutOfTime, strsignal(signal)};
  return {signal == SIGXCPU || std::ranges::count(kInterrupts, signal) > 0 ? Stopped : Crashed, strsignal(signal)};
}

}  // namespace

void Channel::write_number(std::int64_t number) const { send_all(handle_, &number, sizeof number); }

void Channel::write_text(std::string_view text) const {
  write_number(text.size());
  send_all(handle_, text.data(), text.size());
}

std::int64_t Channel::read_number() const {
  std::int64_t number = 0;
  receive_all(handle_, &number, sizeof number);
  return number;
}

std::string Channel::read_text() const {
  std::string text(read_number(), '\0');
  receive_all(handle_, text.data(), text.size());
  return text;
}

void Channel::limit_waiting(int seconds) const {
  const timeval longest = {.tv_sec = seconds};
  setsockopt(handle_, SOL_SOCKET, SO_RCVTIMEO, &longest, sizeof longest);
}

Child::Child(std::string_view what, const std::function<void(const Channel&)>& body) {
  const auto failure = [&](int error) { return SystemError(cat("cannot start ", what, ": ", std::strerror(error))); };
  std::unique_lock lock(parents_ends_mutex);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw failure(errno);
  process_ = fork();
  const int error = errno;
  channel_.handle_ = ends[process_ == 0 ? 1 : 0];
  close(ends[process_ == 0 ? 0 : 1]);
  if (process_ == 0) {
    for (const int end : std::exchange(parents_ends, {})) close(end);
    lock.unlock();
    run_child(channel_, body);
  }
  if (process_ < 0) {
    close(channel_.handle_);
    throw failure(error);
  }
  parents_ends.push_back(channel_.handle_);
}

Death Child::stop() {
  constexpr int kMillisecondsToTidyUp = 2000;
  if (process_ == 0) return {};
  kill(process_, SIGTERM);
  kill(process_, SIGCONT);
  shutdown(channel_.handle_, SHUT_WR);  // Ends an idle child that ignores SIGTERM.
  pollfd hang_up{.fd = channel_.handle_};
  poll(&hang_up, 1, kMillisecondsToTidyUp);
  kill(process_, SIGKILL);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(process_, &status, 0));
  process_ = 0;

  const std::scoped_lock lock(parents_ends_mutex);
  std::erase(parents_ends, channel_.handle_);
  close(std::exchange(channel_.handle_, -1));
  return WIFSIGNALED(status) ? death_by(WTERMSIG(status)) : Death();
}

void confine(std::int64_t most_bytes, bool threaded) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);

  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);

  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit memory{};
  getrlimit(RLIMIT_AS, &memory);
  // Every thread reserves addresses for a stack and a heap that it hardly touches.
  const std::int64_t reserved = threaded ? sysconf(_SC_NPROCESSORS_ONLN) * (std::int64_t{128} << 20) : 0;
  memory.rlim_cur = std::min<rlim_t>(memory.rlim_cur, pages * sysconf(_SC_PAGESIZE) + reserved + most_bytes);
  setrlimit(RLIMIT_AS, &memory);
}

void limit_time(int seconds) { alarm(seconds); }

void trim_heap() { malloc_trim(0); }

struct Supervisor::Signals {
  sigset_t mask_before{};
  int pending = -1;  // Readable once an interrupt has come.
};

Supervisor::Supervisor() : signals_(std::make_unique<Signals>()) {
  std::signal(SIGCHLD, SIG_DFL);  // If whoever started us ignores it, we could not learn how a child ended.
  sigset_t held;
  sigemptyset(&held);
  for (const int signal : kInterrupts) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) sigaddset(&held, signal);
  }
  signals_->pending = signalfd(-1, &held, SFD_CLOEXEC);
  sigprocmask(SIG_BLOCK, signals_->pending >= 0 ? &held : nullptr, &signals_->mask_before);
}

Supervisor::~Supervisor() {
  close(signals_->pending);
  sigprocmask(SIG_SETMASK, &signals_->mask_before, nullptr);
}

std::vector<bool> Supervisor::wait(const std::vector<const Channel*>& channels, double seconds) const {
  std::vector<pollfd> sources = {{signals_->pending, POLLIN}};
  for (const Channel* channel : channels) sources.push_back({channel->handle_, POLLIN});
  if (poll(sources.data(), sources.size(), static_cast<int>(std::ceil(seconds * 1000))) < 0 && errno != EINTR) {
    throw SystemError(cat("cannot wait for the workers: ", std::strerror(errno)));
  }
  // Unwinding stops the children, and then lets the signal through.
  if (sources.front().revents != 0) throw SystemError("interrupted");
  std::vector<bool> ready(channels.size());
  for (std::size_t i = 0; i < ready.size(); ++i) ready[i] = sources[i + 1].revents != 0;
  return ready;
}

}  // namespace onnxfit::platform
