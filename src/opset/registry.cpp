// Reads libonnx's registry of schemas.
#include <onnx/defs/schema.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "opset/schema.h"
#include "opset/signature.h"

namespace onnxfit {
namespace {

using onnx::AttributeProto;
using onnx::OpSchema;
using onnx::OpSchemaRegistry;

/// Adds a type that is spelled like "optional(seq(tensor(float)))".
void add_type(TypeSet& types, std::string_view text) {
  constexpr std::pair<std::string_view, Container> kPrefixes[] = {
      {"tensor(", Container::Tensor},
      {"seq(tensor(", Container::Sequence},
      {"optional(tensor(", Container::Optional},
      {"optional(seq(tensor(", Container::OptionalSequence},
  };
  for (const auto& [prefix, container] : kPrefixes) {
    if (!text.starts_with(prefix)) continue;
    const auto type = parse_data_type(text.substr(prefix.size(), text.find(')') - prefix.size()));
    if (type) types.add(container, *type);
    return;
  }
  types.add(Container::Other, DataType::Undefined);
}

Formals read_formals(const std::vector<OpSchema::FormalParameter>& parameters, int least, int most) {
  Formals formals{.least = least, .most = most};
  for (const OpSchema::FormalParameter& parameter : parameters) {
    Formal& formal = formals.list.emplace_back();
    formal.name = parameter.GetName();
    if (parameter.GetOption() == OpSchema::Optional) formal.arity = Formal::Arity::Optional;
    if (parameter.GetOption() == OpSchema::Variadic) formal.arity = Formal::Arity::Variadic;
    if (parameter.GetIsHomogeneous()) formal.type_variable = parameter.GetTypeStr();
    for (const std::string* type : parameter.GetTypes()) add_type(formal.types, *type);
  }
  return formals;
}

/// `value` is empty where the attribute has no default; the payload is then good for its kind alone.
Attribute::Payload read_payload(AttributeProto::AttributeType type, const AttributeProto& value) {
  switch (type) {
    case AttributeProto::INT:
      return value.i();
    case AttributeProto::FLOAT:
      return value.f();
    case AttributeProto::STRING:
      return value.s();
    case AttributeProto::INTS:
      return Ints(value.ints().begin(), value.ints().end());
    case AttributeProto::FLOATS:
      return std::vector<float>(value.floats().begin(), value.floats().end());
    case AttributeProto::STRINGS:
      return std::vector<std::string>(value.strings().begin(), value.strings().end());
    case AttributeProto::TENSOR:
      return TensorPtr();
    case AttributeProto::GRAPH:
      return GraphPtr();
    default:
      return OpaqueAttribute();
  }
}

Signature read_signature(const OpSchema& schema) {
  Signature signature{.version = schema.since_version(),
                      .removed = schema.deprecated(),
                      .inputs = read_formals(schema.inputs(), schema.min_input(), schema.max_input()),
                      .outputs = read_formals(schema.outputs(), schema.min_output(), schema.max_output())};
  std::map<std::string, const OpSchema::Attribute*> by_name;
  for (const auto& [name, attribute] : schema.attributes()) by_name[name] = &attribute;
  for (const auto& [name, attribute] : by_name) {
    Attribute::Payload payload = read_payload(attribute->type, attribute->default_value);
    FormalAttribute& formal = signature.attributes.emplace_back(name, payload.index(), attribute->required);
    if (attribute->default_value.has_type()) formal.fallback.emplace(name, std::move(payload));
  }
  return signature;
}

std::vector<Signature> read_history(const std::string& op, const std::string& domain) {
  std::vector<Signature> history;
  for (const OpSchema* schema = OpSchemaRegistry::Schema(op, domain); schema;
       schema = OpSchemaRegistry::Schema(op, schema->since_version() - 1, domain)) {
    history.push_back(read_signature(*schema));
  }
  std::ranges::reverse(history);
  return history;
}

std::span<const Signature> shared_history(Op op) {
  static std::mutex mutex;
  static std::map<std::size_t, std::vector<Signature>> histories;
  const std::scoped_lock lock(mutex);
  if (!histories.contains(op.id())) histories[op.id()] = read_history(std::string(op.name()), std::string(op.domain()));
  return histories[op.id()];
}

}  // namespace

int newest_opset() {
  static const int newest = OpSchemaRegistry::DomainToVersionRange::Instance().Map().at(onnx::ONNX_DOMAIN).second;
  return newest;
}

std::span<const Signature> op_history(Op op) {
  thread_local std::vector<std::optional<std::span<const Signature>>> seen;  // By id. It needs no lock.
  if (op.id() >= seen.size()) seen.resize(op.id() + 1);
  if (!seen[op.id()]) seen[op.id()] = shared_history(op);
  return *seen[op.id()];
}

std::vector<std::string> op_names(std::string_view domain) {
  std::vector<std::string> names;
  for (const OpSchema& schema : OpSchemaRegistry::get_all_schemas()) {
    if (schema.domain() == domain) names.push_back(schema.Name());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace onnxfit
