// The nodes that PyTorch's ATen fallback leaves for indexing.
#include <algorithm>
#include <array>

#include "analysis/selection.h"
#include "passes/indexing/gather_at.h"

namespace onnxfit {
namespace {

Val nonzero(Builder& b, Val mask) {
  b.if_refused("it selects by a mask, so its output size depends on the data");
  return b.op("NonZero", {mask});
}

/// One index for each axis, from the first on. A mask becomes the positions on each axis that it covers.
Vals indices_by_axis(Builder& b, const Node& list) {
  Vals indices;
  for (Value* item : list.inputs()) {
    const Val index = b.val(item);
    if (!index || (index.type() != DataType::Bool && index.type() != DataType::UInt8)) {
      indices.push_back(index);
      continue;
    }
    const Val positions = nonzero(b, index);
    for (int axis = 0; axis < index.rank(); ++axis) indices.push_back(b.gather(positions, axis, 0));
  }
  return indices;
}

Replacement aten_index(Builder& b, const Match& node) {
  if (aten_operator(node.node()) != "index") return {};
  const Node* list = node.input(1).produced_by("SequenceConstruct");
  if (!list) decline("its indices are not a list that is built in place");

  // As later exporters spell `x[mask]`, so that the rules for masks still know it in `x[mask] += c`.
  const Value* output = node.node().output();
  if (const auto selection = output ? as_selection(*output) : std::nullopt; selection && selection->axis == 0) {
    return b.op("GatherND", {node.input(0), b.transpose(nonzero(b, b.val(selection->mask)), {1, 0})});
  }

  Vals indices = indices_by_axis(b, *list);
  Ints axes = axes_from(0, std::ssize(indices));
  std::erase_if(axes, [&](std::int64_t axis) { return !indices[axis]; });
  std::erase_if(indices, [](Val index) { return !index; });
  const Val x = node.input(0);
  if (axes.empty()) return x;
  if (axes.back() - axes.front() + 1 == std::ssize(axes)) return gather_at(b, x, axes.front(), indices);

  // Where the indexed axes lie apart, the result has them first.
  Ints order = axes_from(0, x.rank());
  std::ranges::stable_partition(order, [&](std::int64_t axis) { return std::ranges::count(axes, axis) > 0; });
  return gather_at(b, b.transpose(x, order), 0, indices);
}

Replacement aten_index_select(Builder& b, const Match& node) {
  if (aten_operator(node.node()) != "index_select") return {};
  const bool axis_is_input = node.inputs().size() == 3;
  const auto axis = axis_is_input ? static_cast<std::int64_t>(node.input(1).number("its axis")) : node.integer("dim");
  const Val indices = node.inputs().back();
  return b.gather(node.input(0), b.place(indices, 0, 1), axis);
}

Replacement aten_to(Builder& b, const Match& node) {
  if (aten_operator(node.node()) != "to") return {};
  using enum DataType;
  // By the numbers of torch's ScalarType.
  constexpr std::array kTypes = {UInt8,     Int8,      Int16,     Int32, Int64,     Float16,   Float,     Double,
                                 Undefined, Undefined, Undefined, Bool,  Undefined, Undefined, Undefined, BFloat16};
  // The type comes first, except in to(x, device, type, non_blocking, copy, memory_format).
  const Val first = node.input(1);
  const bool device_first = !first || !first.is_constant();
  const Val code = node.input(device_first ? 2 : 1);
  const bool readable = code.is_constant() && code.type() == Int64 && (!device_first || node.inputs().size() == 6);
  const double number = readable ? code.number() : -1;
  if (number < 0 || number >= kTypes.size() || kTypes[static_cast<std::size_t>(number)] == Undefined) {
    decline("the type that it converts to cannot be read from its inputs");
  }
  return b.cast(node.input(0), kTypes[static_cast<std::size_t>(number)]);
}

}  // namespace

extern const Rule kAtenIndex = {
    .name = "aten-index",
    .ops = "ATen org.pytorch.aten::ATen",
    .fidelity = Fidelity::Repair,
    .stage = Stage::Idiom,
    .inputs = 2,
    .attributes = "operator overload_name",
    .summary = "Turns PyTorch's ATen `index` into Gather.",
    .details = R"(
    x[:, i]     ->  Gather<axis=1>(x, i)
    x[i, j]     ->  Gather(Reshape(x, [A*B, ...]), wrap(i) * B + wrap(j))
    x[i, :, j]  ->  the same after a Transpose

The indices broadcast, and may be negative. A mask that is not constant needs NonZero.
)",
    .rewrite = aten_index,
};

extern const Rule kAtenIndexSelect = {
    .name = "aten-index-select",
    .ops = "ATen org.pytorch.aten::ATen",
    .fidelity = Fidelity::Repair,
    .stage = Stage::Idiom,
    .inputs = 3,
    .attributes = "dim operator overload_name",
    .summary = "Turns PyTorch's ATen `index_select` into Gather.",
    .details = R"(
    ATen<"index_select">(x, dim, i)  ->  Gather<axis=dim>(x, i)
)",
    .rewrite = aten_index_select,
};

extern const Rule kAtenTo = {
    .name = "aten-to",
    .ops = "ATen org.pytorch.aten::ATen",
    .fidelity = Fidelity::Repair,
    .stage = Stage::Idiom,
    .inputs = 8,
    .attributes = "operator overload_name",
    .summary = "Turns PyTorch's ATen `to` into Cast.",
    .details = R"(
    ATen<"to">(x, 4, 0, "cpu", ...)  ->  Cast<int64>(x)

The device and the memory layout mean nothing in ONNX.
)",
    .rewrite = aten_to,
};

}  // namespace onnxfit
