#include "rewrite/pass.h"

namespace onnxfit {

void redeclare(PassContext& context, Value& value, DataType type) {
  Declaration declaration =
      value.declared ? *value.declared : Declaration{.type = value.facts.type, .shape = value.facts.shape};
  const bool is_input = value.kind() == Value::Kind::Input;
  context.interface_changes.push_back(
      {is_input ? "input-retyped" : "output-retyped",
       cat(is_input ? "Input '" : "Output '", value.name, "' is now ", type, ", not ", declaration.type, "."),
       value.name});
  if (is_input)
    value.facts.range =
        is_float(declaration.type) ? Range{} : value.facts.range.intersect(integer_range(declaration.type));
  declaration.type = type;
  value.declared = std::make_shared<const Declaration>(std::move(declaration));
  value.facts.type = type;
}

}  // namespace onnxfit
