// Ops that move blocks of pixels between an image's channels and its area.
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

std::int64_t block_size(const Match& node) {
  const std::int64_t size = node.integer("blocksize");
  if (size < 1 || size > Builder::kEnd) decline("its block size is out of range");
  return size;
}

Replacement depth_to_space(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const std::int64_t side = block_size(node);
  const Val batch = b.dim(x, 0);
  const Val channels = b.dim(x, 1) / (side * side);
  const Val blocks = node.text("mode") == "CRD"
                         ? b.transpose(b.reshape(x, {batch, channels, side, side, b.dims(x, 2)}), {0, 1, 4, 2, 5, 3})
                         : b.transpose(b.reshape(x, {batch, side, side, channels, b.dims(x, 2)}), {0, 3, 4, 1, 5, 2});
  return b.reshape(blocks, {batch, channels, b.dim(x, 2) * side, b.dim(x, 3) * side});
}

Replacement depth_to_space_order(Builder& b, const Match& node) {
  if (node.text("mode") != "CRD") return {};
  const Val x = node.input(0);
  const std::int64_t side = block_size(node);
  const std::int64_t depth = x.size(1);
  const Val order = b.transpose(b.reshape(b.iota(depth), {depth / (side * side), side * side}), {1, 0});
  return b.op("DepthToSpace", {b.gather(x, b.merge(order, 0, 2), 1)}, {{"blocksize", side}});
}

Replacement space_to_depth(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const std::int64_t side = block_size(node);
  const Val height = b.dim(x, 2) / side;
  const Val width = b.dim(x, 3) / side;
  const Val blocks = b.reshape(x, {b.dims(x, 0, 2), height, side, width, side});
  return b.reshape(b.transpose(blocks, {0, 3, 5, 1, 2, 4}), {b.dim(x, 0), b.dim(x, 1) * (side * side), height, width});
}

}  // namespace

extern const Rule kDepthToSpace = {
    .name = "depth-to-space",
    .ops = "DepthToSpace",
    .summary = "Splits the channels, transposes, and merges the blocks with the rows and columns.",
    .details = R"(
    DepthToSpace<2>(x[N, 4*C, H, W])  ->  Reshape(Transpose(Reshape(x, [N, 2, 2, C, H, W])), [N, C, 2*H, 2*W])
)",
    .rewrite = depth_to_space,
};

extern const Rule kDepthToSpaceOrder = {
    .name = "depth-to-space-order",
    .ops = "DepthToSpace",
    .summary = "Reorders the channels, where the mode `CRD` is missing.",
    .details = R"(
    DepthToSpace<2, "CRD">(x[N, 8, H, W])  ->  DepthToSpace<2>(Gather<axis=1>(x, [0, 4, 1, 5, 2, 6, 3, 7]))
)",
    .rewrite = depth_to_space_order,
};

extern const Rule kSpaceToDepth = {
    .name = "space-to-depth",
    .ops = "SpaceToDepth",
    .summary = "Splits the rows and columns, transposes, and merges the blocks with the channels.",
    .details = R"(
    SpaceToDepth<2>(x[N, C, 2*H, 2*W])  ->  Reshape(Transpose(Reshape(x, [N, C, H, 2, W, 2])), [N, 4*C, H, W])
)",
    .rewrite = space_to_depth,
};

}  // namespace onnxfit
