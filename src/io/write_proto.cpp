// From the graph to messages.
#include <set>
#include <stdexcept>
#include <type_traits>
#include <unordered_set>

#include "io/limits.h"
#include "io/messages.h"
#include "support/text.h"

namespace onnxfit {
namespace {

class Writer {
 public:
  explicit Writer(PlaceTensor place = nullptr) : place_(std::move(place)) {}

  void write(const Attribute& attribute, onnx::AttributeProto& proto) const {
    restore(attribute.extra, proto);
    proto.set_name(attribute.name);
    std::visit([&](const auto& payload) { write_payload(payload, proto); }, attribute.payload);
  }

  void write(const Node& node, onnx::NodeProto& proto) const {
    restore(node.extra, proto);
    proto.set_op_type(node.op.name());
    if (!node.op.domain().empty()) proto.set_domain(node.op.domain());
    if (!node.name.empty()) proto.set_name(node.name);
    for (const Value* input : node.inputs()) proto.add_input(input ? input->name : "");
    for (const Value* output : node.outputs()) proto.add_output(output ? output->name : "");
    for (const Attribute& attribute : node.attributes) write(attribute, *proto.add_attribute());
  }

  void write(const Graph& graph, onnx::GraphProto& proto) const {
    restore(graph.extra, proto);
    proto.set_name(graph.name);
    for (const Value* input : graph.inputs) write_value_info(*input, *proto.add_input());
    for (const Value* output : graph.outputs()) write_value_info(*output, *proto.add_output());

    std::unordered_set<const Value*> listed(graph.inputs.begin(), graph.inputs.end());
    listed.insert(graph.outputs().begin(), graph.outputs().end());
    const auto declare = [&](const Value* value) {
      if (value && value->declared && !listed.contains(value)) write_value_info(*value, *proto.add_value_info());
    };
    for (const Value* initializer : graph.initializers()) {
      onnx::TensorProto& tensor = *proto.add_initializer();
      restore(initializer->extra, tensor);
      tensor.set_name(initializer->name);
      write(initializer->facts.constant, tensor, true);
      declare(initializer);
    }
    for (const Node& node : graph.nodes()) {
      write(node, *proto.add_node());
      for (const Value* output : node.outputs()) declare(output);
    }
  }

 private:
  void write(const TensorPtr& tensor, onnx::TensorProto& proto, bool is_initializer) const {
    if (!place_ || tensor->byte_size() < kLargeTensorBytes) return write_tensor(*tensor, proto);
    write_tensor_header(*tensor, proto);
    place_(tensor, proto, is_initializer);
  }

  template <typename Kind>
  void write_payload(const Kind& payload, onnx::AttributeProto& proto) const {
    if constexpr (std::is_same_v<Kind, std::int64_t>) {
      proto.set_type(onnx::AttributeProto::INT);
      proto.set_i(payload);
    } else if constexpr (std::is_same_v<Kind, float>) {
      proto.set_type(onnx::AttributeProto::FLOAT);
      proto.set_f(payload);
    } else if constexpr (std::is_same_v<Kind, std::string>) {
      proto.set_type(onnx::AttributeProto::STRING);
      proto.set_s(payload);
    } else if constexpr (std::is_same_v<Kind, TensorPtr>) {
      proto.set_type(onnx::AttributeProto::TENSOR);
      write(payload, *proto.mutable_t(), false);
    } else if constexpr (std::is_same_v<Kind, GraphPtr>) {
      proto.set_type(onnx::AttributeProto::GRAPH);
      write(*payload, *proto.mutable_g());
    } else if constexpr (std::is_same_v<Kind, Ints>) {
      proto.set_type(onnx::AttributeProto::INTS);
      proto.mutable_ints()->Assign(payload.begin(), payload.end());
    } else if constexpr (std::is_same_v<Kind, std::vector<float>>) {
      proto.set_type(onnx::AttributeProto::FLOATS);
      proto.mutable_floats()->Assign(payload.begin(), payload.end());
    } else if constexpr (std::is_same_v<Kind, std::vector<std::string>>) {
      proto.set_type(onnx::AttributeProto::STRINGS);
      proto.mutable_strings()->Assign(payload.begin(), payload.end());
    } else {
      static_assert(std::is_same_v<Kind, OpaqueAttribute>);
    }
  }

  PlaceTensor place_;
};

/// Nodes spell the standard domain as "", and backends look for an import of the same spelling.
void write_imports(const Model& model, onnx::ModelProto& proto) {
  std::set<std::string> seen;
  for (const OpsetImport& import : model.imports) {
    const std::string domain = import.is_standard() ? "" : import.domain;
    if (!seen.insert(domain).second) continue;
    onnx::OperatorSetIdProto& entry = *proto.add_opset_import();
    entry.set_domain(domain);
    entry.set_version(import.version);
  }
}

}  // namespace

void restore(std::string_view extra, google::protobuf::Message& message) {
  if (!extra.empty() && !message.MergeFromString(extra)) {
    throw std::logic_error(cat("the fields kept of a ", message.GetTypeName(), " do not parse"));
  }
}

onnx::AttributeProto to_proto(const Attribute& attribute) {
  onnx::AttributeProto proto;
  Writer().write(attribute, proto);
  return proto;
}

onnx::NodeProto to_proto(const Node& node) {
  onnx::NodeProto proto;
  Writer().write(node, proto);
  return proto;
}

void write_proto(const Model& model, const PlaceTensor& place, onnx::ModelProto& proto) {
  restore(model.extra, proto);
  proto.set_ir_version(model.ir_version);
  write_imports(model, proto);
  Writer(place).write(*model.graph, *proto.mutable_graph());
  for (const LocalFunction& function : model.functions) restore(function.proto, *proto.add_functions());
  for (const auto& [key, value] : model.metadata) {
    onnx::StringStringEntryProto& entry = *proto.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
}

onnx::ModelProto to_proto(const Model& model) {
  onnx::ModelProto proto;
  write_proto(model, nullptr, proto);
  return proto;
}

}  // namespace onnxfit
