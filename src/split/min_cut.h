#pragma once

#include <cstdint>
#include <vector>

namespace onnxfit {

/// Chooses true or false for each of many variables so that gains less costs are greatest. That is a minimum cut.
class MinCut {
 public:
  /// The cost of what must not happen. All gains together must stay far below it.
  static constexpr std::int64_t kNever = std::int64_t{1} << 60;

  /// Returns the number of a new variable. Solving is fastest if premises tend to come before their conclusions.
  int add();
  /// What is gained if the variable is true. It may be negative.
  void gain(int variable, std::int64_t amount) { gains_[variable] += amount; }
  /// What it costs if `premise` is true and `conclusion` false.
  void imply(int premise, int conclusion, std::int64_t cost = kNever) { links_.push_back({premise, conclusion, cost}); }

  /// Of the best choices, the one with the most variables true. Costs other than `kNever` count `weight` times.
  std::vector<bool> best(double weight = 1) const;
  /// The sum of the costs that these choices incur.
  double cost_of(const std::vector<bool>& chosen) const;

  struct Link {
    int from;
    int to;
    std::int64_t cost;
  };

 private:
  std::vector<std::int64_t> gains_;
  std::vector<Link> links_;
};

}  // namespace onnxfit
