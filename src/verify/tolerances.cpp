#include "verify/tolerances.h"

#include <algorithm>
#include <functional>
#include <unordered_set>

#include "support/text.h"
#include "support/wording.h"
#include "verify/part.h"

namespace onnxfit::verify {
namespace {

using Rounding = Tolerances::Rounding;
using Roundings = std::unordered_map<std::string_view, Rounding>;

void coarsen(Rounding& rounding, const Rounding& other) {
  if (coarser(rounding.type, other.type) != rounding.type) rounding = other;
}

Rounding by_type(const Value& value) { return {value.facts.type, &value, "that type is used"}; }

/// Adds to `all` what each value of the graph inherits, given what `own` says that each computed value brings in.
void spread(const Graph& graph, const std::function<Rounding(const Value&)>& own, Roundings& all) {
  std::unordered_map<const Value*, Rounding> found;
  const auto settle = [&](const Value& value, Rounding inherited, const Rounding& added) {
    coarsen(inherited, added);
    found[&value] = inherited;
    if (inherited.source) coarsen(all[value.name], inherited);
  };
  for (const Value* input : fed_inputs(graph)) settle(*input, {}, by_type(*input));
  for (const Node& node : graph.nodes()) {
    if (node.is("Shape Size")) continue;
    Rounding inherited;
    for (const Value* value : reads(node)) coarsen(inherited, found[value]);
    for (const Graph* subgraph : node.subgraphs()) {
      for_each_node(*subgraph, [&](const Node& inner) {
        if (inner.output()) coarsen(inherited, own(*inner.output()));
      });
    }
    for (const Value* output : node.outputs()) {
      if (output) settle(*output, inherited, own(*output));
    }
  }
}

bool is_fourier_transform(const Node& node) { return node.is("DFT STFT"); }

}  // namespace

Tolerances::Tolerances(const Graph& original, const Graph& rewritten, const VerifyOptions& options)
    : given_{options.rtol, options.atol} {
  std::unordered_set<std::string_view> kept_transforms;
  for_each_node(rewritten, [&](const Node& node) {
    if (is_fourier_transform(node) && node.output()) kept_transforms.insert(node.output()->name);
  });
  const auto in_original = [&](const Value& value) {
    const Node& node = *value.producer();
    Rounding rounding = by_type(value);
    if (node.is("Attention") && value.facts.type == DataType::Float16) {
      coarsen(rounding, {DataType::BFloat16, &value, "ONNX Runtime's float16 Attention rounds its scores"});
    }
    // Unless the length is a power of 2, the kernel loses digits as the length grows: it keeps three at 3000.
    if (is_fourier_transform(node) && !kept_transforms.contains(value.name)) {
      coarsen(rounding, {DataType::Float16, &value, "ONNX Runtime's Fourier transform is inexact"});
    }
    return rounding;
  };
  const auto in_rewritten = [&](const Value& value) {
    const bool is_output = value.is_graph_output() && &value.graph() == &rewritten;
    return is_output || value.facts.type == DataType::Float ? by_type(value) : Rounding();
  };
  spread(original, in_original, roundings_);
  spread(rewritten, in_rewritten, roundings_);
}

Tolerance Tolerances::of(const std::string& name) const {
  const auto found = roundings_.find(name);
  return {given_.rtol, given_.atol, found == roundings_.end() ? DataType::Double : found->second.type};
}

std::string Tolerances::caveat(const std::vector<const Value*>& compared) const {
  std::vector<std::string> names;
  Rounding coarsest;
  for (const Value* value : compared) {
    const DataType own = value->facts.type;
    if (!is_float(own) || coarser(own, of(value->name).computed_in) == own) continue;
    names.push_back(quote(value->name));
    coarsen(coarsest, roundings_.at(value->name));
  }
  if (names.empty() || (given_.rtol && given_.atol)) return "";
  return cat("; ", first_few(names), names.size() == 1 ? " was" : " were", " held only to the tolerance of ",
             coarsest.type, ", since ", coarsest.cause, " at ", quote(coarsest.source->name));
}

}  // namespace onnxfit::verify
