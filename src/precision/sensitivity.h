// Finds the nodes whose rounding costs a model the most accuracy.
#pragma once

#include <functional>
#include <span>
#include <vector>

namespace onnxfit::precision {

/// The errors that different nodes bring in are about independent, so their squares add up. It measures runs of nodes,
/// each with only that run in half, and cuts the worst in two for as long as it holds much of the error.
class Sensitivity {
 public:
  using Nodes = std::span<const std::size_t>;

  /// `error` is that with all `nodes` in half, and `work` is by node. After `most_measurements`, no run is cut.
  Sensitivity(std::vector<std::size_t> nodes, const std::vector<double>& work, double error,
              std::function<double(Nodes)> measure, int most_measurements);

  /// Takes out the nodes with the most error for their work, until the others are likely to leave only this share.
  /// Empty if none is left.
  std::vector<std::size_t> take_worst(double share);

 private:
  struct Run {
    Nodes nodes;
    double square;  ///< Of its error.
  };

  void cut(const Run& run);
  double total() const;
  double price_of(const Run& run) const;

  std::vector<std::size_t> nodes_;
  std::vector<double> prices_;  // Of keeping each node in float32: its share of the work, and a little for casts.
  std::function<double(Nodes)> measure_;
  int measurements_left_;
  std::vector<Run> runs_;
};

}  // namespace onnxfit::precision
