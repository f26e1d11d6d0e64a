#include "opset/schema.h"

#include <algorithm>
#include <set>

#include "opset/signature.h"

namespace onnxfit {
namespace {

const Signature* signature_of(const Node& node) { return find_signature(node.op, node.opset); }

/// The names in the list that `list_of` picks from each of the op's versions.
template <typename Pick>
std::vector<std::string> names_in_history(Op op, Pick list_of) {
  std::set<std::string> names;
  for (const Signature& signature : op_history(op)) {
    for (const auto& item : list_of(signature)) names.insert(item.name);
  }
  return {names.begin(), names.end()};
}

std::string_view formal_name(const Node& node, Formals Signature::* side, std::size_t index) {
  const Signature* signature = signature_of(node);
  const Formal* formal = signature ? (signature->*side).at(index) : nullptr;
  return formal ? formal->name : std::string_view();
}

}  // namespace

int ir_version_for(int opset) {
  // The first opset of each IR version from 5 on.
  constexpr int kFirstOpsets[] = {10, 11, 12, 15, 19, 21, 23, 24, 25};
  return 4 + static_cast<int>(std::ranges::count_if(kFirstOpsets, [&](int first) { return first <= opset; }));
}

int op_version(Op op, int opset) {
  const Signature* signature = find_signature(op, opset);
  return signature && !signature->removed ? signature->version : 0;
}

bool op_exists(Op op) { return !op_history(op).empty(); }

std::vector<std::string> attribute_names(Op op) {
  return names_in_history(op, [](const Signature& signature) -> auto& { return signature.attributes; });
}

std::vector<std::string> input_names(Op op) {
  return names_in_history(op, [](const Signature& signature) -> auto& { return signature.inputs.list; });
}

std::vector<std::string> output_names(Op op) {
  return names_in_history(op, [](const Signature& signature) -> auto& { return signature.outputs.list; });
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
