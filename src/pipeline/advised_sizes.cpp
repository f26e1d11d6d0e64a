#include "pipeline/advised_sizes.h"

#include <algorithm>

#include "analysis/analyse.h"
#include "pipeline/example_sizes.h"
#include "pipeline/overrides.h"

namespace onnxfit {
namespace {

constexpr std::size_t kMostSizesVaried = 8;

struct Contradictions {
  int broken_nodes = 0;
  int other_ranks = 0;
};

Contradictions contradictions_at(const std::vector<NamedShape>& sizes, Model model) {
  fix_sizes(model, sizes, {});
  Contradictions found;
  analyse(model, [&](Node& node) { found.broken_nodes += infer(node) ? 1 : 0; });
  for (const Value* output : model.graph->outputs()) {
    if (!output->declared || !output->declared->shape || !output->facts.shape) continue;
    found.other_ranks += output->declared->shape->size() == output->facts.shape->size() ? 0 : 1;
  }
  return found;
}

/// The sizes, and then the same with each dynamic one at 1 in turn, which is what a model that squeezes it expects.
std::vector<std::vector<NamedShape>> variations(const std::vector<NamedShape>& sizes, const Model& model) {
  const auto declared = [&](const NamedShape& given) -> const Shape& {
    return *(*std::ranges::find(model.graph->inputs, given.name, &Value::name))->facts.shape;
  };
  Shape varied;
  for (const NamedShape& given : sizes) {
    for (std::size_t axis = 0; axis < given.shape.size() && varied.size() < kMostSizesVaried; ++axis) {
      const Dim& size = declared(given)[axis];
      if (!size.is_static() && given.shape[axis] != 1 && std::ranges::count(varied, size) == 0) varied.push_back(size);
    }
  }
  std::vector<std::vector<NamedShape>> all = {sizes};
  for (const Dim& size : varied) {
    for (NamedShape& given : all.emplace_back(sizes)) {
      for (std::size_t axis = 0; axis < given.shape.size(); ++axis) {
        if (declared(given)[axis] == size) given.shape[axis] = 1;
      }
    }
  }
  return all;
}

}  // namespace

std::vector<NamedShape> advised_sizes(const Job& job) {
  const auto load = [&] { return job.load_edited(); };
  const Model model = load();
  const std::vector<NamedShape> examples = example_sizes(model, load);
  if (examples.empty()) return {};
  const Contradictions anyway = contradictions_at({}, load());
  for (const std::vector<NamedShape>& sizes : variations(examples, model)) {
    const Contradictions found = contradictions_at(sizes, load());
    if (found.broken_nodes <= anyway.broken_nodes && found.other_ranks <= anyway.other_ranks) return sizes;
  }
  return {};
}

}  // namespace onnxfit
