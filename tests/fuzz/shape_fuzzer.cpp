// The value of --shape, --dim or --tensor is refused, or else it gives sizes that a tensor could have.
#include "graph/tensor.h"
#include "options/shape_option.h"
#include "tests/fuzz/fuzz.h"

namespace onnxfit {
namespace {

void check(const Shape& shape) {
  Ints sizes;
  for (const Dim& dim : shape) sizes.push_back(dim.value().value_or(1));
  require(element_count(sizes).has_value(), "sizes are not negative and do not overflow");
}

}  // namespace

void fuzz(std::string_view input) {
  if (const auto shapes = unless_refused([&] { return parse_shapes(input); })) {
    for (const NamedShape& named : *shapes) check(named.shape);
  }
  if (const auto sizes = unless_refused([&] { return parse_sizes(input); })) {
    for (const NamedSize& named : *sizes) check({named.size});
  }
  if (const auto tensors = unless_refused([&] { return parse_tensors(input); })) {
    for (const NamedTensor& named : *tensors) check(named.shape);
  }
}

}  // namespace onnxfit
