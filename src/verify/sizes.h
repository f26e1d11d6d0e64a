// Chooses numbers for the dynamic sizes of a model's inputs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "verify/port.h"

namespace onnxfit::verify {

/// A way to choose sizes. What the graph shows to be equal is equal under every plan, but it does not show all.
struct SizePlan {
  enum class Tie { None, SameAxis, All };

  Tie tie = Tie::None;
  std::int64_t block = 0;     ///< If set, sizes are multiples of it, except perhaps the batch's.
  bool single_batch = false;  ///< Every first axis has size 1.
};

/// From the plan that tells the most to those that nearly any model runs on.
std::span<const SizePlan> size_plans();

/// Under one plan, the first two differ in every dynamic size.
enum class SizeVariant { First, Second, Ones };

struct Sizes {
  /// What a size in either model comes to, if it is static or that of an input.
  std::optional<std::int64_t> resolve(const Dim& dim) const;

  std::vector<Ints> of_ports;
  std::vector<std::pair<Dim, std::int64_t>> symbols;
};

class SizePlanner {
 public:
  SizePlanner(const Ports& ports, const Graph& original);

  Sizes choose(const SizePlan& plan, SizeVariant variant) const;
  bool has_dynamic_sizes() const;

 private:
  /// An axis of a port. Those that must be equal form a tree, whose root speaks for them.
  struct Axis {
    std::size_t parent = 0;
    std::size_t port = 0;
    int position = 0;
    bool spatial = false;
    std::int64_t margin = 0;  ///< The most that is mirrored or wrapped around it.
    std::optional<std::int64_t> fixed;
  };

  std::size_t root(std::size_t axis) const;
  std::optional<std::size_t> axis_of(const Dim& dim) const;
  void unite(std::size_t a, std::size_t b);
  void declare(std::size_t axis, const Dim& dim);
  void equate(const Dim& a, const Dim& b);
  void equate_operands(const Node& node);
  void note_margins(const Node& pad);
  void equate_broadcast(const Shape& a, const Shape& b, std::size_t skipped);

  std::size_t port_count_;
  std::vector<Axis> axes_;
  std::vector<std::pair<Dim, std::size_t>> symbols_;
};

}  // namespace onnxfit::verify
