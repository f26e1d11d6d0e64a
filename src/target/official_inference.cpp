// For each subgraph, libonnx copies all that it knows of the graph around it. So a graph with many is inferred in
// stretches, each starting from the types that libonnx found in those before.
#include "target/official_inference.h"

#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "support/hash_table.h"

namespace onnxfit {
namespace {

constexpr int kStretchNodes = 32;
constexpr int kMostSubgraphsAtOnce = 128;

using Nodes = std::span<const onnx::NodeProto* const>;

void infer_whole(onnx::ModelProto& model) {
  const onnx::ShapeInferenceOptions strict(true, 1, false);
  onnx::shape_inference::InferShapes(model, onnx::OpSchemaRegistry::Instance(), strict);
}

/// The names that the node or its subgraphs read, their own among them.
void add_reads(const onnx::NodeProto& node, std::vector<std::string_view>& names) {
  names.insert(names.end(), node.input().begin(), node.input().end());
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    for (const onnx::NodeProto& inner : attribute.g().node()) add_reads(inner, names);
    for (const onnx::ValueInfoProto& output : attribute.g().output()) names.push_back(output.name());
  }
}

class Stretches {
 public:
  explicit Stretches(const onnx::ModelProto& whole) : graph_(whole.graph()) {
    model_.set_ir_version(whole.ir_version());
    *model_.mutable_opset_import() = whole.opset_import();
    *model_.mutable_functions() = whole.functions();
    for (const onnx::TensorProto& tensor : graph_.initializer()) known_[tensor.name()].initializer = &tensor;
    for (const onnx::ValueInfoProto& input : graph_.input()) known_[input.name()].info = input;
    for (const auto* infos : {&graph_.value_info(), &graph_.output()}) {
      for (const onnx::ValueInfoProto& info : *infos) declared_[info.name()] = &info;
    }
  }

  void run() {
    for (Nodes rest(graph_.node().data(), graph_.node_size()); !rest.empty();) {
      const Nodes nodes = rest.first(std::min<std::size_t>(rest.size(), kStretchNodes));
      // libonnx also stops finding fault once an unknown op has left a type open.
      if (!lay_out(nodes)) return;
      infer_whole(model_);
      learn(nodes);
      rest = rest.subspan(nodes.size());
    }
  }

 private:
  struct Known {
    const onnx::TensorProto* initializer = nullptr;
    const onnx::NodeProto* constant = nullptr;
    onnx::ValueInfoProto info;
  };

  /// Makes the model's graph of these nodes. False if the type of something that they read is open.
  bool lay_out(Nodes nodes) {
    onnx::GraphProto& part = *model_.mutable_graph();
    part.Clear();
    std::vector<std::string_view> reads;
    for (const onnx::NodeProto* node : nodes) add_reads(*node, reads);
    HashSet<std::string_view> seen;
    for (const std::string_view name : reads) {
      const auto found = known_.find(name);
      if (found == known_.end() || !seen.insert(name).second) continue;
      const Known& known = found->second;
      if (known.constant) {
        *part.add_node() = *known.constant;
      } else if (known.info.has_type()) {
        *part.add_input() = known.info;
      } else if (!known.initializer) {
        return false;
      }
      if (known.initializer) *part.add_initializer() = *known.initializer;
    }
    for (const onnx::NodeProto* node : nodes) {
      *part.add_node() = *node;
      for (const std::string& name : node->output()) {
        if (const auto info = declared_.find(name); info != declared_.end()) *part.add_value_info() = *info->second;
      }
    }
    return true;
  }

  void learn(Nodes nodes) {
    for (const onnx::NodeProto* node : nodes) {
      const bool is_constant = node->op_type() == "Constant" && node->domain().empty();
      for (const std::string& name : node->output()) {
        if (!name.empty()) known_[name].constant = is_constant ? node : nullptr;
      }
    }
    for (const onnx::ValueInfoProto& info : model_.graph().value_info()) {
      if (const auto found = known_.find(info.name()); found != known_.end()) found->second.info = info;
    }
  }

  const onnx::GraphProto& graph_;
  onnx::ModelProto model_;                  // Holds the current stretch.
  HashMap<std::string_view, Known> known_;  // The values of the main graph so far.
  HashMap<std::string_view, const onnx::ValueInfoProto*> declared_;
};

}  // namespace

void infer_officially(onnx::ModelProto& model) {
  std::ptrdiff_t subgraphs = 0;
  for (const onnx::NodeProto& node : model.graph().node()) {
    subgraphs += std::ranges::count_if(node.attribute(), &onnx::AttributeProto::has_g);
  }
  subgraphs > kMostSubgraphsAtOnce ? Stretches(model).run() : infer_whole(model);
}

}  // namespace onnxfit
