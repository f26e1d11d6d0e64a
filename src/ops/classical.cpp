// The ops of ai.onnx.ml, for which libonnx infers only some types and few shapes.
#include "ops/registry.h"

namespace onnxfit::inference {
namespace {

/// A vector is a single sample.
Dim samples(const Operands& in) {
  if (!in[0].shape) return Dim::unknown();
  return in[0].rank() < 2 ? Dim(1) : in[0].shape->front();
}

void complete_imputer(const Operands& in, Results& out) { complete(out[0], in[0].type, in[0].shape); }
void complete_scaler(const Operands& in, Results& out) { complete(out[0], DataType::Float, in[0].shape); }

void complete_regressor(const Operands& in, Results& out) {
  complete(out[0], DataType::Float, Shape{samples(in), Dim::unknown()});
}

void complete_classifier(const Operands& in, Results& out) {
  complete(out[0], DataType::Undefined, Shape{samples(in)});
  if (out.size() > 1) complete(out[1], DataType::Float, Shape{samples(in), Dim::unknown()});
}

}  // namespace

void define_classical(Registry& ops) {
  ops.define("ai.onnx.ml::Imputer", {.complete = complete_imputer});
  ops.define("ai.onnx.ml::Normalizer ai.onnx.ml::Scaler", {.complete = complete_scaler});
  ops.define(
      "ai.onnx.ml::FeatureVectorizer ai.onnx.ml::LinearRegressor ai.onnx.ml::SVMRegressor "
      "ai.onnx.ml::TreeEnsembleRegressor",
      {.complete = complete_regressor});
  ops.define("ai.onnx.ml::SVMClassifier ai.onnx.ml::TreeEnsembleClassifier", {.complete = complete_classifier});
  ops.define("ai.onnx.ml::ZipMap", {});
}

}  // namespace onnxfit::inference
