// The ops of ai.onnx.ml, for which libonnx infers only some types and few shapes.
#include <algorithm>

#include "analysis/ops/ops.h"
#include "support/text.h"

namespace onnxfit::analysis {

void complete_classical(const Operands& in, Results& out) {
  if (in.node.domain != "ai.onnx.ml" || !in.has(0)) return;
  const auto is_among = [&](std::string_view ops) { return std::ranges::count(split(ops, ' '), in.node.op) > 0; };
  const auto complete = [&](std::size_t index, DataType type, const std::optional<Shape>& shape) {
    if (index >= out.size()) return;
    if (out[index].type == DataType::Undefined) out[index].type = type;
    if (!out[index].shape) out[index].shape = shape;
  };
  // A vector is a single sample.
  const Dim samples = !in[0].shape ? Dim::unknown() : in[0].rank() < 2 ? Dim(1) : in[0].shape->front();

  if (is_among("Imputer")) complete(0, in[0].type, in[0].shape);
  if (is_among("Normalizer Scaler")) complete(0, DataType::Float, in[0].shape);
  if (is_among("FeatureVectorizer LinearRegressor SVMRegressor TreeEnsembleRegressor")) {
    complete(0, DataType::Float, Shape{samples, Dim::unknown()});
  }
  if (is_among("SVMClassifier TreeEnsembleClassifier")) {
    complete(0, DataType::Undefined, Shape{samples});
    complete(1, DataType::Float, Shape{samples, Dim::unknown()});
  }
}

}  // namespace onnxfit::analysis
