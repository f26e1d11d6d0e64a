#include "zoo/pool.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <deque>
#include <list>
#include <utility>

#include "onnxfit/error.h"

namespace onnxfit {
namespace {

constexpr double kLongestWait = 3600;

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

/// A worker, and the task that it has.
struct Seat {
  explicit Seat(const Work& work) : worker(work) {}

  Worker worker;
  std::size_t task = 0;
  std::int64_t weight = 0;
  std::optional<double> waiting_since;  ///< For memory.
  double deadline = 0;
  bool has_news = false;
};

class Pool {
 public:
  using Finished = std::function<void(std::size_t, const WorkerOutcome&)>;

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
    while (has_more() && std::ssize(seats_) < most_workers_) {
      try {
        assign(seats_.emplace_back(work_));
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

  /// Waits until a worker has news, or a deadline has come.
  void wait() {
    std::vector<const platform::Channel*> channels;
    double seconds = kLongestWait;
    for (const Seat& seat : seats_) {
      channels.push_back(&seat.worker.channel());
      if (!seat.waiting_since) seconds = std::clamp(seat.deadline - now(), 0.0, seconds);
    }
    const std::vector<bool> ready = supervisor_.wait(channels, seconds);
    polled_at_ = now();
    auto is_ready = ready.begin();
    for (Seat& seat : seats_) seat.has_news = *is_ready++;
  }

  /// Returns whether the worker stays.
  bool attend(Seat& seat) {
    if (!seat.has_news) {
      if (seat.waiting_since || polled_at_ < seat.deadline) return true;
      return lose(seat, WorkerOutcome::Kind::TimedOut);
    }
    Worker::Message message = seat.worker.receive();
    if (message.kind == Worker::Message::Kind::Gone) return lose(seat, WorkerOutcome::Kind::Died);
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
    finished_(task, {WorkerOutcome::Kind::Done, std::move(message.result)});
    return stays;
  }

  bool lose(Seat& seat, WorkerOutcome::Kind how) {
    const platform::Death death = seat.worker.stop();
    if (std::erase(waiting_, &seat) == 0) granted_ -= seat.weight;
    finished_(seat.task, {.kind = how, .death = death});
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
  platform::Supervisor supervisor_;  // Outlives the workers.
  std::list<Seat> seats_;
  std::deque<Seat*> waiting_;
};

}  // namespace

void run_in_pool(const Work& work, const PoolLimits& limits,
                 const std::function<void(std::size_t task, const WorkerOutcome& outcome)>& finished) {
  Pool(work, limits, finished).run();
}

}  // namespace onnxfit
