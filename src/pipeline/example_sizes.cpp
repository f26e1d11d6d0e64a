#include "pipeline/example_sizes.h"

#include <algorithm>
#include <array>
#include <map>

#include "analysis/analyse.h"
#include "pipeline/overrides.h"

namespace onnxfit {
namespace {

/// What to take for a dynamic size other than the first, which is taken to be the batch.
struct Guess {
  std::int64_t pixels;  ///< Of an input with four axes or more.
  std::int64_t tokens;
};

constexpr std::array<Guess, 4> kGuesses = {{{224, 128}, {256, 16}, {32, 8}, {1, 1}}};
constexpr std::int64_t kChannels = 3;

std::vector<NamedShape> sizes_for(const Model& model, const Guess& guess) {
  std::map<std::string, std::int64_t> named;
  std::vector<NamedShape> shapes;
  for (const Value* input : fed_inputs(*model.graph)) {
    if (!input->facts.shape || input->facts.dims()) continue;
    Shape shape = *input->facts.shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis].is_static()) continue;
      std::int64_t size = shape.size() >= 4 ? guess.pixels : guess.tokens;
      if (axis == 0) size = 1;
      if (axis == 1 && shape.size() == 4 && shape[3] != kChannels) size = kChannels;
      const std::string name = shape[axis].name();
      shape[axis] = name.empty() ? size : named.try_emplace(name, size).first->second;
    }
    shapes.push_back({input->name, std::move(shape)});
  }
  return shapes;
}

int broken_nodes(Model model, const std::vector<NamedShape>& shapes) {
  fix_sizes(model, shapes, {});
  return std::ranges::count_if(model.graph->nodes(), [](Node& node) { return infer(node).has_value(); });
}

}  // namespace

std::vector<NamedShape> example_sizes(const Model& model, const std::function<Model()>& load) {
  std::vector<NamedShape> best = sizes_for(model, kGuesses.front());
  const std::vector<NamedShape> smallest = sizes_for(model, kGuesses.back());
  if (std::ranges::equal(best, smallest, {}, &NamedShape::shape, &NamedShape::shape)) return best;
  int fewest = broken_nodes(load(), best);
  for (std::size_t i = 1; i < kGuesses.size() && fewest > 0; ++i) {
    std::vector<NamedShape> shapes = sizes_for(model, kGuesses[i]);
    if (const int broken = broken_nodes(load(), shapes); broken < fewest) {
      fewest = broken;
      best = std::move(shapes);
    }
  }
  return best;
}

}  // namespace onnxfit
