// Changing the element type of connected values, in place.
#pragma once

#include <functional>
#include <list>
#include <set>
#include <unordered_map>
#include <vector>

#include "rewrite/pass.h"
#include "target/legality.h"

namespace onnxfit {

using TypeTest = bool (*)(DataType);

/// Values of the types in question that must change together, since nodes connect them.
struct TypeRegion {
  std::vector<Value*> values;
  std::vector<Node*> nodes;  ///< All that read or compute one of them, in running order.
};

std::vector<TypeRegion> find_regions(Graph& graph, TypeTest belongs);

/// Whether it is an input or an output of the main graph.
bool is_edge(const Value& value);
/// The inputs and outputs whose types the target refuses.
std::set<const Value*> refused_edges(const PassContext& context);

/// Puts new nodes between values and their readers.
class Interposer {
 public:
  Interposer(PassContext& context, const Rule& rule);

  /// Those of `readers` get what `build` makes of `value` instead. If one is a graph output, that takes over the name.
  Value& operator()(Value& value, std::span<const Use> uses, const std::function<Val(Builder&, Val)>& build);

 private:
  PassContext& context_;
  const Rule& rule_;
  std::unordered_map<const Node*, std::list<Node>::iterator> places_;
};

/// The uses of `value` as an output of the main graph.
std::vector<Use> uses_as_output(const Value& value);

}  // namespace onnxfit
