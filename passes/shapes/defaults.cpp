#include <algorithm>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement spell_default(Builder& b, const Match& node) {
  if (node.op() == "ScatterND") {
    return node.has("reduction") && node.text("reduction") == "none" ? b.op("ScatterND", node.inputs()) : Replacement();
  }
  if (node.op() == "QuantizeLinear") {
    if (node.input(2) || !is_plain(node.output().type)) return {};
    const Val scale = node.input(1);
    return b.again(node, {node.input(0), scale, b.expand(b.scalar(0, node.output().type), {b.dims(scale)})});
  }
  if (node.is("InstanceNormalization LeakyRelu")) {
    const char* name = node.op() == "LeakyRelu" ? "alpha" : "epsilon";
    return node.has(name) ? Vals{} : b.again(node, node.inputs(), {{name, static_cast<float>(node.real(name))}});
  }
  if (node.op() == "Transpose") {
    Ints backwards = axes_from(0, node.input(0).rank());
    std::ranges::reverse(backwards);
    return node.has("perm") ? Replacement() : b.transpose(node.input(0), backwards);
  }
  if (node.is("AveragePool LpPool MaxPool")) {
    const Ints ones(node.ints("kernel_shape").size(), 1);
    return node.has("strides") ? Vals{} : b.again(node, node.inputs(), {{"strides", ones}});
  }
  const char* name = node.op() == "Trilu" ? "upper" : "allowzero";
  return node.has(name) ? Vals{} : b.again(node, node.inputs(), {{name, node.integer(name)}});
}

}  // namespace

extern const Rule kSpellDefault = {
    .name = "spell-default",
    .ops =
        "AveragePool InstanceNormalization LeakyRelu LpPool MaxPool QuantizeLinear Reshape ScatterND Transpose Trilu",
    .summary = "Writes out a default that a backend gets wrong, or leaves out one that it refuses.",
    .details = R"(
    Reshape(x, shape)                     ->  Reshape<allowzero=0>(x, shape)
    QuantizeLinear(x, scale)              ->  QuantizeLinear(x, scale, 0)
    LeakyRelu(x)                          ->  LeakyRelu<alpha=0.01>(x)
    Trilu(x)                              ->  Trilu<upper=1>(x)
    ScatterND<reduction="none">(x, i, v)  ->  ScatterND(x, i, v)
)",
    .rewrite = spell_default,
};

}  // namespace onnxfit
