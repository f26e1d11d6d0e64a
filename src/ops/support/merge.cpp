#include "ops/support/merge.h"

#include "ops/support/operands.h"

namespace onnxfit::inference {
namespace {

// Every insertion copies the list, so without a bound a long chain of them would take quadratic time.
constexpr std::size_t kMostItems = 512;

std::optional<Shape> merge_shapes(const InternedShape& a, const InternedShape& b) {
  if (!a || !b || a->size() != b->size()) return std::nullopt;
  Shape shape = *a;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != (*b)[axis]) shape[axis] = Dim::unknown();
  }
  return shape;
}

bool same_constant(const TensorPtr& a, const TensorPtr& b) {
  return a == b || (a && b && a->size() <= kMostConstantElements && *a == *b);
}

bool is_empty_sequence(const Facts& facts) { return facts.items && facts.items->empty(); }

}  // namespace

Facts merge(const Facts& a, const Facts& b) {
  const bool a_known = a.type != DataType::Undefined;
  Facts either{.container = a_known ? a.container : b.container, .type = a_known ? a.type : b.type};
  const Facts& first = is_empty_sequence(a) ? b : a;
  const Facts& second = is_empty_sequence(b) ? a : b;
  either.shape = merge_shapes(first.shape, second.shape);
  either.range = hull(first.range, second.range);
  either.from_data = a.from_data || b.from_data;
  either.sized_by_data = a.sized_by_data || b.sized_by_data;
  if (same_constant(a.constant, b.constant)) either.constant = a.constant;
  if (a.elements == b.elements && a.shape == b.shape) either.elements = a.elements;
  if (a.items && b.items && a.items->size() == b.items->size()) {
    std::vector<Facts> items = *a.items;
    for (std::size_t i = 0; i < items.size(); ++i) items[i] = merge(items[i], (*b.items)[i]);
    either.items = std::make_shared<const std::vector<Facts>>(std::move(items));
  }
  return either;
}

Facts sequence_like(const Facts& item) {
  return {.container = Container::Sequence,
          .type = item.type,
          .shape = item.shape,
          .range = item.range,
          .from_data = item.from_data,
          .sized_by_data = item.sized_by_data};
}

Facts sequence_of(std::vector<Facts> items, DataType type) {
  Facts any = items.empty() ? Facts{.type = type, .from_data = false} : items[0];
  for (std::size_t i = 1; i < items.size(); ++i) any = merge(any, items[i]);
  Facts sequence = sequence_like(any);
  if (items.size() <= kMostItems) sequence.items = std::make_shared<const std::vector<Facts>>(std::move(items));
  return sequence;
}

Facts any_item(const Facts& sequence) {
  Facts item = sequence_like(sequence);
  item.container = Container::Tensor;
  item.shape.replace_each(
      [](const Dim& size) { return size.is_static() || !size.name().empty() ? size : Dim::unknown(); });
  return item;
}

}  // namespace onnxfit::inference
