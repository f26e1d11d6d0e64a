// What each node of a main graph is to a cut.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "split/extract.h"
#include "split/restrictions.h"

namespace onnxfit {

/// Shape and Size.
bool measures(const Node& node);

/// The nodes that the model's outputs need, in running order. Those that give only known constants are left out.
class Roles {
 public:
  struct Role {
    const Node* node;
    Values reads;  ///< Each once, from its subgraphs too, and without the constants.
    /// It computes from weights and sizes alone, so each part that needs it has a copy, and its results never cross.
    bool repeated = false;
    bool refused = false;  ///< It cannot be in the target's part.
  };

  Roles(const Graph& graph, const Restrictions& restrictions);

  const std::vector<Role>& all() const { return roles_; }
  /// The position of the role that computes the value.
  std::size_t source_of(const Value& value) const { return positions_.at(value.producer()); }
  /// Whether it can be an input of the target's part.
  bool can_enter(const Value& value) const;

 private:
  void find_needed(const Graph& graph);
  void find_sizes();
  void assign(const Graph& graph);

  const Restrictions& restrictions_;
  std::vector<Role> roles_;
  std::unordered_map<const Node*, int> positions_;
  std::unordered_set<const Value*> sizes_;  // What the backend would need when it builds the model.
};

}  // namespace onnxfit
