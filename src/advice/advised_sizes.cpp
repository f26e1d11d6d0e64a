#include "advice/advised_sizes.h"

#include "advice/example_sizes.h"
#include "analysis/analyse.h"
#include "options/overrides.h"

namespace onnxfit {
namespace {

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

}  // namespace

std::vector<NamedShape> advised_sizes(const Job& job) {
  std::vector<NamedShape> sizes = example_sizes(job.load_edited());
  if (sizes.empty()) return {};
  const Contradictions anyway = contradictions_at({}, job.load_edited());
  const Contradictions found = contradictions_at(sizes, job.load_edited());
  if (found.broken_nodes > anyway.broken_nodes || found.other_ranks > anyway.other_ranks) sizes.clear();
  return sizes;
}

}  // namespace onnxfit
