#include <algorithm>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement own_constants(Builder& b, const Match& node) {
  Vals inputs = node.inputs();
  const auto is_stored = [](Val x) { return x.is_constant() && x.value()->is_stored(); };
  const auto is_shared = [&](Val x) { return is_stored(x) && (x.value()->uses().size() > 1 || x.value()->producer()); };
  if (std::ranges::none_of(inputs, is_shared) || !node.node().subgraphs().empty()) return {};
  for (Val& x : inputs) {
    if (is_stored(x)) x = b.constant(x.facts().constant);
  }
  return b.again(node, inputs);
}

}  // namespace

extern const Rule kOwnConstants = {
    .name = "own-constants",
    .ops = "*",
    .any_form = true,
    .summary = "Gives a node initializers of its own, for a backend that cannot share a constant between readers.",
    .details = R"(
    Concat(x, c), Concat(y, c)  ->  Concat(x, c), Concat(y, copy of c)
)",
    .rewrite = own_constants,
};

}  // namespace onnxfit
