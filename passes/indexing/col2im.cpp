#include "passes/indexing/positions.h"
#include "passes/indexing/scatter.h"

namespace onnxfit {
namespace {

/// The pixel for each offset in a block (a row) and each block (a column), or -1 where that lies in the padding.
using Pixels = std::vector<Ints>;

Pixels pixels_on_axis(const Match& node, const Ints& image, const Ints& block, std::size_t axis) {
  const auto option = [&](const char* name, std::size_t length, std::int64_t fallback, std::size_t at) {
    const Ints values = node.ints(name, Ints(length, fallback));
    if (values.size() != length || values[at] < fallback || values[at] > kMostPositions)
      decline(cat("its ", name, " are out of range"));
    return values[at];
  };
  const std::size_t rank = image.size();
  const std::int64_t dilation = option("dilations", rank, 1, axis);
  const std::int64_t stride = option("strides", rank, 1, axis);
  const std::int64_t before = option("pads", 2 * rank, 0, axis);
  const std::int64_t room =
      before + image[axis] + option("pads", 2 * rank, 0, rank + axis) - dilation * (block[axis] - 1);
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

}  // namespace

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
