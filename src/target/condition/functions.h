// The functions and operators of conditions.
#pragma once

#include <span>
#include <string_view>

#include "target/condition/term.h"

namespace onnxfit {

using Arguments = std::span<const Term>;

struct Function {
  std::string_view name;  ///< Or the operator's sign. One that only the parser calls starts with a dot.
  std::size_t least_arguments;
  std::size_t most_arguments;
  Term (*call)(Arguments arguments);
};

std::span<const Function> functions();

}  // namespace onnxfit
