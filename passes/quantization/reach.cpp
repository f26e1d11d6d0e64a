#include "passes/quantization/reach.h"

#include <algorithm>

#include "analysis/quantization.h"

namespace onnxfit {
namespace {

constexpr int kMostDepth = 3;
constexpr std::int64_t kPoints = 1024;

/// The values of a tensor, as the one bounded tensor that it depends on runs through its range.
struct Curve {
  const Value* source = nullptr;
  Val values;
};

Curve curve_of(Builder& b, Val x, const Bounded& bounded, int depth);

Curve curve_through(Builder& b, const Node& node, const Bounded& bounded, int depth) {
  if (depth == 0 || !node.is("Add Clip LeakyRelu Mul Relu Sigmoid Sub Tanh")) return {};
  const Match step(b, node);
  const Value* source = nullptr;
  Vals inputs = step.inputs();
  for (Val& input : inputs) {
    if (!input || (input.is_constant() && input.rank() == 0)) continue;
    const Curve curve = curve_of(b, input, bounded, depth - 1);
    if (!curve.source || (source && curve.source != source)) return {};
    source = curve.source;
    input = curve.values;
  }
  const Val values = b.again(step, inputs)[0];
  return values.is_constant() ? Curve{source, values} : Curve{};
}

Curve curve_of(Builder& b, Val x, const Bounded& bounded, int depth) {
  const Node* node = x.value()->producer();
  if (const Curve curve = node ? curve_through(b, *node, bounded, depth) : Curve{}; curve.source) return curve;
  const auto found = bounded.find(x.value());
  if (found == bounded.end()) return {};
  const auto [low, high] = found->second;
  std::vector<double> points(kPoints);
  for (std::int64_t i = 0; i < kPoints; ++i) points[i] = low + (high - low) * static_cast<double>(i) / (kPoints - 1);
  return {x.value(), b.constant(Tensor::of_reals(x.type(), {kPoints}, points))};
}

/// Whether each of its results lies among the elements of its first input and 0, or for a Concat of any input.
bool stays_among_operands(const Node& node) {
  const auto* mode = node.get<std::string>("mode");
  const auto* transformation = node.get<std::string>("coordinate_transformation_mode");
  if (node.is("Resize"))
    return (!mode || *mode != "cubic") && (!transformation || *transformation != "tf_crop_and_resize");
  return node.is(
      "AveragePool Concat DepthToSpace Flatten Gather GlobalAveragePool GlobalMaxPool MaxPool ReduceMean Reshape Slice "
      "SpaceToDepth Split Squeeze Transpose Unsqueeze");
}

Range reach_within(Builder& b, Val x, const Bounded& bounded, int depth) {
  if (const auto found = bounded.find(x.value()); found != bounded.end()) return found->second;
  const Node* node = x.value()->producer();
  if (node && depth > 0 && stays_among_operands(*node)) {
    Range all{0, 0};
    for (std::size_t i = 0; i < (node->is("Concat") ? node->inputs().size() : 1); ++i) {
      const Range part = reach_within(b, b.val(node->input(i)), bounded, depth - 1);
      all = {std::min(all.min, part.min), std::max(all.max, part.max)};
    }
    return all;
  }
  const Curve curve = curve_of(b, x, bounded, kMostDepth);
  if (!curve.source) return x.range();
  const auto [low, high] = std::ranges::minmax(curve.values.tensor().reals());
  return {low, high};
}

}  // namespace

Range reach_of(Builder& b, Val x, const Bounded& bounded) { return reach_within(b, x, bounded, kMostDepth); }

}  // namespace onnxfit
