// Reads the values of --value. All throw InputError.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/facts.h"

namespace onnxfit {

struct NamedValue {
  std::string name;
  std::string spelling;  ///< What follows the equals sign.
  TensorPtr array;       ///< The contents of the file, if the spelling names one.
};

/// "sr=16000", "scales=0,1,0" or "mask=@mask.npy". A name may be in quotes.
NamedValue parse_value(std::string_view text);

/// What `parse_value` reads.
std::string to_text(const NamedValue& value);
NamedValue spell_value(const std::string& name, const Tensor& tensor);

/// Where the file's path starts in "NAME=@PATH", or `npos`.
std::size_t path_start(std::string_view text);

/// The value as an input with these facts takes it. One number fills a static shape, and a list gives a dynamic size.
TensorPtr tensor_for(const NamedValue& value, const Facts& input);

}  // namespace onnxfit
