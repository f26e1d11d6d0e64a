#include <cmath>
#include <map>

#include "opset/schema.h"
#include "opset/signature.h"
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

bool are_of_a_kind(DataType a, DataType b) { return (is_float(a) && is_float(b)) || (is_integer(a) && is_integer(b)); }

/// The type of the same kind that an input must have, if its op allows only one.
std::optional<DataType> only_type(const Formal& formal, DataType given) {
  if (formal.types.contains(given)) return std::nullopt;
  std::vector<DataType> allowed;
  for (int number = 1; number < kDataTypeCount; ++number) {
    if (formal.types.contains(DataType{number})) allowed.push_back(DataType{number});
  }
  const bool widens = allowed.size() == 1 && are_of_a_kind(allowed[0], given) && holds_every(allowed[0], given);
  return widens ? std::optional(allowed[0]) : std::nullopt;
}

DataType widest_of(const Vals& operands) {
  for (const Val candidate : operands) {
    const auto holds = [&](Val x) { return holds_every(candidate.type(), x.type()); };
    if (std::ranges::all_of(operands, holds)) return candidate.type();
  }
  decline("none of its inputs' types holds the others");
}

/// Floats take the type that the file declares for the result, or else that of a model in half precision.
DataType meant_type(const Vals& operands, const Value* result) {
  const auto has = [&](DataType type) { return std::ranges::count(operands, type, &Val::type) > 0; };
  if (result && result->declared && has(result->declared->type)) return result->declared->type;
  const auto half = std::ranges::find_if(operands, is_half, &Val::type);
  return half == operands.end() ? widest_of(operands) : half->type();
}

/// Whether it is safe to compute in that type. A float that is not constant is as the model's author has left it.
bool takes_all(DataType type, const Vals& operands) {
  return std::ranges::all_of(operands, [&](Val x) {
    if (is_integer(type)) return holds_every(type, x.type());
    const auto overflows = [&](double number) {
      return std::isfinite(number) && std::abs(number) > finite_range(type).max;
    };
    return !x.is_constant() || std::ranges::none_of(x.tensor().reals(), overflows);
  });
}

/// Whether the inputs have more than one type of some kind, or a single type is of no use. It is a cheap first test.
bool may_be_mixed(const Node& node, const Signature& signature) {
  for (std::size_t i = 0; i < node.inputs().size(); ++i) {
    const Formal* formal = signature.inputs.at(i);
    const Value* x = node.input(i);
    if (!formal || !x || x->facts.container != Container::Tensor) continue;
    if (!formal->types.contains(x->facts.type)) return true;
    for (std::size_t j = 0; j < i && j < 3; ++j) {
      const Value* other = node.input(j);
      if (other && other->facts.type != x->facts.type && !formal->type_variable.empty() &&
          formal->type_variable == signature.inputs.at(j)->type_variable) {
        return true;
      }
    }
  }
  return false;
}

Replacement mixed_types(Builder& b, const Match& match) {
  const Node& node = match.node();
  const Signature* signature = find_signature(node.op, node.opset);
  if (!signature || !may_be_mixed(node, *signature) || form_violation(node) || !node.subgraphs().empty()) return {};

  Vals inputs = match.inputs();
  std::map<std::string, std::vector<std::size_t>> tied;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    if (inputs[i].facts().type == DataType::Undefined || inputs[i].facts().container != Container::Tensor) return {};
    const Formal& formal = *signature->inputs.at(i);
    if (const auto type = only_type(formal, inputs[i].type())) inputs[i] = b.cast(inputs[i], *type);
    if (!formal.type_variable.empty()) tied[formal.type_variable].push_back(i);
  }

  std::vector<DataType> results(match.output_count(), DataType::Undefined);
  for (const auto& [variable, places] : tied) {
    Vals operands;
    for (const std::size_t i : places) operands.push_back(inputs[i]);
    const DataType first = operands[0].type();
    if (std::ranges::count(operands, first, &Val::type) == std::ssize(operands)) continue;
    if (!std::ranges::all_of(operands, [&](Val x) { return are_of_a_kind(x.type(), first); })) return {};
    const DataType meant = meant_type(operands, node.output());
    const DataType computed = takes_all(meant, operands) ? meant : widest_of(operands);
    for (const std::size_t i : places) inputs[i] = b.cast(inputs[i], computed);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (signature->outputs.at(i)->type_variable == variable) results[i] = meant;
    }
  }
  if (std::ranges::equal(inputs, node.inputs(), {}, &Val::value)) return {};
  Vals outputs = b.again(match, inputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] && results[i] != DataType::Undefined) outputs[i] = b.cast(outputs[i], results[i]);
  }
  return outputs;
}

}  // namespace

extern const Rule kMixedTypes = {
    .name = "mixed-types",
    .ops = "*",
    .fidelity = Fidelity::Repair,
    .stage = Stage::Idiom,
    .summary = "Casts inputs that must have one type, and have floats or integers of different widths.",
    .details = R"(
    Mul(x: float16, mask: float)        ->  Mul(x, Cast<float16>(mask))
    Concat(size: int64, rest: int32)    ->  Concat(size, Cast<int64>(rest))
    Resize(x, "", scales: float16)      ->  Resize(x, "", Cast<float>(scales))

Converters to float16 leave such nodes, and so does editing by hand. The result has the type that the file declares for
it, or else float16 if an input has that, or else the widest. Integers, and constants that would overflow, are never
narrowed before the op. It does not mix floats with integers.
)",
    .rewrite = mixed_types,
};

}  // namespace onnxfit
