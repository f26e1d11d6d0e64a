#include "verify/runtime_faults.h"

#include <algorithm>
#include <array>

#include "onnxfit/error.h"
#include "support/text.h"
#include "support/wording.h"
#include "target/legality.h"
#include "verify/copier.h"
#include "verify/ort.h"

namespace onnxfit::verify {
namespace {

std::optional<Target> runtime_table() {
  try {
    return Target::find("onnxruntime-" + ort::library().version);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::optional<std::string> runtime_fault(const Node& node) {
  static const std::optional<Target> runtime = runtime_table();
  if (!runtime) return std::nullopt;
  // Lengths that come from a mask are generated without padding.
  if (node.is("com.microsoft::GroupQueryAttention") && node.input(5) && !node.input(5)->producer()) {
    const Facts& queries = node.input(0) ? node.input(0)->facts : node.input(5)->facts;
    if (queries.rank() == 3 && (*queries.shape)[1] != 1) return "It leaves the padding of a prompt undefined.";
  }
  for (const Finding& finding : review(node, *runtime)) {
    // Whether a mask hides a whole row is up to the data, but left-padded batches commonly do.
    if (finding.code == "attention-hidden-row") return finding.message;
    if (finding.code.starts_with("optimiser-")) continue;  // Models are verified with the optimiser off.
    if (finding.node == &node && !finding.value && finding.silently_wrong && !finding.warning &&
        (!finding.undecided || finding.dynamic_size)) {
      return finding.message;
    }
  }
  for (const Graph* subgraph : node.subgraphs()) {
    for (const Node& inner : subgraph->nodes()) {
      if (auto fault = runtime_fault(inner)) return fault;
    }
  }
  return std::nullopt;
}

/// Where an op has its second operand, and that operand's zero point.
struct IntegerProduct {
  Op op;
  std::size_t weights;
  std::size_t zero_point;
};

const IntegerProduct* saturating_product(const Node& node) {
  static constexpr auto kProducts = std::to_array<IntegerProduct>({
      {"MatMulInteger", 1, 3},
      {"ConvInteger", 1, 3},
      {"QLinearMatMul", 3, 5},
      {"QLinearConv", 3, 5},
      {"com.microsoft::DynamicQuantizeMatMul", 1, 3},
      {"com.microsoft::MatMulIntegerToFloat", 1, 5},
      {"com.microsoft::QGemm", 3, 5},
      {"com.microsoft::QAttention", 1, 7},
  });
  const auto* product = std::ranges::find(kProducts, node.op, &IntegerProduct::op);
  if (product == kProducts.end() || !node.input(0) || !node.input(product->weights)) return nullptr;
  const DataType data = node.input(0)->facts.type;
  const bool is_unsigned = data == DataType::UInt8 || data == DataType::Float;  // A float is quantized on the way.
  return is_unsigned && node.input(product->weights)->facts.type == DataType::Int8 ? product : nullptr;
}

bool may_round_input(const Node& node) {
  return node.is("com.microsoft::MatMulNBits") && node.attribute("accuracy_level");
}

}  // namespace

KnownFaults::KnownFaults(const Graph& graph, const Data& inputs)
    : sized_(graph, inputs_as_ports(graph), [](const Value&) { return false; }) {
  const Ports ports = inputs_as_ports(graph);
  for (std::size_t port = 0; port < ports.size(); ++port) {
    const auto given = inputs.find(ports[port].name());
    const TensorPtr tensor = given == inputs.end() ? nullptr : given->second.tensor();
    if (tensor) sized_.feed(port, {tensor->dims().begin(), tensor->dims().end()}, nullptr);
  }
}

std::optional<std::string> KnownFaults::among(const std::vector<const Node*>& nodes) {
  for (const Node* node : nodes) {
    // Behind a plugin, the model's own analysis knows more.
    const Node& sized = sized_.copy_of(*node);
    const auto is_known = [](const Value* value) { return !value || value->facts.dims(); };
    if (const auto fault = runtime_fault(std::ranges::all_of(sized.inputs(), is_known) ? sized : *node)) {
      return cat("ONNX Runtime ", ort::library().version, " is known to get ", node->op, " node ", quote(label(*node)),
                 " wrong: ", *fault);
    }
  }
  return std::nullopt;
}

bool has_inexact_kernel(const Graph& graph) {
  bool found = false;
  for_each_node(graph, [&](const Node& node) { found = found || saturating_product(node) || may_round_input(node); });
  return found;
}

void use_exact_kernels(Graph& graph) {
  std::vector<Node*> nodes;
  for_each_node(graph, [&](Node& node) {
    if (saturating_product(node)) nodes.push_back(&node);
    if (may_round_input(node)) node.unset("accuracy_level");
  });
  if (nodes.empty()) return;
  Value* offset = &graph.add_initializer(Tensor::of_ints(DataType::Int32, {}, {128}));
  for (Node* node : nodes) {
    const auto cast = [&](Value* x, DataType type) { return add_op(node->graph(), node, "Cast", {x}, {{"to", type}}); };
    const IntegerProduct& product = *saturating_product(*node);
    for (const std::size_t index : {product.weights, product.zero_point}) {
      Value* x = node->input(index);
      Value* shifted = x ? add_op(node->graph(), node, "Add", {cast(x, DataType::Int32), offset}) : offset;
      node->set_input(index, cast(shifted, DataType::UInt8));
    }
  }
}

}  // namespace onnxfit::verify
