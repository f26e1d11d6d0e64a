#include "zoo/pool.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstring>
#include <deque>
#include <list>
#include <utility>

#include "io/file.h"
#include "onnxfit/error.h"
#include "support/text.h"

namespace onnxfit {
namespace {

constexpr double kLongestWait = 3600;

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

/// Puts off the signals that end the program for as long as it lives.
class HeldSignals {
 public:
  HeldSignals() {
    sigset_t held;
    sigemptyset(&held);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
      struct sigaction action{};
      if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) sigaddset(&held, signal);
    }
    pending_ = Descriptor(signalfd(-1, &held, SFD_CLOEXEC));
    sigprocmask(SIG_BLOCK, pending_ ? &held : nullptr, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { release(); }

  /// Readable once one has come.
  int descriptor() const { return pending_.get(); }
  void release() const { sigprocmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
  Descriptor pending_;
};

/// A worker, and the task that it has.
struct Seat {
  Seat(const Work& work, const std::function<void()>& in_child) : worker(work, in_child) {}

  Worker worker;
  std::size_t task = 0;
  std::int64_t weight = 0;
  std::optional<double> waiting_since;  ///< For memory.
  double deadline = 0;
  bool has_news = false;
};

class Pool {
 public:
  using Finished = std::function<void(std::size_t, const Outcome&)>;

  Pool(const Work& work, const PoolLimits& limits, const Finished& finished)
      : work_(work), limits_(limits), finished_(finished), most_workers_(limits.workers) {}

  void run() {
    for (hire(); !seats_.empty(); hire()) {
      wait();
      for (auto seat = seats_.begin(); seat != seats_.end();)
        seat = attend(*seat) ? std::next(seat) : seats_.erase(seat);
      grant_memory();
    }
  }

 private:
  bool has_more() const { return next_ < limits_.timeouts.size(); }

  void hire() {
    const auto in_child = [&] {
      for (Seat& seat : seats_) seat.worker.disown();
      signals_.release();
    };
    while (has_more() && std::ssize(seats_) < most_workers_) {
      try {
        assign(seats_.emplace_back(work_, in_child));
      } catch (const SystemError&) {
        if (seats_.empty()) throw;
        most_workers_ = std::ssize(seats_);
      }
    }
  }

  void assign(Seat& seat) {
    seat.task = next_++;
    seat.deadline = now() + limits_.timeouts[seat.task].value_or(INFINITY);
    seat.worker.start(seat.task);
  }

  /// Until a worker has news, or a deadline has come.
  void wait() {
    std::vector<pollfd> sources = {{signals_.descriptor(), POLLIN}};
    double seconds = kLongestWait;
    for (const Seat& seat : seats_) {
      sources.push_back({seat.worker.descriptor(), POLLIN});
      if (!seat.waiting_since) seconds = std::clamp(seat.deadline - now(), 0.0, seconds);
    }
    if (poll(sources.data(), sources.size(), static_cast<int>(std::ceil(seconds * 1000))) < 0 && errno != EINTR) {
      throw SystemError(cat("cannot wait for the workers: ", std::strerror(errno)));
    }
    // Unwinding stops the workers, and then lets the signal through.
    if (sources.front().revents != 0) throw SystemError("interrupted");
    polled_at_ = now();
    auto source = sources.begin();
    for (Seat& seat : seats_) seat.has_news = (++source)->revents != 0;
  }

  /// Returns whether the worker stays.
  bool attend(Seat& seat) {
    if (!seat.has_news) {
      if (seat.waiting_since || polled_at_ < seat.deadline) return true;
      return lose(seat, Outcome::Kind::TimedOut);
    }
    Worker::Message message = seat.worker.receive();
    if (message.kind == Worker::Message::Kind::Gone) return lose(seat, Outcome::Kind::Died);
    if (message.kind == Worker::Message::Kind::NeedsMemory) {
      seat.weight = message.bytes;
      seat.waiting_since = now();
      waiting_.push_back(&seat);
      return true;
    }
    granted_ -= std::exchange(seat.weight, 0);
    const std::size_t task = seat.task;
    const bool stays = has_more();
    if (stays) assign(seat);  // First, so that it works while the result is taken in.
    finished_(task, {Outcome::Kind::Done, std::move(message.result)});
    return stays;
  }

  bool lose(Seat& seat, Outcome::Kind how) {
    const int status = seat.worker.stop();
    if (std::erase(waiting_, &seat) == 0) granted_ -= seat.weight;
    finished_(seat.task, {.kind = how, .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0});
    return false;
  }

  /// In the order of asking, so that lighter tasks cannot keep a heavy one waiting for ever.
  void grant_memory() {
    for (; !waiting_.empty(); waiting_.pop_front()) {
      Seat& seat = *waiting_.front();
      if (granted_ > 0 && seat.weight > limits_.memory - granted_) return;
      granted_ += seat.weight;
      seat.deadline += now() - *std::exchange(seat.waiting_since, std::nullopt);
      seat.worker.grant();
    }
  }

  const Work& work_;
  const PoolLimits& limits_;
  const Finished& finished_;
  int most_workers_;
  std::size_t next_ = 0;
  std::int64_t granted_ = 0;
  double polled_at_ = 0;
  HeldSignals signals_;  // Outlives the workers.
  std::list<Seat> seats_;
  std::deque<Seat*> waiting_;
};

}  // namespace

void run_in_pool(const Work& work, const PoolLimits& limits,
                 const std::function<void(std::size_t task, const Outcome& outcome)>& finished) {
  std::signal(SIGCHLD, SIG_DFL);  // If whoever started us ignores it, we could not learn how a worker ended.
  Pool(work, limits, finished).run();
}

}  // namespace onnxfit
