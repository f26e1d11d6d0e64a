// Two moves of data that one can do.
#include <algorithm>

#include "opset/schema.h"
#include "passes/simplify/patterns.h"

namespace onnxfit {
namespace {

Ints order_of(const Match& transpose) {
  if (transpose.has("perm")) return transpose.ints("perm");
  Ints backwards = axes_from(0, transpose.input(0).rank());
  std::ranges::reverse(backwards);
  return backwards;
}

/// Whether the elements stay in their order, as they do when a Transpose moves only axes of size 1.
bool is_view(const Match& node) {
  if (!node.is("Transpose")) return true;
  if (!node.input(0).facts().shape) return false;
  Ints order = order_of(node);
  std::erase_if(order, [&](std::int64_t axis) { return node.input(0).dim(axis) == 1; });
  return std::ranges::is_sorted(order);
}

Replacement merge_views(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (!node.output().shape || !is_view(node)) return {};
  if (const auto gather = source_of(x, "Gather");
      gather && is_weight(gather->input(1)) && gather->input(1).rank() == 0) {
    const Val kept = b.again(*gather, {gather->input(0), b.unsqueeze(gather->input(1), {0})})[0];
    if (kept.facts().shape == node.output().shape) return kept;
  }
  const auto earlier = source_of(x, "Flatten Reshape Squeeze Transpose Unsqueeze");
  if (!earlier || !is_view(*earlier)) return {};
  const Val merged = b.reshape_by_facts(earlier->input(0), *node.output().shape);
  return merged ? merged : Replacement();
}

Replacement merge_transposes(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Ints order = order_of(node);
  if (order == axes_from(0, std::ssize(order))) return x;
  // An elementwise op between the two does not care, as long as its other operands are single numbers.
  const Node* between = x.value()->producer();
  const auto is_single = [&](const Value* input) {
    return !input || single_number(b.val(const_cast<Value*>(input)), x);
  };
  const bool passes = between && is_elementwise(*between) && !between->opaque && between->outputs().size() == 1 &&
                      std::all_of(between->inputs().begin() + 1, between->inputs().end(), is_single);
  const auto earlier = source_of(passes ? b.val(between->input(0)) : x, "Transpose");
  if (!earlier) return {};
  const Ints first = order_of(*earlier);
  if (first.size() != order.size()) return {};
  Ints both;
  for (const std::int64_t axis : order) both.push_back(first.at(axis));
  const Val moved = b.transpose(earlier->input(0), both);
  if (!passes) return moved;
  Vals inputs = Match(b, *between).inputs();
  inputs[0] = moved;
  return b.again(Match(b, *between), inputs);
}

struct Stretch {
  std::int64_t axis, start, end, step;

  bool runs_forwards() const { return start >= 0 && end >= 0 && step == 1; }
};

std::vector<Stretch> stretches_of(const Match& slice) {
  const auto list = [&](std::string_view name, std::size_t index, const Ints& fallback) {
    const std::optional<Ints> given = parameter_ints(slice.node(), name);
    if (!given && (index < 3 || slice.input(index))) does_not_apply();
    return given.value_or(fallback);
  };
  const Ints starts = list("starts", 1, {});
  const Ints ends = list("ends", 2, {});
  const Ints axes = list("axes", 3, axes_from(0, std::ssize(starts)));
  const Ints steps = list("steps", 4, Ints(starts.size(), 1));
  std::vector<Stretch> stretches;
  stretches.reserve(starts.size());
  for (std::size_t i = 0; i < starts.size(); ++i)
    stretches.push_back({slice.input(0).axis(axes.at(i)), starts[i], ends.at(i), steps.at(i)});
  return stretches;
}

Replacement merge_slices(Builder& b, const Match& node) {
  const auto earlier = source_of(node.input(0), "Slice");
  if (!earlier) return {};
  std::vector<Stretch> all = stretches_of(*earlier);
  for (const Stretch& next : stretches_of(node)) {
    const auto same = std::ranges::find(all, next.axis, &Stretch::axis);
    if (same == all.end()) {
      all.push_back(next);
      continue;
    }
    if (!same->runs_forwards() || !next.runs_forwards()) return {};
    const auto after_start = [start = std::min(same->start, Builder::kEnd)](std::int64_t offset) {
      return std::min(start + std::min(offset, Builder::kEnd), Builder::kEnd);
    };
    *same = {next.axis, after_start(next.start), std::min(same->end, after_start(next.end)), 1};
  }
  const auto column = [&](std::int64_t Stretch::* field) {
    Ints numbers;
    for (const Stretch& stretch : all) numbers.push_back(stretch.*field);
    return b.ints(numbers);
  };
  return b.op("Slice", {earlier->input(0), column(&Stretch::start), column(&Stretch::end), column(&Stretch::axis),
                        column(&Stretch::step)});
}

Replacement merge_concats(Builder& b, const Match& node) {
  const int axis = node.input(0).axis(node.integer("axis"));
  Vals parts;
  for (const Val part : node.inputs()) {
    const auto inner = part.value()->uses().size() == 1 ? source_of(part, "Concat") : std::nullopt;
    const Vals pieces = inner && part.axis(inner->integer("axis")) == axis ? inner->inputs() : Vals{part};
    parts.insert(parts.end(), pieces.begin(), pieces.end());
  }
  return b.concat(parts, axis);
}

}  // namespace

extern const Rule kMergeViews = {
    .name = "merge-views",
    .ops = "Flatten Reshape Squeeze Transpose Unsqueeze",
    .stage = Stage::Simplify,
    .summary = "Makes one step of two that leave the elements in their order.",
    .details = R"(
    Unsqueeze(Reshape(x[B, 6], [0, 2, 3]), [1])  ->  Reshape(x, [-1, 1, 2, 3])
    Unsqueeze(Gather(x, 2), [0])                 ->  Gather(x, [2])
)",
    .rewrite = merge_views,
};

extern const Rule kMergeTransposes = {
    .name = "merge-transposes",
    .ops = "Transpose",
    .stage = Stage::Simplify,
    .summary = "Makes one Transpose of two, or none.",
    .details = R"(
    Transpose<[0, 3, 1, 2]>(Relu(Transpose<[0, 2, 3, 1]>(x)))  ->  Relu(x)
)",
    .rewrite = merge_transposes,
};

extern const Rule kMergeSlices = {
    .name = "merge-slices",
    .ops = "Slice",
    .stage = Stage::Simplify,
    .summary = "Makes one Slice of two whose bounds are constant.",
    .details = R"(
    x[::2][:, 1::2]  ->  x[::2, 1::2]
    x[2:9][1:3]      ->  x[3:5]
)",
    .rewrite = merge_slices,
};

extern const Rule kMergeConcats = {
    .name = "merge-concats",
    .ops = "Concat",
    .stage = Stage::Simplify,
    .summary = "Joins all parts at once, and leaves out the empty ones.",
    .details = R"(
    Concat(Concat(a, b), c)  ->  Concat(a, b, c)
)",
    .rewrite = merge_concats,
};

}  // namespace onnxfit
