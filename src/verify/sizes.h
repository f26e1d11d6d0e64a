// Works out numbers for the dynamic sizes of a model's inputs, at which it runs.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "verify/dry_run.h"

namespace onnxfit::verify {

/// An axis of a port.
struct Axis {
  std::size_t port = 0;
  int position = 0;
  int rank = 0;
  std::string name;
  std::size_t namesake = 0;           ///< The first axis that the original gives the same size: itself, if no other.
  std::optional<std::int64_t> fixed;  ///< By either model.
  bool spatial = false;               ///< Windows may slide along it.
};

/// Sizes to start from, and what must hold of those that are found.
struct SizeWish {
  Ints sizes;                                 ///< For each axis.
  std::optional<std::set<std::string>> tied;  ///< The names whose axes must be equal. By default, all.
  std::set<std::size_t> pinned;               ///< Axes that must keep their size.
  Data known;                                 ///< The elements of some ports, whose sizes then stay too.
};

struct Sizes {
  Ints of_axes;
  std::vector<Ints> of_ports;
  std::unordered_map<const Value*, Ints> of_values;  ///< Those of the original's that follow from them.
  std::unordered_map<const Node*, bool> decisions;   ///< The way that each If goes, where that follows too.
  std::int64_t unknown = 2;                          ///< What to take for a size that does not follow.
  int unmet = 0;                                     ///< The number of needs that could not be met.
};

class SizeSolver {
 public:
  /// Only the original has a say: sizes that suit a wrong rewrite would hide it.
  SizeSolver(const Graph& original, const Ports& ports, const Believed& believed);

  const std::vector<Axis>& axes() const { return axes_; }
  bool has_dynamic_sizes() const;
  /// The way that each If goes at any sizes that the models take, where that is settled.
  const std::unordered_map<const Node*, bool>& decisions() const { return decisions_; }
  /// Changes the sizes where a node cannot run on them, and no further than it needs.
  Sizes solve(const SizeWish& wish);

 private:
  void add_axes(const Ports& ports);
  void read_results(Sizes& sizes);

  const Graph& original_;
  std::vector<Axis> axes_;
  std::vector<std::string> port_names_;
  std::vector<TensorPtr> fixed_;     // For each port, its value if the user has fixed that.
  std::unique_ptr<DryRun> dry_run_;  // Null if the original's sizes are all static.
  std::set<Check::Place> hopeless_;  // The needs that no sizes meet.
  std::unordered_map<const Node*, bool> decisions_;
  std::int64_t pass_ = 0;  // The work of one dry run.
};

}  // namespace onnxfit::verify
