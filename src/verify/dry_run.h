// Follows the sizes of a model's inputs through a copy of it, without computing its tensors.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "verify/copier.h"
#include "verify/needs.h"
#include "verify/port.h"

namespace onnxfit::verify {

/// Says of a computed value whether to take the file's word for it: for its rank, behind an unknown op for its sizes,
/// and for an output, that it is meant to have elements.
using Believed = std::function<bool(const Value&)>;

/// A need, and where it is.
struct Check {
  struct Place {
    std::size_t step = 0;   ///< The node of the main graph,
    std::size_t inner = 0;  ///< the node within that one, or 0,
    std::size_t index = 0;  ///< and the need of that node.

    auto operator<=>(const Place&) const = default;
  };

  Place place;
  Need need;
  const Node* node = nullptr;  ///< In the copy.
};

/// Works lazily, and only on the nodes that follow a port which has changed.
class DryRun {
 public:
  DryRun(const Graph& graph, const Ports& ports, const Believed& believed);

  /// `elements` may be null.
  void feed(std::size_t port, const Shape& shape, const TensorPtr& elements);
  /// In running order. Of an If that may go either way, one branch is enough.
  std::optional<Check> first_unmet(const std::set<Check::Place>& waived);
  /// What is needed there now, if it is known.
  std::optional<Need> need_at(const Check::Place& place);
  /// Of a value of the model.
  const Facts& facts_of(const Value& value);
  /// The copy of a node of the model that has an output.
  const Node& copy_of(const Node& node);
  /// The ports that lead to a step. Those come first that the model begins to read last, as the least depends on them.
  std::vector<std::size_t> ports_behind(std::size_t step) const;
  /// The number of nodes and needs that it has been through.
  std::int64_t work() const { return work_; }

 private:
  struct Step {
    Node* node = nullptr;
    std::vector<std::size_t> sources;
    std::vector<std::size_t> ports;
    std::vector<std::size_t> readers;
    std::vector<Check> checks;
    bool all_met = true;
    bool stale = true;
  };
  struct Entry {
    Value* input = nullptr;
    std::vector<std::size_t> readers;
  };

  void link_steps();
  void refresh(std::size_t step);
  void add_checks(Node& node, Check::Place& place, std::vector<Check>& checks);

  Graph copy_;
  Copier copier_{copy_, 0};
  std::vector<Entry> entries_;
  std::vector<Step> steps_;
  std::size_t fresh_ = 0;  // No step before this one is stale.
  std::int64_t work_ = 0;
};

/// The way that an If goes on this condition, if that is settled.
std::optional<bool> decided(const Facts& condition);

}  // namespace onnxfit::verify
