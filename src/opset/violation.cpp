// Checks one node against its op's signature.
#include <algorithm>

#include "opset/schema.h"
#include "opset/signature.h"
#include "support/text.h"

namespace onnxfit {
namespace {

using Violation = std::optional<std::string>;

/// "at opset 11 " if another version of the op passes the test that the node's own has failed.
template <typename Test>
std::string at_this_opset(const Node& node, Test passes) {
  return std::ranges::any_of(op_history(node.op), passes) ? cat("at opset ", node.opset, " ") : "";
}

Violation check_count(const Node& node, const Signature& signature, Formals Signature::* side, int count,
                      std::string_view noun) {
  const auto allows = [&](const Signature& version) {
    return count >= (version.*side).least && count <= (version.*side).most;
  };
  if (allows(signature)) return std::nullopt;
  const Formals& formals = signature.*side;
  const bool too_few = count < formals.least;
  const char* bound = too_few ? "at least " : "at most ";
  return cat(at_this_opset(node, allows), "it must have ", formals.least == formals.most ? "" : bound,
             counted(too_few ? formals.least : formals.most, noun), ", not ", count);
}

Violation check_arity(const Node& node, const Signature& signature) {
  const int inputs = node.inputs().size();
  const int outputs = node.outputs().size();
  if (auto violation = check_count(node, signature, &Signature::inputs, inputs, "input")) return violation;
  if (auto violation = check_count(node, signature, &Signature::outputs, outputs, "output")) return violation;
  if (node.is("BatchNormalization") && outputs != 1 && outputs != signature.outputs.most) {
    return cat("it must have 1 or ", signature.outputs.most, " outputs, not ", outputs);
  }
  for (int i = 0; i < inputs; ++i) {
    const Formal& formal = *signature.inputs.at(i);
    if (node.input(i) || formal.arity == Formal::Arity::Optional) continue;
    return formal.arity == Formal::Arity::Variadic ? cat("its input ", i, " is missing")
                                                   : cat("its input '", formal.name, "' is missing");
  }
  for (int i = 0; i < outputs; ++i) {
    const Formal& formal = *signature.outputs.at(i);
    if (!node.output(i) && formal.arity == Formal::Arity::Required) {
      return cat("its output '", formal.name, "' is missing");
    }
  }
  return std::nullopt;
}

std::string_view kind_name(std::size_t kind) {
  constexpr std::string_view kNames[] = {
      "a type or a sparse tensor", "an integer",       "a float",          "a string", "a tensor", "a graph",
      "a list of integers",        "a list of floats", "a list of strings"};
  static_assert(std::size(kNames) == std::variant_size_v<Attribute::Payload>);
  return kNames[kind];
}

Violation check_attributes(const Node& node, const Signature& signature) {
  for (const Attribute& attribute : node.attributes) {
    const std::string& name = attribute.name;
    if (node.attribute(name) != &attribute) return cat("it has the attribute '", name, "' twice");
    const FormalAttribute* formal = signature.attribute(name);
    if (!formal) {
      // libonnx's checker lets these pass.
      if (name.starts_with("__") || node.is("LayerNormalization")) continue;
      const auto has_it = [&](const Signature& version) { return version.attribute(name) != nullptr; };
      return cat(at_this_opset(node, has_it), "it has no attribute '", name, "'");
    }
    if (formal->kind != attribute.payload.index()) {
      return cat("its attribute '", name, "' must be ", kind_name(formal->kind));
    }
  }
  for (const FormalAttribute& formal : signature.attributes) {
    if (formal.required && !node.attribute(formal.name)) return cat("its attribute '", formal.name, "' is missing");
  }
  return std::nullopt;
}

/// An input or output that the node has, with its formal.
struct Port {
  Formals Signature::* side;
  std::size_t index;
  const Formal* formal;
  const Facts* facts;
};

std::string type_name(const Facts& facts) { return to_text(Facts{.container = facts.container, .type = facts.type}); }

std::string port_name(const Port& port) {
  const char* side = port.side == &Signature::inputs ? "input " : "output ";
  return port.formal->arity == Formal::Arity::Variadic ? cat(side, port.index) : cat(side, "'", port.formal->name, "'");
}

bool takes(const Formal& formal, const Facts& facts) { return formal.types.contains(facts.type, facts.container); }

std::string refused_type(const Node& node, const Signature& signature, const Port& port) {
  const std::string when = at_this_opset(node, [&](const Signature& version) {
    const Formal* formal = (version.*port.side).at(port.index);
    return formal && takes(*formal, *port.facts);
  });
  const std::string type = type_name(*port.facts);
  if (port.side == &Signature::outputs) return cat(when, "it cannot produce ", type);
  if (port.formal->type_variable == signature.inputs.list.front().type_variable) {
    return cat(when, "it does not take ", type);
  }
  const std::string& name = port.formal->name;
  return cat(when, "its ", name.size() == 1 ? "input " : "", name, " cannot be ", type);
}

/// Checks a port by itself, and against `bound`: for each type variable, the first port that had it.
Violation check_port(const Node& node, const Signature& signature, const Port& port, std::vector<Port>& bound) {
  const Facts& facts = *port.facts;
  const bool known = facts.type != DataType::Undefined;
  if (!known && facts.container == Container::Tensor) return std::nullopt;
  if (!takes(*port.formal, facts)) return refused_type(node, signature, port);
  if (!known || port.formal->type_variable.empty()) return std::nullopt;
  for (const Port& first : bound) {
    if (first.formal->type_variable != port.formal->type_variable) continue;
    if (first.facts->type == facts.type && first.facts->container == facts.container) return std::nullopt;
    return cat("its ", port_name(first), " and ", port_name(port), " must have the same type, but are ",
               type_name(*first.facts), " and ", type_name(facts));
  }
  bound.push_back(port);
  return std::nullopt;
}

Violation check_types(const Node& node, const Signature& signature) {
  std::vector<Port> bound;
  for (const auto side : {&Signature::inputs, &Signature::outputs}) {
    const std::vector<Value*>& values = side == &Signature::inputs ? node.inputs() : node.outputs();
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!values[i]) continue;
      const Port port{side, i, (signature.*side).at(i), &values[i]->facts};
      if (auto violation = check_port(node, signature, port, bound)) return violation;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> unknown_part(const Node& node, std::size_t inputs, std::string_view attributes) {
  const Signature* signature = find_signature(node.op, node.opset);
  // Exporters also write an op in an opset that is too old for it.
  if (const auto history = op_history(node.op); !signature && !history.empty()) signature = &history[0];
  for (const Attribute& attribute : node.attributes) {
    if ((signature && signature->attribute(attribute.name)) || attribute.name.starts_with("__")) continue;
    if (std::ranges::count(split(attributes, ' '), attribute.name) == 0) return cat("attribute '", attribute.name, "'");
  }
  for (auto i = std::max<std::size_t>(inputs, signature ? signature->inputs.most : 0); i < node.inputs().size(); ++i) {
    if (node.input(i)) return cat("input ", i);
  }
  return std::nullopt;
}

bool is_opaque(const Node& node) { return op_exists(node.op) && unknown_part(node); }

std::optional<std::string> form_violation(const Node& node) {
  const Signature* signature = find_signature(node.op, node.opset);
  if (!signature) return std::nullopt;
  if (auto violation = check_arity(node, *signature)) return violation;
  return check_attributes(node, *signature);
}

std::optional<std::string> schema_violation(const Node& node) {
  const Signature* signature = find_signature(node.op, node.opset);
  if (!signature) return std::nullopt;
  if (auto violation = form_violation(node)) return violation;
  return check_types(node, *signature);
}

}  // namespace onnxfit
