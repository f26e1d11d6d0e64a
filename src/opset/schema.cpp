#include "opset/schema.h"

#include <algorithm>
#include <set>

#include "opset/signature.h"

namespace onnxfit {
namespace {

const Signature* signature_of(const Node& node) { return find_signature(node.op, node.opset, node.domain); }

/// The names in the list that `list_of` picks from each of the op's versions.
template <typename Pick>
std::vector<std::string> names_in_history(std::string_view op, std::string_view domain, Pick list_of) {
  std::set<std::string> names;
  for (const Signature& signature : op_history(op, domain)) {
    for (const auto& item : list_of(signature)) names.insert(item.name);
  }
  return {names.begin(), names.end()};
}

std::string_view formal_name(const Node& node, Formals Signature::* side, std::size_t index) {
  const Signature* signature = signature_of(node);
  const Formal* formal = signature ? (signature->*side).at(index) : nullptr;
  return formal ? formal->name : std::string_view();
}

bool may_be_training(const Node& dropout) {
  if (dropout.opset < 7) {
    const auto* is_test = dropout.get<std::int64_t>("is_test");
    return !is_test || *is_test == 0;
  }
  const Value* training = dropout.input(2);
  if (!training) return false;
  const TensorPtr& flag = training->facts.constant;
  return !flag || flag->type() != DataType::Bool || flag->size() != 1 || flag->integer(0) != 0;
}

}  // namespace

int ir_version_for(int opset) {
  // The first opset of each IR version from 5 on.
  constexpr int kFirstOpsets[] = {10, 11, 12, 15, 19, 21, 23, 24, 25};
  return 4 + static_cast<int>(std::ranges::count_if(kFirstOpsets, [&](int first) { return first <= opset; }));
}

int op_version(std::string_view op, int opset, std::string_view domain) {
  const Signature* signature = find_signature(op, opset, domain);
  return signature && !signature->removed ? signature->version : 0;
}

bool op_exists(std::string_view op, std::string_view domain) { return !op_history(op, domain).empty(); }

std::vector<std::string> attribute_names(std::string_view op, std::string_view domain) {
  return names_in_history(op, domain, [](const Signature& signature) -> auto& { return signature.attributes; });
}

std::vector<std::string> input_names(std::string_view op, std::string_view domain) {
  return names_in_history(op, domain, [](const Signature& signature) -> auto& { return signature.inputs.list; });
}

std::vector<std::string> output_names(std::string_view op, std::string_view domain) {
  return names_in_history(op, domain, [](const Signature& signature) -> auto& { return signature.outputs.list; });
}

std::string_view input_name(const Node& node, std::size_t index) {
  return formal_name(node, &Signature::inputs, index);
}

std::string_view output_name(const Node& node, std::size_t index) {
  return formal_name(node, &Signature::outputs, index);
}

std::optional<int> input_index(const Node& node, std::string_view name) {
  const Signature* signature = signature_of(node);
  return signature ? signature->inputs.index_of(name) : std::nullopt;
}

// libonnx's own flag will not do: it is also set for If, Loop, AffineGrid and the window functions.
bool is_random(const Node& node) {
  if (node.is("Dropout")) return may_be_training(node);
  if (std::ranges::any_of(kRandomOps, [&](std::string_view op) { return node.is(op); })) return true;
  return std::ranges::any_of(node.subgraphs(),
                             [](const Graph* graph) { return std::ranges::any_of(graph->nodes(), is_random); });
}

const Attribute* attribute_or_default(const Node& node, std::string_view name) {
  if (const Attribute* own = node.attribute(name)) return own;
  const Signature* signature = signature_of(node);
  const FormalAttribute* formal = signature ? signature->attribute(name) : nullptr;
  return formal && formal->fallback ? &*formal->fallback : nullptr;
}

std::optional<Ints> parameter_ints(const Node& node, std::string_view name) {
  const std::optional<int> index = input_index(node, name);
  if (const Value* input = index ? node.input(*index) : nullptr) {
    const TensorPtr& constant = input->facts.constant;
    if (!constant || !is_integer(constant->type())) return std::nullopt;
    return constant->integers();
  }
  const Attribute* attribute = attribute_or_default(node, name);
  if (!attribute) return std::nullopt;
  if (const auto* list = attribute->as<Ints>()) return *list;
  if (const auto* number = attribute->as<std::int64_t>()) return Ints{*number};
  return std::nullopt;
}

}  // namespace onnxfit
