// Push-relabel, highest label first, with the gap and global relabelling heuristics (Cherkassky and Goldberg, 1997).
// Methods that augment along paths take quadratic time on the long chains of a deep network.
#include "split/min_cut.h"

#include <algorithm>
#include <numeric>

namespace onnxfit {
namespace {

/// A positive balance is flow that has yet to find a way, and a negative one is room for it in the sink. So neither the
/// source nor the sink is a vertex. A vertex's height is at most its distance from such room.
class Preflow {
 public:
  Preflow(std::vector<std::int64_t> balances, const std::vector<MinCut::Link>& links)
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
      arcs_[forth] = {link.to, back, link.cost};
      arcs_[back] = {link.from, forth, 0};
    }
  }

  /// Whether each vertex is cut off from the sink, once no more can flow.
  std::vector<bool> cut_off() {
    measure_heights();
    while (!active_.empty()) {
      if (active_.back().empty()) {
        active_.pop_back();
        continue;
      }
      const int vertex = active_.back().back();
      active_.back().pop_back();
      discharge(vertex);
      if (effort_ > arcs_.size() + count_) measure_heights();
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

  void activate(int vertex) {
    const std::size_t height = heights_[vertex];
    if (active_.size() <= height) active_.resize(height + 1);
    active_[height].push_back(vertex);
  }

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
    active_.clear();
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
        raise(vertex);
        continue;
      }
      Arc& arc = arcs_[next_arcs_[vertex]];
      if (arc.room == 0 || heights_[arc.to] + 1 != heights_[vertex]) {
        ++next_arcs_[vertex];
        continue;
      }
      const std::int64_t amount = std::min(arc.room, balances_[vertex]);
      if (balances_[arc.to] <= 0 && balances_[arc.to] + amount > 0) activate(arc.to);
      arc.room -= amount;
      arcs_[arc.reverse].room += amount;
      balances_[vertex] -= amount;
      balances_[arc.to] += amount;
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
  std::vector<std::vector<int>> active_;  // By height.
  std::size_t effort_ = 0;
};

}  // namespace

int MinCut::add() {
  gains_.push_back(0);
  return static_cast<int>(gains_.size()) - 1;
}

std::vector<bool> MinCut::best() const { return Preflow(gains_, links_).cut_off(); }

}  // namespace onnxfit
