#include <onnx/checker.h>

#include <map>

#include "io/naming.h"
#include "io/proto.h"
#include "support/text.h"
#include "target/findings.h"
#include "target/official_nodes.h"

namespace onnxfit {
namespace {

/// libonnx passes over the nodes of a domain that it does not know.
constexpr const char* kExemptDomain = "onnxfit.exempt";

using Opsets = std::map<std::string, int>;

bool is_exempt(const onnx::NodeProto& proto, const Opsets& opsets, const Table& table) {
  Node node;
  node.op = Op::named(proto.op_type(), proto.domain());
  if (const auto opset = opsets.find(proto.domain()); opset != opsets.end()) node.opset = opset->second;
  return is_allowed(node, table) || is_custom_plugin(node, table);
}

void avoid_false_alarms(onnx::NodeProto& node, const Opsets& opsets, const Table& table) {
  if (node.domain() == "ai.onnx") node.clear_domain();
  if (is_exempt(node, opsets, table)) node.set_domain(kExemptDomain);
  // libonnx infers this op through its function body, which loses the default.
  if (node.op_type() == "MeanVarianceNormalization" && node.domain().empty() && node.attribute().empty()) {
    *node.add_attribute() = to_proto(Attribute("axes", Ints{0, 2, 3}));
  }
  for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
    if (!attribute.has_g()) continue;
    for (onnx::NodeProto& inner : *attribute.mutable_g()->mutable_node()) avoid_false_alarms(inner, opsets, table);
  }
}

/// Returns the imports as they were.
Opsets import_exempt_domain(onnx::ModelProto& model) {
  Opsets opsets;
  for (onnx::OperatorSetIdProto& import : *model.mutable_opset_import()) {
    if (import.domain() == "ai.onnx") import.clear_domain();
    opsets.emplace(import.domain(), import.version());
  }
  onnx::OperatorSetIdProto& exempt = *model.add_opset_import();
  exempt.set_domain(kExemptDomain);
  exempt.set_version(1);
  return opsets;
}

/// The checker wants the rank of every input and output. If the user's model gives none for an input, neither can we.
void check_but_for_unknown_ranks(onnx::ModelProto& model) {
  std::vector<onnx::TypeProto::Tensor*> unranked;
  for (auto* values : {model.mutable_graph()->mutable_input(), model.mutable_graph()->mutable_output()}) {
    for (onnx::ValueInfoProto& value : *values) {
      if (!value.type().has_tensor_type() || value.type().tensor_type().has_shape()) continue;
      unranked.emplace_back(value.mutable_type()->mutable_tensor_type())->mutable_shape();
    }
    if (unranked.empty()) break;
  }
  onnx::checker::check_model(model);
  for (onnx::TypeProto::Tensor* type : unranked) type->clear_shape();
}

}  // namespace

std::optional<std::string> official_check(const std::string& path, const Target& target, Inspection inspection) {
  constexpr std::size_t kMostNodesAtOnce = 128;
  ThinFile file = in_file(path, [&] { return ThinFile(path); });
  onnx::ModelProto& model = file.frame();
  const Opsets opsets = import_exempt_domain(model);
  const auto prepare = [&](onnx::NodeProto& node) { avoid_false_alarms(node, opsets, target.table()); };
  if (inspection == Inspection::NodeByNode ||
      (inspection == Inspection::Quickest && file.nodes().size() > kMostNodesAtOnce)) {
    if (passes_node_by_node(file, prepare)) return std::nullopt;
    if (inspection == Inspection::NodeByNode) return "a node may be at fault";
  }
  file.parse_all();
  omit_data(*model.mutable_graph());
  std::ranges::for_each(*model.mutable_graph()->mutable_node(), prepare);
  try {
    // The two steps of its full check, which would copy the model for the second.
    check_but_for_unknown_ranks(model);
    infer_officially(model);
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    std::string fault = join(split(error.what(), '\n'), " ");
    // Inference wanted the elements of a tensor that was left on disk, which is no fault of the model's.
    if (fault.find("Cannot parse data from external tensors") != std::string::npos) return std::nullopt;
    return fault;
  }
}

}  // namespace onnxfit
