#include <algorithm>

#include "io/limits.h"
#include "io/messages.h"
#include "io/naming.h"
#include "support/text.h"

namespace onnxfit {
namespace {

struct Unwrapped {
  Container container = Container::Tensor;
  const onnx::TypeProto* element = nullptr;
};

Unwrapped unwrap(const onnx::TypeProto& proto) {
  const bool optional = proto.has_optional_type();
  const onnx::TypeProto& inner = optional ? proto.optional_type().elem_type() : proto;
  const bool sequence = inner.has_sequence_type();
  const onnx::TypeProto& element = sequence ? inner.sequence_type().elem_type() : inner;
  if (!element.has_tensor_type() && element.value_case() != onnx::TypeProto::VALUE_NOT_SET) {
    return {Container::Other, &element};
  }
  if (optional) return {sequence ? Container::OptionalSequence : Container::Optional, &element};
  return {sequence ? Container::Sequence : Container::Tensor, &element};
}

Shape read_shape(const onnx::TensorShapeProto& proto) {
  check_rank(proto.dim_size());
  Shape shape;
  shape.reserve(proto.dim_size());
  for (const auto& dim : proto.dim()) {
    shape.push_back(dim.has_dim_value() && dim.dim_value() >= 0 ? dim.dim_value() : Dim::named(dim.dim_param()));
  }
  return shape;
}

bool overflows(const Shape& shape) {
  Ints dims;
  dims.reserve(shape.size());
  for (const Dim& dim : shape) dims.push_back(dim.value().value_or(1));
  return !is_addressable(dims);
}

/// Whether a Declaration's own fields would lose some of this type.
bool says_more(const onnx::TypeProto& proto) {
  const auto [container, element] = unwrap(proto);
  return container == Container::Other || proto.has_denotation() || element->has_denotation() ||
         std::ranges::any_of(element->tensor_type().shape().dim(),
                             [](const auto& dim) { return dim.has_denotation(); });
}

void write_shape(const Shape& shape, onnx::TensorShapeProto& proto) {
  if (proto.dim_size() != std::ssize(shape)) proto.clear_dim();
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    auto& dim = axis < proto.dim_size() ? *proto.mutable_dim(axis) : *proto.add_dim();
    dim.clear_value();
    if (const std::optional<std::int64_t> size = shape[axis].value()) {
      dim.set_dim_value(*size);
    } else if (std::string name = shape[axis].name(); !name.empty()) {
      dim.set_dim_param(std::move(name));
    }
  }
}

/// Keeps the denotations that `proto` has. `Typed` is Facts or Declaration.
template <typename Typed>
void write_type(const Typed& typed, onnx::TypeProto& proto) {
  const Container container = typed.container;
  if (container == Container::Other) return;
  onnx::TypeProto* element = &proto;
  if (container == Container::Optional || container == Container::OptionalSequence) {
    element = element->mutable_optional_type()->mutable_elem_type();
  }
  if (container == Container::Sequence || container == Container::OptionalSequence) {
    element = element->mutable_sequence_type()->mutable_elem_type();
  }
  if (typed.type == DataType::Undefined && !typed.shape) return element->clear_value();
  onnx::TypeProto::Tensor& tensor = *element->mutable_tensor_type();
  tensor.set_elem_type(static_cast<std::int32_t>(typed.type));
  if (typed.shape) {
    write_shape(*typed.shape, *tensor.mutable_shape());
  } else {
    tensor.clear_shape();
  }
}

}  // namespace

Facts from_proto(const onnx::TypeProto& proto) {
  const auto [container, element] = unwrap(proto);
  Facts facts{.container = container, .type = checked_type(element->tensor_type().elem_type())};
  if (element->tensor_type().has_shape()) facts.shape = read_shape(element->tensor_type().shape());
  return facts;
}

onnx::TypeProto to_proto(const Facts& facts) {
  onnx::TypeProto proto;
  write_type(facts, proto);
  return proto;
}

std::shared_ptr<const Declaration> read_declaration(onnx::ValueInfoProto& proto, bool is_input) {
  Facts facts = from_proto(proto.type());
  if (facts.shape && overflows(*facts.shape)) {
    if (is_input) malformed(cat("its sizes ", *facts.shape, " overflow"));
    facts.shape.replace_each([](const Dim&) { return Dim::unknown(); });
  }
  for (int axis = 0; axis < facts.rank().value_or(0); ++axis) {
    // A placeholder equals nothing. An input keeps it as a name, so that --dim can still fix it.
    const Dim size = (*facts.shape)[axis];
    if (size.is_static() || !is_placeholder(size.name())) continue;
    facts.shape.set(axis, is_input ? Dim::named(size.name(), cat(proto.name(), ":", axis)) : Dim::unknown());
  }
  proto.clear_name();
  if (!says_more(proto.type())) proto.clear_type();
  return std::make_shared<Declaration>(
      Declaration{facts.container, facts.type, facts.shape, proto.SerializeAsString()});
}

void write_value_info(const Value& value, onnx::ValueInfoProto& proto) {
  if (value.declared) {
    restore(value.declared->extra, proto);
    write_type(*value.declared, *proto.mutable_type());
  } else {
    write_type(value.facts, *proto.mutable_type());
  }
  if (proto.type().value_case() == onnx::TypeProto::VALUE_NOT_SET) proto.clear_type();
  proto.set_name(value.name);
  // Backends tie sizes by name, so each placeholder gets a name of its own.
  if (!proto.type().tensor_type().has_shape()) return;
  for (int axis = 0; auto& dim : *proto.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim()) {
    if (is_placeholder(dim.dim_param())) dim.set_dim_param(cat(value.name, "_dim", axis));
    ++axis;
  }
}

}  // namespace onnxfit
