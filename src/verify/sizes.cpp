#include "verify/sizes.h"

#include <algorithm>
#include <array>

#include "analysis/selection.h"
#include "opset/schema.h"

namespace onnxfit::verify {
namespace {

using Tie = SizePlan::Tie;

constexpr std::size_t kGuessedRank = 2;
constexpr std::int64_t kImageBlock = 32;  // Strides and skip connections need images that halve five times.
constexpr std::int64_t kWidestMargin = 1 << 16;

bool slides_windows(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node& node) {
    return node.op.starts_with("Conv") || node.is("QLinearConv") || node.attribute("kernel_shape") != nullptr;
  });
}

std::int64_t size_for(const SizePlan& plan, SizeVariant variant, std::size_t kind, int position, bool spatial) {
  // They are out of order, so that each pair of axes is met with either as the longer.
  constexpr std::array<std::array<std::int64_t, 5>, 2> kSmall = {{{2, 5, 3, 7, 4}, {3, 2, 6, 4, 9}}};
  const std::size_t turn = variant == SizeVariant::Second ? 1 : 0;
  if (plan.single_batch && position == 0) return 1;
  const bool in_blocks = plan.block > 0 && (position > 0 || plan.tie == Tie::All);
  if (in_blocks && plan.single_batch) return plan.block;
  if (in_blocks || spatial) return (in_blocks ? plan.block : kImageBlock) * (1 + (kind + turn) % 2);
  return variant == SizeVariant::Ones ? 1 : kSmall[turn][kind % kSmall[turn].size()];
}

const Shape* shape_of(const Value* value) { return value && value->facts.shape ? &*value->facts.shape : nullptr; }

std::int64_t written_integer(const Node& node, std::string_view name) {
  const auto* number = node.get<std::int64_t>(name);
  return number ? *number : 0;
}

}  // namespace

std::span<const SizePlan> size_plans() {
  static constexpr std::array<SizePlan, 8> kPlans = {{
      {Tie::None},
      {Tie::SameAxis},
      {Tie::All},
      {Tie::SameAxis, kImageBlock},
      {Tie::All, kImageBlock},
      {Tie::SameAxis, 0, true},
      {Tie::All, 224, true},
      {Tie::All, 1, true},
  }};
  return kPlans;
}

std::optional<std::int64_t> Sizes::resolve(const Dim& dim) const {
  if (dim.is_static()) return dim.value();
  const auto found = std::ranges::find(symbols, dim, &std::pair<Dim, std::int64_t>::first);
  return found == symbols.end() ? std::nullopt : std::optional(found->second);
}

SizePlanner::SizePlanner(const Ports& ports, const Graph& original) : port_count_(ports.size()) {
  const bool has_images = slides_windows(original);
  for (std::size_t port = 0; port < ports.size(); ++port) {
    const Facts& facts = ports[port].facts();
    const std::size_t rank = facts.shape ? facts.shape->size() : kGuessedRank;
    for (std::size_t position = 0; position < rank; ++position) {
      const bool spatial = has_images && (rank >= 4 ? position > 0 : position == 2);
      axes_.push_back({axes_.size(), port, static_cast<int>(position), spatial});
      for (const Shape* shape : {shape_of(ports[port].original), shape_of(ports[port].rewritten)}) {
        if (shape && shape->size() == rank) declare(axes_.size() - 1, (*shape)[position]);
      }
    }
  }
  // Only the original has a say: sizes that suit a wrong rewrite would hide it.
  if (!has_dynamic_sizes()) return;
  for (const Node& node : original.nodes()) equate_operands(node);
  for (const Node& node : original.nodes()) {
    const auto* mode = node.is("Pad") ? node.get<std::string>("mode") : nullptr;
    if (mode && (*mode == "reflect" || *mode == "wrap")) note_margins(node);
  }
}

/// ONNX Runtime reads outside a tensor that is too short for such a margin, and raises no error.
void SizePlanner::note_margins(const Node& pad) {
  const Shape* shape = shape_of(pad.input(0));
  const Ints amounts = parameter_ints(pad, "pads").value_or(Ints{});
  const std::int64_t most = std::clamp<std::int64_t>(amounts.empty() ? 1 : std::ranges::max(amounts), 0, kWidestMargin);
  const auto widen = [&](std::size_t axis) { axes_[root(axis)].margin = std::max(axes_[root(axis)].margin, most); };
  bool traced = shape && amounts.size() == 2 * shape->size();
  for (std::size_t i = 0; traced && i < shape->size(); ++i) {
    if ((*shape)[i].is_static() || (amounts[i] <= 0 && amounts[shape->size() + i] <= 0)) continue;
    const std::optional<std::size_t> axis = axis_of((*shape)[i]);
    traced = axis.has_value();
    if (axis) widen(*axis);
  }
  for (std::size_t axis = 0; !traced && axis < axes_.size(); ++axis) {
    if (axes_[axis].position > 0) widen(axis);
  }
}

std::size_t SizePlanner::root(std::size_t axis) const {
  while (axes_[axis].parent != axis) axis = axes_[axis].parent;
  return axis;
}

std::optional<std::size_t> SizePlanner::axis_of(const Dim& dim) const {
  const auto found = std::ranges::find(symbols_, dim, &std::pair<Dim, std::size_t>::first);
  return found == symbols_.end() ? std::nullopt : std::optional(root(found->second));
}

void SizePlanner::unite(std::size_t a, std::size_t b) {
  Axis& kept = axes_[std::min(root(a), root(b))];
  Axis& joined = axes_[std::max(root(a), root(b))];
  joined.parent = kept.parent;
  kept.spatial = kept.spatial || joined.spatial;
  if (!kept.fixed) kept.fixed = joined.fixed;
}

void SizePlanner::declare(std::size_t axis, const Dim& dim) {
  if (dim.is_static()) {
    if (Axis& speaker = axes_[root(axis)]; !speaker.fixed) speaker.fixed = dim.value();
  } else if (const auto known = axis_of(dim)) {
    unite(axis, *known);
  } else {
    symbols_.emplace_back(dim, axis);
  }
}

void SizePlanner::equate(const Dim& a, const Dim& b) {
  if (a == b) return;
  if (const auto axis = axis_of(a)) return declare(*axis, b);
  if (const auto axis = axis_of(b)) declare(*axis, a);
}

void SizePlanner::equate_broadcast(const Shape& a, const Shape& b, std::size_t skipped) {
  for (std::size_t back = skipped + 1; back <= std::min(a.size(), b.size()); ++back) {
    if (a[a.size() - back] != 1 && b[b.size() - back] != 1) equate(a[a.size() - back], b[b.size() - back]);
  }
}

void SizePlanner::equate_operands(const Node& node) {
  const Shape* first = shape_of(node.input(0));
  if (!first) return;
  const auto rank = static_cast<std::int64_t>(first->size());
  for (std::size_t i = 1; i < node.inputs().size(); ++i) {
    const Shape* other = shape_of(node.input(i));
    if (!other || other->empty()) continue;
    const auto equate_leading = [&](std::int64_t count, std::int64_t except) {
      for (std::int64_t axis = 0; axis < std::min<std::int64_t>({count, rank, std::ssize(*other)}); ++axis) {
        if (axis != except && axis != except + rank) equate((*first)[axis], (*other)[axis]);
      }
    };
    if (is_elementwise(node)) {
      equate_broadcast(*first, *other, 0);
      if (const Shape* previous = shape_of(node.input(i - 1))) equate_broadcast(*previous, *other, 0);
    } else if (node.is("MatMul") && rank > 0) {
      equate(first->back(), (*other)[other->size() - std::min<std::size_t>(2, other->size())]);
      equate_broadcast(*first, *other, 2);
    } else if (node.is("Gemm") && i == 1 && rank == 2 && other->size() == 2) {
      equate((*first)[written_integer(node, "transA") != 0 ? 0 : 1],
             (*other)[written_integer(node, "transB") != 0 ? 1 : 0]);
    } else if (node.is("Conv") && i == 1 && rank > 1 && other->size() > 1) {
      equate((*first)[1], (*other)[1] * std::max<std::int64_t>(1, written_integer(node, "group")));
    } else if (node.is("Concat") || node.is("GatherElements") || node.is("ScatterElements")) {
      equate_leading(rank, written_integer(node, "axis"));
    } else if (node.is("GatherND") || node.is("GatherV2")) {
      equate_leading(written_integer(node, "batch_dims"), rank);
    }
  }
}

bool SizePlanner::has_dynamic_sizes() const {
  return std::ranges::any_of(axes_, [&](const Axis& axis) { return !axes_[root(axis.parent)].fixed; });
}

Sizes SizePlanner::choose(const SizePlan& plan, SizeVariant variant) const {
  Sizes sizes{.of_ports = std::vector<Ints>(port_count_)};
  Ints chosen(axes_.size());
  std::size_t free_sizes = 0;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const Axis& axis = axes_[i];
    if (root(i) != i) {
      chosen[i] = chosen[root(i)];
    } else if (axis.fixed) {
      chosen[i] = *axis.fixed;
    } else {
      const std::size_t kind = plan.tie == Tie::None ? free_sizes++ : plan.tie == Tie::SameAxis ? axis.position : 0;
      chosen[i] = size_for(plan, variant, kind, axis.position, axis.spatial);
      // In whole blocks, which keeps what divides the size, and leaves room on an image that was scaled down.
      if (!plan.single_batch) chosen[i] += (axis.margin + kImageBlock - 1) / kImageBlock * kImageBlock;
    }
    sizes.of_ports[axis.port].push_back(chosen[i]);
  }
  for (const auto& [dim, axis] : symbols_) sizes.symbols.emplace_back(dim, chosen[axis]);
  return sizes;
}

}  // namespace onnxfit::verify
