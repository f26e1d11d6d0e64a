#include "io/order.h"

#include <cstddef>

namespace onnxfit {

Ordering order_items(int count, const std::vector<Dependency>& dependencies) {
  std::vector<std::size_t> next(count, dependencies.size());  // Each item's first dependency not yet followed.
  for (std::size_t i = dependencies.size(); i-- > 0;) next[dependencies[i].user] = i;

  enum class State { Waiting, Open, Placed };
  std::vector<State> states(count, State::Waiting);
  std::vector<int> path;
  Ordering ordering;
  for (int root = 0; root < count; ++root) {
    if (states[root] == State::Waiting) path.push_back(root);
    while (!path.empty()) {
      const int item = path.back();
      states[item] = State::Open;
      if (next[item] == dependencies.size() || dependencies[next[item]].user != item) {
        states[item] = State::Placed;
        ordering.items.push_back(item);
        path.pop_back();
        continue;
      }
      const int used = dependencies[next[item]++].used;
      if (states[used] == State::Open) {
        ordering.on_cycle = used;
        return ordering;
      }
      if (states[used] == State::Waiting) path.push_back(used);
    }
  }
  return ordering;
}

}  // namespace onnxfit
