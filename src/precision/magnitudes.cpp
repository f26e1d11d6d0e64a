#include "precision/magnitudes.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "support/text.h"
#include "verify/copier.h"
#include "verify/part.h"

namespace onnxfit::precision {
namespace {

constexpr std::string_view kPrefix = "#largest:";

/// The extremes of the tensors that have these names. ONNX Runtime reduces each, so that none has to be kept.
void measure(const Model& model, const Samples& samples, bool finite_only, Magnitudes& magnitudes) {
  verify::Runner runner(verify::Part{.model = &model}, [&](Graph& copy, int /*opset*/) {
    const auto number = [&](double value) {
      return &copy.add_initializer(Tensor::of_reals(DataType::Float, {}, {value}));
    };
    const auto add = [&](Op op, std::vector<Value*> inputs, Attributes attributes = {}) {
      return verify::add_op(copy, nullptr, op, std::move(inputs), std::move(attributes));
    };
    for (const auto& [name, found] : index_values(copy)) {
      if (!magnitudes.contains(name)) continue;
      auto* x = const_cast<Value*>(found);
      if (finite_only) x = add("Where", {add("Less", {add("Abs", {x}), number(INFINITY)}), x, number(0)});
      const Attributes whole = {{"keepdims", 0}};
      Value* largest = add("Max", {add("ReduceMax", {x}, whole), add("Neg", {add("ReduceMin", {x}, whole)})});
      largest->name = cat(kPrefix, name);
      largest->declared = std::make_shared<Declaration>();
      copy.sink().set_input(copy.outputs().size(), largest);
    }
  });
  for (const Sample& sample : samples.sets) {
    const RunResult result = runner.run(sample.inputs);
    if (!result.ok()) throw Unmeasurable(result.message);
    for (const auto& [name, largest] : result.outputs) {
      const double number = largest.tensor()->real(0);
      double& known = magnitudes.at(name.substr(kPrefix.size()));
      known = std::max(known, std::isnan(number) ? INFINITY : number);
    }
  }
}

}  // namespace

double magnitude_of(const Tensor& tensor) {
  const std::string_view bytes = tensor.bytes();
  float largest = 0;
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(float)) {
    float number = 0;
    std::memcpy(&number, &bytes[at], sizeof(float));
    if (std::abs(number) > largest && std::isfinite(number)) largest = std::abs(number);
  }
  return largest;
}

Magnitudes measure_magnitudes(const Model& model, const Samples& samples) {
  Magnitudes stored;
  Magnitudes computed;
  for (const auto& [name, value] : index_values(*model.graph)) {
    if (!holds_floats(value)) continue;
    value->facts.constant ? stored[name] = magnitude_of(*value->facts.constant) : computed[name] = 0;
  }
  if (!computed.empty()) measure(model, samples, false, computed);
  // A half holds the -inf of a mask well enough. Leaving such elements out takes longer, so few tensors pay for that.
  Magnitudes masks;
  for (const auto& [name, magnitude] : computed) {
    if (std::isinf(magnitude)) masks[name] = 0;
  }
  constexpr int kFirstOpsetWithWhere = 9;
  if (!masks.empty() && model.opset() >= kFirstOpsetWithWhere) {
    measure(model, samples, true, masks);
    stored.merge(masks);
  }
  stored.merge(computed);
  return stored;
}

}  // namespace onnxfit::precision
