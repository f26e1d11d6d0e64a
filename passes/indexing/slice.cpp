#include <algorithm>
#include <limits>

#include "passes/indexing/positions.h"

namespace onnxfit {
namespace {

constexpr std::int64_t kEnd = Builder::kEnd;
/// As the end of a backward Slice: through to the first element.
constexpr std::int64_t kFront = -kEnd - 1;

/// What a Slice keeps of one axis. The bounds are int64 scalars.
struct AxisSpan {
  int axis;
  Val start, end;
  std::int64_t step;

  bool is_constant() const { return start.is_constant() && end.is_constant(); }
};

/// The same slice in numbers that fit 32 bits, and that lie within the axis if its size is static.
AxisSpan tamed(Builder& b, AxisSpan span, std::optional<std::int64_t> size) {
  const bool forwards = span.step > 0;
  const auto scalar = [&](std::int64_t number) { return b.scalar(number, DataType::Int64); };
  const auto bound = [&](Val given, std::int64_t least) {
    const std::int64_t number = std::clamp(given.ints()[0], kFront, kEnd);
    if (size) return std::min(std::max(number < 0 ? number + *size : number, least), forwards ? *size : *size - 1);
    return forwards && number == kFront ? 0 : (!forwards && number == kEnd ? -1 : number);
  };
  if (span.start.is_constant()) span.start = scalar(bound(span.start, 0));
  if (span.end.is_constant()) {
    const std::int64_t given = span.end.ints()[0];
    if (!forwards && (given == kEnd || given == std::numeric_limits<std::int64_t>::max())) {
      decline("runtimes disagree on a backward Slice that ends at the largest integer");
    }
    const std::int64_t end = bound(span.end, forwards ? 0 : -1);
    span.end = scalar(size && end < 0 ? kFront : end);
  }
  if (!size || !span.is_constant()) return span;
  const double distance = span.end.number() - span.start.number();
  const bool empty = size == 0 || (forwards ? distance <= 0 : distance >= 0);
  return empty ? AxisSpan{span.axis, scalar(0), scalar(0), 1} : span;
}

/// Those that may leave something out, or turn it round.
std::vector<AxisSpan> spans_of(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Ints axes = node.input(3) ? node.input(3).ints("its axes") : axes_from(0, node.input(1).size(0));
  const Ints steps = node.input(4) ? node.input(4).ints("its steps") : Ints(axes.size(), 1);
  if (steps.size() != axes.size() || std::ranges::count(steps, 0) > 0) decline("its steps do not suit its axes");
  std::vector<AxisSpan> spans;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto bound = [&](std::size_t input) { return b.cast(b.gather(node.input(input), i, 0), DataType::Int64); };
    const std::optional<std::int64_t> size = x.dim(axes[i]).value();
    const AxisSpan span = tamed(b, {x.axis(axes[i]), bound(1), bound(2), std::clamp(steps[i], -kEnd, kEnd)}, size);
    const bool whole = span.step == 1 && span.start.is(0) && span.end.is(static_cast<double>(size.value_or(kEnd)));
    if (!whole) spans.push_back(span);
  }
  return spans;
}

Val sliced(Builder& b, Val x, const std::vector<AxisSpan>& spans) {
  if (spans.empty()) return x;
  Sizes starts;
  Sizes ends;
  Ints axes;
  Ints steps;
  for (const AxisSpan& span : spans) {
    starts.emplace_back(span.start);
    ends.emplace_back(span.end);
    axes.push_back(span.axis);
    steps.push_back(span.step);
  }
  const bool stepped = steps != Ints(steps.size(), 1);
  return b.op("Slice", {x, b.list(starts), b.list(ends), b.ints(axes), stepped ? b.ints(steps) : Val()});
}

Val kept_positions(Builder& b, const AxisSpan& span, Val size) {
  const bool forwards = span.step > 0;
  const Val last = forwards ? size : size - 1;
  const auto resolved = [&](Val bound, int least) {
    if (bound.is(kEnd)) return last;
    if (bound.range().max < 0) {
      bound = bound + size;
    } else if (bound.range().min < 0) {
      bound = b.where(bound < 0, bound + size, bound);
    }
    return at_most(b, at_least(b, bound, least), last);
  };
  const Val end =
      !forwards && span.end.is(kFront) ? b.scalar(-1, DataType::Int64) : resolved(span.end, forwards ? 0 : -1);
  const Val positions = b.op("Range", {resolved(span.start, 0), end, b.scalar(span.step, DataType::Int64)});
  return b.promise(positions, {0, size.range().max});
}

bool same_constant(Val a, Val b) { return a ? b.is_constant() && a.is_constant() && a.ints() == b.ints() : !b; }

Replacement slice_bounds(Builder& b, const Match& node) {
  const Val result = sliced(b, node.input(0), spans_of(b, node));
  if (const Node* made = result.produced_by("Slice"); made && result.value() != node.input(0).value()) {
    const auto unchanged = [&](std::int64_t i) { return same_constant(b.val(made->input(i)), node.input(i)); };
    if (std::ranges::all_of(axes_from(1, 5), unchanged)) return {};
  }
  return result;
}

Replacement slice_by_axis(Builder& b, const Match& node) {
  const std::vector<AxisSpan> spans = spans_of(b, node);
  if (spans.size() < 2) return {};
  Val x = node.input(0);
  for (const AxisSpan& span : spans) x = sliced(b, x, {span});
  return x;
}

Replacement slice_gather(Builder& b, const Match& node) {
  const bool may_slice = b.choose(2) == 0;
  std::vector<AxisSpan> gathered = spans_of(b, node);
  const auto is_hard = [&](const AxisSpan& span) { return !may_slice || span.step != 1 || !span.is_constant(); };
  const auto easy = std::ranges::stable_partition(gathered, is_hard);
  if (easy.size() == gathered.size() || (may_slice && easy.empty())) return {};

  Val x = sliced(b, node.input(0), {easy.begin(), easy.end()});
  gathered.erase(easy.begin(), easy.end());
  for (const AxisSpan& span : gathered)
    x = b.gather(x, kept_positions(b, span, b.dim(node.input(0), span.axis)), span.axis);
  return x;
}

}  // namespace

extern const Rule kSliceBounds = {
    .name = "slice-bounds",
    .ops = "Slice",
    .summary = "Writes out the axes, and brings the bounds into range.",
    .details = R"(
    Slice(x[10, N], [-20, 1], [-1, 2^63-1])  ->  Slice(x, [0, 1], [9, 2^31-1], [0, 1])

Steps of 1 are left out, and so are axes that stay whole.
)",
    .rewrite = slice_bounds,
};

extern const Rule kSliceByAxis = {
    .name = "slice-by-axis",
    .ops = "Slice",
    .summary = "Slices one axis at a time.",
    .details = R"(
    x[1:3, :, 2:4]  ->  x[1:3][:, :, 2:4]
)",
    .rewrite = slice_by_axis,
};

extern const Rule kSliceGather = {
    .name = "slice-gather",
    .ops = "Slice",
    .summary = "Gathers the positions that a Slice keeps.",
    .details = R"(
    x[::2]  ->  Gather(x, [0, 2, 4, ...])
    x[i:j]  ->  Gather(x, Range(clamp(i), clamp(j), 1))

For steps, for bounds that are known only at run time, and for types that Slice refuses.
)",
    .rewrite = slice_gather,
};

}  // namespace onnxfit
