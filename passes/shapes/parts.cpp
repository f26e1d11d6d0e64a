// Splitting and joining along an axis.
#include <algorithm>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

// The fewest inputs that any backend's Concat takes.
constexpr std::ptrdiff_t kMostParts = 16;

Vals part_sizes(Builder& b, const Match& node) {
  const auto count = static_cast<std::int64_t>(node.output_count());
  Vals sizes;
  if (const Val listed = node.input(1); listed && listed.dim(0) != 0) {
    for (std::int64_t i = 0; i < count; ++i) sizes.push_back(b.gather(listed, i, 0));
    return sizes;
  }
  const Val whole = b.dim(node.input(0), node.integer("axis"));
  const Val chunk = (whole + (count - 1)) / count;
  sizes.assign(count - 1, chunk);
  sizes.push_back(whole - chunk * (count - 1));
  return sizes;
}

Replacement split_sizes(Builder& b, const Match& node) {
  if (node.input(1)) return {};
  const Vals sizes = part_sizes(b, node);
  return b.ops("Split", {node.input(0), b.list({sizes.begin(), sizes.end()})}, {{"axis", node.integer("axis")}},
               sizes.size());
}

Replacement split_slices(Builder& b, const Match& node) {
  Vals parts;
  Val start = b.scalar(0, DataType::Int64);
  for (const Val size : part_sizes(b, node)) {
    const Val end = b.promise(start + size, {.min = 0});
    parts.push_back(b.slice(node.input(0), node.integer("axis"), start, end));
    start = end;
  }
  return parts;
}

Replacement concat_parts(Builder& b, const Match& node) {
  const std::int64_t axis = node.integer("axis");
  Vals parts = node.inputs();
  const auto is_empty = [&](Val part) { return part.facts().shape && part.dim(axis) == 0; };
  if (parts.size() > 1 && std::ssize(parts) <= kMostParts && std::ranges::none_of(parts, is_empty)) return {};
  while (std::ssize(parts) > kMostParts) {
    Vals groups;
    for (std::ptrdiff_t at = 0; at < std::ssize(parts); at += kMostParts) {
      groups.push_back(
          b.concat({parts.begin() + at, parts.begin() + std::min(at + kMostParts, std::ssize(parts))}, axis));
    }
    parts = std::move(groups);
  }
  return b.concat(parts, axis);
}

}  // namespace

extern const Rule kSplitSizes = {
    .name = "split-sizes",
    .ops = "Split",
    .summary = "Lists the sizes of the parts, in place of their number.",
    .details = R"(
    Split<num_outputs=2>(x[N])  ->  Split(x, [(N + 1) / 2, N - (N + 1) / 2])
)",
    .rewrite = split_sizes,
};

extern const Rule kSplitSlices = {
    .name = "split-slices",
    .ops = "Split",
    .summary = "Slices out each part that is read.",
    .details = R"(
    Split(x, [2, 3])  ->  Slice(x, [0], [2]), Slice(x, [2], [5])
)",
    .rewrite = split_slices,
};

extern const Rule kConcatParts = {
    .name = "concat-parts",
    .ops = "Concat",
    .summary = "Leaves out empty parts, and joins at most 16 at a time.",
    .details = R"(
    Concat(x, empty)         ->  x
    Concat(x1, x2, ..., x20)  ->  Concat(Concat(x1, ..., x16), Concat(x17, ..., x20))
)",
    .rewrite = concat_parts,
};

}  // namespace onnxfit
