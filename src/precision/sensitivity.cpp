#include "precision/sensitivity.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace onnxfit::precision {

Sensitivity::Sensitivity(std::vector<std::size_t> nodes, const std::vector<double>& work, double error,
                         std::function<double(Nodes)> measure, int most_measurements)
    : nodes_(std::move(nodes)), measure_(std::move(measure)), measurements_left_(most_measurements) {
  if (nodes_.empty()) return;
  runs_.push_back({nodes_, error * error});
  const double all = std::accumulate(work.begin(), work.end(), 1.0);
  for (const double each : work) prices_.push_back(each / all + 0.25 / static_cast<double>(nodes_.size()));
}

double Sensitivity::price_of(const Run& run) const {
  double price = 0;
  for (const std::size_t node : run.nodes) price += prices_[node];
  return price;
}

double Sensitivity::total() const {
  double sum = 0;
  for (const Run& run : runs_) sum += run.square;
  return sum;
}

void Sensitivity::cut(const Run& run) {
  const auto measured = [&](Nodes nodes) {
    --measurements_left_;
    return Run{nodes, std::pow(measure_(nodes), 2)};
  };
  const std::size_t middle = run.nodes.size() / 2;
  const Run first = measured(run.nodes.first(middle));
  // The rest of a sum is well known only where it is the larger part.
  const bool leaves_most = std::isfinite(run.square) && first.square < run.square / 2;
  runs_.push_back(first);
  runs_.push_back(leaves_most ? Run{run.nodes.subspan(middle), run.square - first.square}
                              : measured(run.nodes.subspan(middle)));
}

std::vector<std::size_t> Sensitivity::take_worst(double share) {
  std::vector<std::size_t> taken;
  const double goal = share > 0 && std::isfinite(total()) ? total() * share * share : INFINITY;
  while (!runs_.empty() && (taken.empty() || total() > goal || std::isinf(total()))) {
    // A run that holds much is cut first, since a few of its nodes may hold nearly all of that.
    constexpr double kNotableShare = 0.02;
    const double notable = std::isinf(total()) ? INFINITY : kNotableShare * total();
    const auto is_worth_cutting = [&](const Run& run) {
      return run.nodes.size() > 1 && measurements_left_ > 0 && run.square >= notable;
    };
    const auto worst = std::ranges::max_element(runs_, {}, [&](const Run& run) {
      return std::pair(is_worth_cutting(run), is_worth_cutting(run) ? run.square : run.square / price_of(run));
    });
    const Run run = *worst;
    runs_.erase(worst);
    if (is_worth_cutting(run)) {
      cut(run);
    } else {
      taken.insert(taken.end(), run.nodes.begin(), run.nodes.end());
    }
  }
  return taken;
}

}  // namespace onnxfit::precision
