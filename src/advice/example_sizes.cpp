#include "advice/example_sizes.h"

#include "verify/profile.h"

namespace onnxfit {

std::vector<NamedShape> example_sizes(const Model& model) {
  std::vector<NamedShape> shapes;
  for (const verify::Extent& extent : verify::usual_extents(model)) {
    shapes.push_back({extent.name, {extent.usual.begin(), extent.usual.end()}});
  }
  return shapes;
}

}  // namespace onnxfit
