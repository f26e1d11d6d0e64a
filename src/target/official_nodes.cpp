#include "target/official_nodes.h"

#include <onnx/checker.h>
#include <onnx/shape_inference/implementation.h>

#include "graph/key.h"
#include "support/hash_table.h"

namespace onnxfit {
namespace {

/// The names that a node's subgraphs read or define.
void add_inner_names(const onnx::NodeProto& node, std::vector<std::string_view>& names) {
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    for (const onnx::NodeProto& inner : attribute.g().node()) {
      names.insert(names.end(), inner.input().begin(), inner.input().end());
      names.insert(names.end(), inner.output().begin(), inner.output().end());
      add_inner_names(inner, names);
    }
    for (const onnx::ValueInfoProto& output : attribute.g().output()) names.push_back(output.name());
  }
}

/// The file breaks a rule that is about the graph as a whole.
void require_of_graph(bool holds) {
  if (!holds) throw std::runtime_error("a name is undefined, or defined twice");
}

/// Has libonnx check each node in a graph of its own. It throws what libonnx throws.
class NodeByNode {
 public:
  explicit NodeByNode(const onnx::ModelProto& frame) : frame_(frame.graph()) {
    model_.set_ir_version(frame.ir_version());
    *model_.mutable_opset_import() = frame.opset_import();
    *model_.mutable_functions() = frame.functions();
    for (const auto& import : frame.opset_import()) opsets_[import.domain()] = static_cast<int>(import.version());
    context_.set_ir_version(static_cast<int>(frame.ir_version()));
    context_.set_opset_imports(opsets_);
    context_.set_is_main_graph(false);
    for (const auto* infos : {&frame_.value_info(), &frame_.output()}) {
      for (const onnx::ValueInfoProto& info : *infos) declared_[info.name()] = &info;
    }
    for (const onnx::ValueInfoProto& input : frame_.input()) define(input.name(), typed(input.type()));
  }

  void add(onnx::TensorProto& tensor) {
    onnx::checker::check_tensor(tensor, context_);
    if (const auto info = declared_.find(tensor.name()); info != declared_.end()) {
      *new_graph().add_initializer() = tensor;
      *model_.mutable_graph()->add_value_info() = *info->second;
      infer_officially(model_);
    }
    const std::string name = tensor.name();
    tensor.clear_name();
    piece_.Clear();
    // Inference reads the elements of scalars and lists alone.
    if (tensor.dims_size() <= 1) {
      *piece_.add_initializer() = tensor;
    } else {
      onnx::TypeProto::Tensor& type = *piece_.add_input()->mutable_type()->mutable_tensor_type();
      type.set_elem_type(tensor.data_type());
      for (const std::int64_t size : tensor.dims()) type.mutable_shape()->add_dim()->set_dim_value(size);
    }
    define(name, interned_piece());
  }

  void add(const onnx::NodeProto& node) {
    const bool has_key = spell(node);
    auto found = has_key ? checked_.find(key_.bytes()) : checked_.end();
    if (found == checked_.end()) {
      if (checked_.size() >= kMostChecked) checked_.clear();
      found = checked_.insert_or_assign(has_key ? key_.bytes() : "", check(node)).first;
    }
    for (int i = 0; i < node.output_size(); ++i) {
      if (!node.output(i).empty()) define(node.output(i), found->second[i]);
    }
  }

  void finish() const {
    for (const onnx::ValueInfoProto& output : frame_.output()) {
      require_of_graph(known_.contains(output.name()));
      onnx::checker::check_value_info(output, onnx::checker::CheckerContext());
    }
  }

 private:
  /// What libonnx knows of a value: a serialized graph with just one nameless input, initializer or Constant.
  using Piece = const std::string*;
  static constexpr std::size_t kMostChecked = 1 << 14;

  void define(const std::string& name, Piece piece) { require_of_graph(known_.emplace(name, piece).second); }

  Piece interned_piece() { return &*pieces_.insert(piece_.SerializeAsString()).first; }

  Piece typed(const onnx::TypeProto& type) {
    piece_.Clear();
    onnx::TypeProto& copy = *piece_.add_input()->mutable_type() = type;
    if (type.tensor_type().has_shape()) {
      // libonnx makes these names up, and would reuse them for the next node.
      for (auto& size : *copy.mutable_tensor_type()->mutable_shape()->mutable_dim()) {
        if (size.dim_param().starts_with("unk__")) size.clear_dim_param();
      }
    }
    return interned_piece();
  }

  /// Makes the key of all that the check of the node depends on. False if it has subgraphs.
  bool spell(const onnx::NodeProto& node) {
    key_.clear();
    for (const std::string* text : {&node.op_type(), &node.domain(), &node.overload()}) key_.add_text(*text);
    key_.add_number(node.attribute_size());
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      if (attribute.has_g()) return false;
      key_.add_text(attribute.SerializeAsString());
    }
    key_.add_number(node.input_size());
    for (const std::string& name : node.input()) {
      const auto found = known_.find(name);
      require_of_graph(name.empty() || found != known_.end());
      key_.add_number(name.empty() ? 0 : std::bit_cast<std::int64_t>(found->second));
    }
    for (const std::string& name : node.output()) {
      const auto info = declared_.find(name);
      key_.add_number(name.empty());
      key_.add_text(info == declared_.end() ? "" : info->second->type().SerializeAsString());
    }
    return true;
  }

  onnx::GraphProto& new_graph() {
    model_.mutable_graph()->Clear();
    model_.mutable_graph()->set_name("node");
    return *model_.mutable_graph();
  }

  void lay_out(const onnx::NodeProto& node) {
    onnx::GraphProto& graph = new_graph();
    std::vector<std::string_view> names(node.input().begin(), node.input().end());
    add_inner_names(node, names);
    std::ranges::sort(names);
    names.erase(std::ranges::unique(names).begin(), names.end());
    for (const std::string_view name : names) {
      const auto found = known_.find(name);
      if (found == known_.end()) continue;
      require_of_graph(piece_.ParseFromString(*found->second));
      for (onnx::ValueInfoProto& input : *piece_.mutable_input()) input.set_name(name);
      for (onnx::TensorProto& tensor : *piece_.mutable_initializer()) tensor.set_name(name);
      for (onnx::NodeProto& constant : *piece_.mutable_node()) constant.set_output(0, name);
      graph.MergeFrom(piece_);
    }
    *graph.add_node() = node;
    for (const std::string& name : node.output()) {
      if (const auto info = declared_.find(name); info != declared_.end()) *graph.add_value_info() = *info->second;
    }
  }

  bool is_unknown(const onnx::NodeProto& node) const {
    const auto is_called = [&](const onnx::FunctionProto& each) {
      return each.name() == node.op_type() && each.domain() == node.domain();
    };
    return !onnx::OpSchemaRegistry::Schema(node.op_type(), opsets_.at(node.domain()), node.domain()) &&
           std::ranges::none_of(model_.functions(), is_called);
  }

  /// Returns what is known of each output.
  std::vector<Piece> check(const onnx::NodeProto& node) {
    lay_out(node);
    onnx::checker::check_graph(model_.graph(), context_, {});
    // libonnx's inference stops finding fault at the first op that it does not know.
    past_unknown_op_ = past_unknown_op_ || is_unknown(node);
    if (!past_unknown_op_) infer_officially(model_);
    if (node.op_type() == "Constant" && node.domain().empty()) {
      piece_.Clear();
      onnx::NodeProto& constant = *piece_.add_node() = node;
      constant.clear_name();
      constant.set_output(0, "");
      return {interned_piece()};
    }
    HashMap<std::string_view, const onnx::TypeProto*> types;
    for (const onnx::ValueInfoProto& info : model_.graph().value_info()) types[info.name()] = &info.type();
    std::vector<Piece> results;
    for (const std::string& name : node.output()) {
      results.push_back(typed(types.contains(name) ? *types.at(name) : onnx::TypeProto::default_instance()));
    }
    return results;
  }

  const onnx::GraphProto& frame_;
  std::unordered_map<std::string, int> opsets_;
  onnx::checker::CheckerContext context_;
  HashMap<std::string_view, const onnx::ValueInfoProto*> declared_;
  HashSet<std::string> pieces_;
  HashMap<std::string, Piece> known_;                 // The values so far.
  HashMap<std::string, std::vector<Piece>> checked_;  // By key: the results of the nodes that have passed.
  bool past_unknown_op_ = false;
  // These only save allocations.
  onnx::ModelProto model_;
  onnx::GraphProto piece_;
  Key key_;
};

}  // namespace

void infer_officially(onnx::ModelProto& model) {
  const onnx::ShapeInferenceOptions strict(true, 1, false);
  onnx::shape_inference::InferShapes(model, onnx::OpSchemaRegistry::Instance(), strict);
}

bool passes_node_by_node(ThinFile& file, const std::function<void(onnx::NodeProto&)>& prepare) try {
  // Before IR 4 the initializers must be listed as inputs, which only the whole graph shows.
  if (file.frame().ir_version() < 4) return false;
  onnx::ModelProto hollow = file.frame();
  hollow.mutable_graph()->clear_output();
  onnx::checker::check_model(hollow);
  NodeByNode graph(file.frame());
  onnx::TensorProto tensor;
  for (const std::string_view bytes : file.initializers()) {
    parse_piece(bytes, tensor);
    omit_data(tensor);
    graph.add(tensor);
  }
  onnx::NodeProto node;
  for (const std::string_view bytes : file.nodes()) {
    parse_piece(bytes, node);
    omit_data(node);
    prepare(node);
    graph.add(node);
  }
  graph.finish();
  return true;
} catch (const std::runtime_error&) {
  return false;
}

}  // namespace onnxfit
