#include "opset/signature.h"

#include <algorithm>

namespace onnxfit {

void TypeSet::add(Container container, DataType type) {
  bits_[static_cast<int>(container)] |= std::uint64_t{1} << static_cast<int>(type);
}

bool TypeSet::contains(DataType type, Container container) const {
  const std::uint64_t bits = bits_[static_cast<int>(container)];
  if (type == DataType::Undefined || container == Container::Other) return bits != 0;
  const int number = static_cast<int>(type);
  return number > 0 && number < kDataTypeCount && (bits >> number & 1) != 0;
}

const Formal* Formals::at(std::size_t index) const {
  if (index < list.size()) return &list[index];
  return !list.empty() && list.back().arity == Formal::Arity::Variadic ? &list.back() : nullptr;
}

std::optional<int> Formals::index_of(std::string_view name) const {
  const auto found = std::ranges::find(list, name, &Formal::name);
  if (found == list.end()) return std::nullopt;
  return static_cast<int>(found - list.begin());
}

const FormalAttribute* Signature::attribute(std::string_view name) const {
  const auto found = std::ranges::find(attributes, name, &FormalAttribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

const Signature* find_signature(Op op, int opset) {
  const Signature* in_force = nullptr;
  for (const Signature& signature : op_history(op)) {
    if (signature.version <= opset) in_force = &signature;
  }
  return in_force;
}

}  // namespace onnxfit
