#include "passes/indexing/positions.h"
#include "passes/indexing/scatter.h"
#include "passes/layers/layout.h"

namespace onnxfit {
namespace {

/// The pixel for each offset in a block (a row) and each block (a column), or -1 where that lies in the padding.
using Pixels = std::vector<Ints>;

/// How the blocks lie along one axis of the image.
struct BlockSteps {
  std::int64_t dilation, stride, before, after;
};

BlockSteps block_steps(const Match& node, std::size_t rank, std::size_t axis) {
  const auto option = [&](const char* name, std::size_t length, std::int64_t fallback, std::size_t at) {
    const Ints values = node.ints(name, Ints(length, fallback));
    if (values.size() != length || values[at] < fallback || values[at] > kMostPositions)
      decline(cat("its ", name, " are out of range"));
    return values[at];
  };
  return {option("dilations", rank, 1, axis), option("strides", rank, 1, axis), option("pads", 2 * rank, 0, axis),
          option("pads", 2 * rank, 0, rank + axis)};
}

Pixels pixels_on_axis(const Match& node, const Ints& image, const Ints& block, std::size_t axis) {
  const auto [dilation, stride, before, after] = block_steps(node, image.size(), axis);
  const std::int64_t room = before + image[axis] + after - dilation * (block[axis] - 1);
  const std::int64_t blocks = (room + stride - 1) / stride;
  if (block[axis] < 1 || blocks < 1 || block[axis] * blocks > kMostPositions)
    decline("it has too many blocks, or none");

  Pixels pixels(block[axis]);
  for (std::int64_t offset = 0; offset < block[axis]; ++offset) {
    for (std::int64_t at = 0; at < blocks; ++at) {
      const std::int64_t pixel = at * stride + offset * dilation - before;
      pixels[offset].push_back(pixel >= 0 && pixel < image[axis] ? pixel : -1);
    }
  }
  return pixels;
}

/// The same for two axes together, where the inner one has this size.
Pixels joined(const Pixels& outer, const Pixels& inner, std::int64_t size) {
  if (outer.size() * outer[0].size() * inner.size() * inner[0].size() > kMostPositions)
    decline("it has too many blocks");
  Pixels pixels;
  for (const Ints& rows : outer) {
    for (const Ints& columns : inner) {
      Ints& flat = pixels.emplace_back();
      for (const std::int64_t row : rows) {
        for (const std::int64_t column : columns) flat.push_back(row < 0 || column < 0 ? -1 : row * size + column);
      }
    }
  }
  return pixels;
}

Replacement col2im(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Ints image = node.input(1).ints("its image shape");
  const Ints block = node.input(2).ints("its block shape");
  const std::int64_t area = element_count(image).value_or(0);
  if (area == 0 || area > kMostPositions || block.size() != image.size() ||
      element_count(block).value_or(0) > kMostPositions) {
    decline("its image is empty or too large");
  }
  Pixels pixels = {{0}};
  for (std::size_t axis = 0; axis < image.size(); ++axis) {
    pixels = joined(pixels, pixels_on_axis(node, image, block, axis), image[axis]);
  }
  Ints targets;
  for (const Ints& row : pixels) targets.insert(targets.end(), row.begin(), row.end());

  const Sizes planes = {b.dim(x, 0), b.dim(x, 1) / pixels.size()};
  const Val columns = b.reshape(x, {b.list(planes), targets.size()});
  return b.reshape(add_up(b, columns, 2, targets, area), {b.list(planes), b.ints(image)});
}

/// Turns an axis of `x`, which lists each offset in a block for each of `blocks`, into one of `size` pixels.
Val fold_axis(Builder& b, Val x, int axis, const BlockSteps& steps, std::int64_t block, Val blocks, Val size) {
  // Without dilation, only every stride-th offset can fall on a pixel.
  const bool dense = steps.dilation == 1;
  const std::int64_t terms = dense ? (block + steps.stride - 1) / steps.stride : block;
  const Val pixels = b.iota(size) + steps.before;
  const Val term = b.unsqueeze(b.iota(terms), {1});
  const Val offsets = dense ? pixels - pixels / steps.stride * steps.stride + term * steps.stride : term;
  const Val corners = pixels - offsets * steps.dilation;
  const Val at = corners / steps.stride;
  const Val exists = (offsets < block) & (corners > -1) & b.equal(at * steps.stride, corners) & (at < blocks);
  const Val places = b.promise(b.where(exists, offsets * blocks + at, blocks * block), {.min = 0});
  const Val values = b.gather(padded(b, x, axis, 0, 1, 0), places, axis);
  return terms == 1 ? b.squeeze(values, {axis}) : b.reduce("ReduceSum", values, {axis}, false);
}

Replacement col2im_axes(Builder& b, const Match& node) {
  const Ints block = node.input(2).ints("its block shape");
  const auto rank = static_cast<int>(block.size());
  const std::int64_t volume = element_count(block).value_or(0);
  if (volume < 1 || volume > kMostPositions) decline("its blocks are empty or too large");
  const Val columns = node.input(0);
  const Val channels = b.dim(columns, 1) / volume;
  Vals sizes;
  Vals counts;
  Ints order = {0};
  for (int axis = 0; axis < rank; ++axis) {
    const auto [dilation, stride, before, after] = block_steps(node, rank, axis);
    sizes.push_back(b.gather(node.input(1), axis, 0));
    counts.push_back((sizes.back() + (before + after - dilation * (block[axis] - 1) - 1 + stride)) / stride);
    order.insert(order.end(), {1 + axis, 1 + rank + axis});
  }
  const Val apart =
      b.reshape(columns, {b.dim(columns, 0) * channels, b.ints(block), b.list({counts.begin(), counts.end()})});
  Sizes merged = {b.dim(columns, 0), channels};
  for (int axis = 0; axis < rank; ++axis) merged.emplace_back(counts[axis] * block[axis]);
  Val x = b.reshape(b.transpose(apart, order), merged);
  for (int axis = 0; axis < rank; ++axis) {
    x = fold_axis(b, x, 2 + axis, block_steps(node, rank, axis), block[axis], counts[axis], sizes[axis]);
  }
  return x;
}

}  // namespace

extern const Rule kCol2ImAxes = {
    .name = "col2im-axes",
    .ops = "Col2Im",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Folds the blocks into an image of any size, one axis at a time.",
    .details = R"(
    Col2Im(x[N, C*KH*KW, LH*LW], image, block)  ->  x[N, C, KH*LH, KW*LW], and then for each axis
                                                    ReduceSum(Gather(x, the offsets and blocks that fall on each pixel))

Only the shape of the block must be constant. Blocks that do not overlap need no sum.
)",
    .rewrite = col2im_axes,
};

extern const Rule kCol2Im = {
    .name = "col2im",
    .ops = "Col2Im",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Gathers the terms of each pixel by a stored table, and sums them.",
    .details = R"(
    Col2Im(x[N, C*K, L], image, block)  ->  Reshape(ReduceSum(Gather(Reshape(x, [N, C, K*L]), table)), [N, C, image...])

The shapes of the image and the block must be constant, and the table may have at most 2^20 entries.
)",
    .rewrite = col2im,
};

}  // namespace onnxfit
