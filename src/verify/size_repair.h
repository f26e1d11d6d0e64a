// The search behind SizeSolver.
#pragma once

#include "verify/sizes.h"

namespace onnxfit::verify {

/// Meets the first unmet need of a dry run by changing one size, or several alike, and repeats that to the end.
class SizeRepair {
 public:
  /// `elements` has a tensor or null for each port.
  SizeRepair(const std::vector<Axis>& axes, const SizeWish& wish, std::vector<TensorPtr> elements);

  /// Gives up once the dry run has done `most_work`. Returns the number of needs that are left, besides the `waived`.
  int run(DryRun& dry_run, std::set<Check::Place> waived, std::int64_t most_work);
  /// For each axis.
  Ints sizes() const;

 private:
  /// The size of some axes that are tied.
  struct Variable {
    std::int64_t size = 1;
    std::int64_t least = 1;
    std::int64_t most = 1 << 20;
    bool spatial = false;
    std::set<std::size_t> ports;
  };
  /// Variables that are all given the same size.
  using Move = std::vector<std::size_t>;

  void feed(std::size_t port);
  void set(std::size_t variable, std::int64_t size);
  std::vector<Move> moves_for(const Check& check) const;
  bool mend(const Check& check, const std::set<Check::Place>& waived);

  std::vector<Variable> variables_;
  std::vector<std::vector<std::size_t>> of_ports_;  // The variable of each axis.
  std::vector<TensorPtr> elements_;
  DryRun* dry_run_ = nullptr;
  std::int64_t most_work_ = 0;
};

}  // namespace onnxfit::verify
