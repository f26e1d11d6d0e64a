// How closely each tensor must agree.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"
#include "onnxfit/options.h"
#include "verify/compare.h"

namespace onnxfit::verify {

/// A tensor is held to the coarsest float type that either model may fairly round to on the way to it. A rewrite may
/// compute doubles as floats, but gets no allowance for anything narrower that it brings in by itself, other than at
/// its inputs and outputs.
class Tolerances {
 public:
  struct Rounding {
    DataType type = DataType::Double;
    const Value* source = nullptr;  ///< Where that type comes in.
    std::string_view cause;
  };

  Tolerances(const Graph& original, const Graph& rewritten, const VerifyOptions& options);

  /// For a tensor of either main graph.
  Tolerance of(const std::string& name) const;
  /// A clause for the verdict, if one of these tensors is held to less than its own type suggests. Otherwise "".
  std::string caveat(const std::vector<const Value*>& compared) const;

 private:
  Tolerance given_;
  std::unordered_map<std::string_view, Rounding> roundings_;
};

}  // namespace onnxfit::verify
