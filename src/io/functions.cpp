#include "io/functions.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

#include "io/limits.h"
#include "io/naming.h"
#include "io/order.h"
#include "support/text.h"

namespace onnxfit {
namespace {

class CallGraph {
 public:
  explicit CallGraph(const onnx::ModelProto& model) {
    for (int i = 0; i < model.functions_size(); ++i) {
      const onnx::FunctionProto& function = model.functions(i);
      if (!numbers_.emplace(key(function, function.name()), i).second) {
        malformed(cat("the function ", quote(function.name()), " is defined twice"));
      }
    }
    for (const onnx::FunctionProto& function : model.functions()) {
      callees_.emplace_back();
      add_calls(function, 0);
      for (const onnx::AttributeProto& fallback : function.attribute_proto()) add_calls(fallback, 0);
    }
  }

  const std::vector<int>& callees(int function) const { return callees_[function]; }

  Ordering callees_first() const {
    std::vector<Dependency> calls;
    for (int caller = 0; caller < std::ssize(callees_); ++caller) {
      for (const int callee : callees_[caller]) calls.push_back({caller, callee});
    }
    return order_items(std::ssize(callees_), calls);
  }

 private:
  using Key = std::tuple<std::string_view, std::string_view, std::string_view>;

  static Key key(const auto& function_or_node, std::string_view name) {
    const std::string_view domain = function_or_node.domain();
    return {domain == "ai.onnx" ? "" : domain, name, function_or_node.overload()};
  }

  void add_calls(const auto& function_or_graph, int nesting) {
    check_nesting(nesting);
    for (const onnx::NodeProto& node : function_or_graph.node()) {
      const auto callee = numbers_.find(key(node, node.op_type()));
      if (callee != numbers_.end()) callees_.back().push_back(callee->second);
      for (const onnx::AttributeProto& attribute : node.attribute()) add_calls(attribute, nesting);
    }
  }

  void add_calls(const onnx::AttributeProto& attribute, int nesting) {
    if (attribute.has_g()) add_calls(attribute.g(), nesting + 1);
    for (const onnx::GraphProto& graph : attribute.graphs()) add_calls(graph, nesting + 1);
  }

  std::map<Key, int> numbers_;
  std::vector<std::vector<int>> callees_;
};

}  // namespace

void check_functions(const onnx::ModelProto& model) {
  const CallGraph graph(model);
  const Ordering ordering = graph.callees_first();
  if (ordering.on_cycle) {
    malformed(cat("the function ", quote(model.functions(*ordering.on_cycle).name()), " is recursive"));
  }
  std::vector<int> depths(model.functions_size(), 1);
  for (const int function : ordering.items) {
    for (const int callee : graph.callees(function)) depths[function] = std::max(depths[function], depths[callee] + 1);
    if (depths[function] > kMostCallDepth) {
      throw InputError(
          cat("its functions nest deeper than the limit of ", kMostCallDepth, "; inline some with onnx.inliner"));
    }
  }
}

}  // namespace onnxfit
