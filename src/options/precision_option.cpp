#include "options/precision_option.h"

#include <absl/strings/ascii.h>

#include "onnxfit/error.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {

std::optional<DataType> parse_precision(std::string_view text) {
  const std::string name = absl::AsciiStrToLower(trimmed(text));
  const std::optional<DataType> type = parse_data_type(name);
  if (name == "fp16" || type == DataType::Float16) return DataType::Float16;
  if (name == "bf16" || type == DataType::BFloat16) return DataType::BFloat16;
  if (text.empty() || name == "fp32" || type == DataType::Float) return std::nullopt;
  throw InputError(cat("--precision ", quote(text), ": give float16 or bfloat16"));
}

}  // namespace onnxfit
