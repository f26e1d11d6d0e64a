// Push-relabel, with the gap and global relabelling heuristics (Cherkassky and Goldberg, 1997). Methods that augment
// along paths take quadratic time on the long chains of a deep network. It works in waves from the highest vertex down,
// so that flow gathers along a chain. A vertex that is raised waits for the next wave, so that what overflows at one
// narrow place does not wander off to others that their own neighbours would have filled.
#include "split/min_cut.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>

namespace onnxfit {
namespace {

/// A positive balance is flow that has yet to find a way, and a negative one is room for it in the sink. So neither the
/// source nor the sink is a vertex. A vertex's height is at most its distance from such room.
class Preflow {
 public:
  Preflow(std::vector<std::int64_t> balances, const std::vector<MinCut::Link>& links, double weight)
      : count_(static_cast<int>(balances.size())), balances_(std::move(balances)), first_arcs_(count_ + 1) {
    for (const MinCut::Link& link : links) {
      ++first_arcs_[link.from];
      ++first_arcs_[link.to];
    }
    std::partial_sum(first_arcs_.begin(), first_arcs_.end(), first_arcs_.begin());
    arcs_.resize(2 * links.size());
    for (const MinCut::Link& link : links) {
      const int forth = --first_arcs_[link.from];
      const int back = --first_arcs_[link.to];
      arcs_[forth] = {link.to, back,
                      link.cost == MinCut::kNever ? link.cost : std::llround(weight * static_cast<double>(link.cost))};
      arcs_[back] = {link.from, forth, 0};
    }
  }

  /// Whether each vertex is cut off from the sink, once no more can flow.
  std::vector<bool> cut_off() {
    sweep_forwards();
    measure_heights();
    while (!wave_.empty() || !waiting_.empty()) {
      if (wave_.empty()) {
        for (const int vertex : waiting_) activate(vertex);
        waiting_.clear();
      }
      const int vertex = wave_.top().second;
      wave_.pop();
      discharge(vertex);
      if (effort_ > arcs_.size() / 4) measure_heights();
    }
    measure_heights();
    std::vector<bool> found(count_);
    for (int vertex = 0; vertex < count_; ++vertex) found[vertex] = heights_[vertex] == count_;
    return found;
  }

 private:
  struct Arc {
    int to;
    int reverse;
    std::int64_t room;
  };

  void push(int vertex, Arc& arc, std::int64_t amount) {
    arc.room -= amount;
    arcs_[arc.reverse].room += amount;
    balances_[vertex] -= amount;
    balances_[arc.to] += amount;
  }

  /// Hands each surplus on to the nearest later vertex from which unbounded arcs lead forwards to room. On a chain that
  /// is numbered in order, this leaves nothing to do.
  void sweep_forwards() {
    std::vector<Arc*> ways(count_);
    for (int vertex = count_ - 1; vertex >= 0; --vertex) {
      for (int i = first_arcs_[vertex]; i < first_arcs_[vertex + 1]; ++i) {
        Arc& arc = arcs_[i];
        const bool leads_on = arc.room == MinCut::kNever && arc.to > vertex && (balances_[arc.to] < 0 || ways[arc.to]);
        if (leads_on && (!ways[vertex] || arc.to < ways[vertex]->to)) ways[vertex] = &arc;
      }
    }
    for (int vertex = 0; vertex < count_; ++vertex) {
      if (ways[vertex] && balances_[vertex] > 0) push(vertex, *ways[vertex], balances_[vertex]);
    }
  }

  void activate(int vertex) { wave_.emplace(heights_[vertex], vertex); }

  void set_height(int vertex, int height) {
    heights_[vertex] = height;
    if (std::ssize(levels_) <= height) levels_.resize(height + 1);
    levels_[height].visitors.push_back(vertex);
    ++levels_[height].count;
  }

  void measure_heights() {
    effort_ = 0;
    heights_.assign(count_, count_);
    next_arcs_ = first_arcs_;
    levels_.clear();
    wave_ = {};
    waiting_.clear();
    std::vector<int> queue;
    const auto reach = [&](int vertex, int height) {
      set_height(vertex, height);
      queue.push_back(vertex);
      if (balances_[vertex] > 0) activate(vertex);
    };
    for (int vertex = 0; vertex < count_; ++vertex) {
      if (balances_[vertex] < 0) reach(vertex, 0);
    }
    for (std::size_t next = 0; next < queue.size();) {
      const int vertex = queue[next++];
      for (int i = first_arcs_[vertex]; i < first_arcs_[vertex + 1]; ++i) {
        const Arc& arc = arcs_[i];
        if (heights_[arc.to] == count_ && arcs_[arc.reverse].room > 0) reach(arc.to, heights_[vertex] + 1);
      }
    }
  }

  void discharge(int vertex) {
    while (balances_[vertex] > 0 && heights_[vertex] < count_) {
      if (next_arcs_[vertex] == first_arcs_[vertex + 1]) {
        waiting_.push_back(vertex);
        return raise(vertex);
      }
      Arc& arc = arcs_[next_arcs_[vertex]];
      if (arc.room == 0 || heights_[arc.to] + 1 != heights_[vertex]) {
        ++next_arcs_[vertex];
        continue;
      }
      const std::int64_t amount = std::min(arc.room, balances_[vertex]);
      if (balances_[arc.to] <= 0 && balances_[arc.to] + amount > 0) activate(arc.to);
      push(vertex, arc, amount);
    }
  }

  void raise(int vertex) {
    const int old = heights_[vertex];
    if (--levels_[old].count == 0) return abandon_from(old);
    int height = count_;
    for (int i = first_arcs_[vertex]; i < first_arcs_[vertex + 1]; ++i) {
      if (arcs_[i].room > 0) height = std::min(height, heights_[arcs_[i].to] + 1);
    }
    effort_ += first_arcs_[vertex + 1] - first_arcs_[vertex] + 1;
    next_arcs_[vertex] = first_arcs_[vertex];
    heights_[vertex] = count_;
    if (height < count_) set_height(vertex, height);
  }

  /// No way leads down across a level that is empty.
  void abandon_from(int height) {
    for (; std::ssize(levels_) > height; levels_.pop_back()) {
      for (const int vertex : levels_.back().visitors) heights_[vertex] = count_;
    }
  }

  struct Level {
    std::vector<int> visitors;  ///< The vertices that are at this height, or have risen from it.
    int count = 0;              ///< Of the former.
  };

  int count_;
  std::vector<std::int64_t> balances_;
  std::vector<int> first_arcs_;
  std::vector<int> next_arcs_;
  std::vector<Arc> arcs_;
  std::vector<int> heights_;  // `count_` for a vertex that is cut off.
  std::vector<Level> levels_;
  std::priority_queue<std::pair<int, int>> wave_;  // The vertices with a surplus, after their heights.
  std::vector<int> waiting_;
  std::size_t effort_ = 0;
};

}  // namespace

int MinCut::add() {
  gains_.push_back(0);
  return static_cast<int>(gains_.size()) - 1;
}

std::vector<bool> MinCut::best(double weight) const { return Preflow(gains_, links_, weight).cut_off(); }

double MinCut::cost_of(const std::vector<bool>& chosen) const {
  double cost = 0;
  for (const Link& link : links_) cost += chosen[link.from] && !chosen[link.to] ? static_cast<double>(link.cost) : 0;
  return cost;
}

}  // namespace onnxfit
