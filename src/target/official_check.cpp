#include <onnx/checker.h>

#include "io/load.h"
#include "io/proto.h"
#include "support/text.h"
#include "target/findings.h"

namespace onnxfit {
namespace {

/// libonnx passes over the nodes of a domain that it does not know.
constexpr const char* kExemptDomain = "onnxfit.exempt";

void avoid_false_alarms(Model& model, const Table& table) {
  model.imports.push_back({kExemptDomain, 1});
  for_each_node(*model.graph, [&](Node& node) {
    if (is_allowed(node, table) || is_custom_plugin(node, table)) node.domain = kExemptDomain;
    // libonnx infers this op through its function body, which loses the default.
    if (node.is("MeanVarianceNormalization") && !node.attribute("axes")) node.set({"axes", Ints{0, 2, 3}});
  });
}

std::optional<std::string> complaint(const onnx::ModelProto& proto, bool with_inference) {
  try {
    onnx::checker::check_model(proto, with_inference);
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    return join(split(error.what(), '\n'), " ");
  }
}

}  // namespace

std::optional<std::string> official_check(const std::string& path, const Target& target) {
  Model model = load_model(path);
  avoid_false_alarms(model, target.table());
  const onnx::ModelProto proto = to_proto(model, LargeTensors::Omit);
  std::optional<std::string> fault = complaint(proto, true);
  // Inference wanted the elements of a tensor that was left on disk, which is no fault of the model's.
  if (fault && fault->find("Cannot parse data from external tensors") != std::string::npos)
    return complaint(proto, false);
  return fault;
}

}  // namespace onnxfit
