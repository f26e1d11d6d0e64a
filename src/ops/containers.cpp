// Sequences and optionals.
#include <algorithm>

#include "ops/registry.h"
#include "ops/support/merge.h"
#include "ops/support/positions.h"

namespace onnxfit::inference {
namespace {

/// The static position in a sequence of known length that an input names, or `fallback` if it is omitted.
std::optional<std::int64_t> position(const Operands& in, std::size_t index, std::int64_t fallback) {
  if (!in[0].items) return std::nullopt;
  return in.has(index) ? in.element(index).value_or(Dim::unknown()).value() : fallback;
}

/// Which tensor is where may depend on data even if no tensor does.
void keep_dependence(Facts& out, Facts described) {
  described.from_data = described.from_data || (out.from_data && !described.constant);
  out = std::move(described);
}

void describe_empty(const Operands& in, Results& out) { out[0] = sequence_of({}, in.type("dtype", DataType::Float)); }

void describe_construct(const Operands& in, Results& out) {
  out[0].container = Container::Sequence;
  std::vector<Facts> items(in.count());
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = in[i];
  out[0] = sequence_of(std::move(items), DataType::Undefined);
}

void describe_insert(const Operands& in, Results& out) {
  const std::int64_t length = in[0].items ? std::ssize(*in[0].items) : 0;
  const std::optional<std::int64_t> at = position(in, 2, length);
  out[0].container = Container::Sequence;
  if (!at) {
    keep_dependence(out[0], merge(in[0], sequence_like(in[1])));
    return;
  }
  std::vector<Facts> items = *in[0].items;
  items.insert(items.begin() + (*at == length ? length : resolve_index(*at, length)), in[1]);
  out[0] = sequence_of(std::move(items), in[0].type);
}

void describe_erase(const Operands& in, Results& out) {
  const std::optional<std::int64_t> at = position(in, 1, -1);
  keep_dependence(out[0], sequence_like(in[0]));
  if (!at) return;
  std::vector<Facts> items = *in[0].items;
  items.erase(items.begin() + resolve_index(*at, items.size()));
  out[0] = sequence_of(std::move(items), in[0].type);
}

void describe_at(const Operands& in, Results& out) {
  if (const std::optional<std::int64_t> at = position(in, 1, 0)) {
    out[0] = (*in[0].items)[resolve_index(*at, in[0].items->size())];
  } else {
    keep_dependence(out[0], any_item(in[0]));
  }
}

void describe_length(const Operands& in, Results& out) {
  out[0].type = DataType::Int64;
  out[0].shape = Shape{};
  out[0].range = {0, kLargestSize};
  out[0].elements = Shape{in[0].items ? std::ssize(*in[0].items) : Dim::unknown()};
}

/// The sizes into which SplitToSequence cuts an axis. None if their number is not known.
std::optional<Shape> piece_sizes(const Operands& in, const Dim& whole) {
  if (in.has(1) && in[1].rank() != 0) {
    std::optional<Shape> sizes = in.elements(1);
    if (sizes) std::ranges::transform(*sizes, sizes->begin(), as_size);
    return sizes;
  }
  const std::optional<std::int64_t> piece = in.has(1) ? in.element(1)->value() : 1;
  require(piece.value_or(1) > 0, "its pieces would be empty");
  if (!piece || !whole.is_static() || *whole.value() / *piece > kMostConstantElements) return std::nullopt;
  Shape sizes(*whole.value() / *piece, *piece);
  if (*whole.value() % *piece != 0) sizes.emplace_back(*whole.value() % *piece);
  return sizes;
}

void describe_pieces(const Operands& in, Results& out) {
  out[0].container = Container::Sequence;
  out[0].range = in.range(0);
  // The standard ignores keepdims if `split` is given. ONNX Runtime does not if it is 1, and exports rely on that.
  const bool singly = !in.has(1) || (in[1].rank() == 0 && in.element(1) == Dim(1));
  const bool drops = in.integer("keepdims", 1) == 0;
  if (!in[0].shape || (drops && !singly && in[1].rank() != 1)) return;
  const std::size_t axis = resolve_axis(in.integer("axis", 0), in[0].shape->size());
  const auto piece = [&](const Dim& size) {
    Facts item = any_item(out[0]);
    const Shape kept = drops && singly ? Shape{} : Shape{size};
    item.shape = joined(joined(part(*in[0].shape, 0, axis), kept), part(*in[0].shape, axis + 1));
    return item;
  };
  const std::optional<Shape> sizes = piece_sizes(in, (*in[0].shape)[axis]);
  if (!sizes) {
    out[0] = sequence_like(piece(singly ? 1 : Dim::unknown()));
    return;
  }
  std::vector<Facts> items(sizes->size());
  std::ranges::transform(*sizes, items.begin(), piece);
  out[0] = sequence_of(std::move(items), in[0].type);
}

void describe_joined(const Operands& in, Results& out) {
  out[0].range = in[0].range;
  if (!in[0].shape) return;
  const std::vector<Facts>* items = in[0].items.get();
  Shape shape = items && !items->empty() && items->front().shape ? *items->front().shape : *any_item(in[0]).shape;
  const bool stacks = in.integer("new_axis", 0) != 0;
  const std::size_t axis = resolve_axis(in.integer("axis", 0), shape.size() + (stacks ? 1 : 0));
  if (stacks) shape.insert(shape.begin() + axis, 0);
  shape[axis] = items ? 0 : Dim::unknown();
  for (std::size_t i = 0; items && i < items->size(); ++i) {
    shape[axis] = shape[axis] + (stacks ? 1 : (*items)[i].shape.value().at(axis));
  }
  out[0].shape = std::move(shape);
}

void describe_optional(const Operands& in, Results& out) {
  if (!in.has(0)) {
    describe_by_standard(in, out);
    out[0].shape.reset();
    return;
  }
  out[0] = sequence_like(in[0]);
  out[0].container = in[0].container == Container::Sequence ? Container::OptionalSequence : Container::Optional;
}

void describe_has_element(const Operands& in, Results& out) {
  out[0].type = DataType::Bool;
  out[0].shape = Shape{};
  const Node* maker = in.has(0) ? in.node.input(0)->producer() : &in.node;
  if (maker && (maker == &in.node || maker->is("Optional"))) {
    out[0].elements = Shape{maker->input(0) ? 1 : 0};
  } else if (in[0].type != DataType::Undefined &&
             (in[0].container == Container::Tensor || in[0].container == Container::Sequence)) {
    out[0].elements = Shape{1};
  }
}

void describe_get_element(const Operands& in, Results& out) {
  out[0] = in[0];
  if (in[0].container == Container::Optional) out[0].container = Container::Tensor;
  if (in[0].container == Container::OptionalSequence) out[0].container = Container::Sequence;
}

}  // namespace

void define_containers(Registry& ops) {
  ops.define("SequenceEmpty", {.describe = describe_empty});
  ops.define("SequenceConstruct", {.describe = describe_construct});
  ops.define("SequenceInsert", {.describe = describe_insert});
  ops.define("SequenceErase", {.describe = describe_erase});
  ops.define("SequenceAt", {.describe = describe_at});
  ops.define("SequenceLength", {.describe = describe_length});
  ops.define("SplitToSequence", {.describe = describe_pieces});
  ops.define("ConcatFromSequence", {.describe = describe_joined});
  ops.define("Optional", {.describe = describe_optional});
  ops.define("OptionalHasElement", {.describe = describe_has_element});
  ops.define("OptionalGetElement", {.describe = describe_get_element});
}

}  // namespace onnxfit::inference
