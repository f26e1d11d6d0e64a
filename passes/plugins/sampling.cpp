// The ops of MMCV and MMDeploy that sample a feature map.
#include <array>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement mmcv_deform_conv(Builder& b, const Match& node) {
  const bool modulated = !node.is("mmcv::MMCVDeformConv2d mmdeploy::MMCVDeformConv2d");
  const Val weights = node.input(modulated ? 3 : 2);
  const Ints margins = node.ints("padding");
  // MMDeploy writes the margin of each axis twice in a row.
  if (margins.size() != 2 && (margins.size() != 4 || margins[0] != margins[1] || margins[2] != margins[3])) {
    decline("its padding is not one number for each axis");
  }
  const auto either = [&](std::string_view name, std::string_view other) {
    return node.integer(node.has(name) ? name : other);
  };
  return b.op(
      "DeformConv",
      {node.input(0), weights, node.input(1), modulated ? node.input(4) : Val(), modulated ? node.input(2) : Val()},
      {{"dilations", node.ints("dilation")},
       {"group", either("group", "groups")},
       {"kernel_shape", Ints{weights.size(2), weights.size(3)}},
       {"offset_group", either("deformable_group", "deform_groups")},
       {"pads", Ints{margins.front(), margins.back(), margins.front(), margins.back()}},
       {"strides", node.ints("stride")}});
}

Replacement mmcv_grid_sample(Builder& b, const Match& node) {
  const auto named = [&](std::string_view attribute, std::array<std::string, 3> names) {
    const std::int64_t number = node.integer(attribute);
    if (number < 0 || number >= std::ssize(names)) decline(cat("its ", attribute, " is not known"));
    return Attribute::Payload(names[number]);
  };
  return b.op("GridSample", node.inputs(),
              {{"mode", named("interpolation_mode", {"linear", "nearest", "cubic"})},
               {"padding_mode", named("padding_mode", {"zeros", "border", "reflection"})},
               {"align_corners", node.integer("align_corners")}});
}

Val averaged_regions(Builder& b, const Match& node, Val x, Val corners, Val images, double scale) {
  const std::string pixels = node.integer("aligned") != 0 ? "half_pixel" : "output_half_pixel";
  return b.op("RoiAlign", {x, corners, b.cast(images, DataType::Int64)},
              {{"coordinate_transformation_mode", pixels},
               {"output_height", node.integer("output_height")},
               {"output_width", node.integer("output_width")},
               {"sampling_ratio", std::max<std::int64_t>(node.integer("sampling_ratio"), 0)},
               {"spatial_scale", scale}});
}

constexpr std::string_view kOtherMaximum = "it takes the maximum, which the standard RoiAlign defines otherwise";

Replacement mmcv_roi_align(Builder& b, const Match& node) {
  if (node.text("mode") != "avg") decline(std::string(kOtherMaximum));
  const Val regions = node.input(1);
  return averaged_regions(b, node, node.input(0), b.slice(regions, 1, 1, 5), b.gather(regions, 0, 1),
                          node.real("spatial_scale"));
}

Replacement multi_level_roi_align(Builder& b, const Match& node) {
  if (node.integer("pool_mode", 1) == 0) decline(std::string(kOtherMaximum));
  const auto* strides = node.node().get<std::vector<float>>("featmap_strides");
  if (!strides || strides->empty() || strides->size() + 1 != node.inputs().size()) decline("it lacks a level's stride");
  const Val regions = node.input(0);
  const Val low = b.slice(regions, 1, 1, 3);
  const Val high = b.slice(regions, 1, 3, 5);
  const Val sides = b.widen(high - low);
  const Val extent = b.sqrt(b.slice(sides, 1, 0, 1) * b.slice(sides, 1, 1, 2)) / node.integer("finest_scale") + 1e-6;
  Val corners = b.slice(regions, 1, 1, 5);
  if (const double factor = node.real("roi_scale_factor", 0); factor > 0) {
    const Val centre = (low + high) * 0.5;
    const Val reach = (high - low + 1) * (factor / 2) - 0.5;
    corners = b.concat({centre - reach, centre + reach}, 1);
  }
  Val y;
  for (std::size_t level = 0; level < strides->size(); ++level) {
    // A region that belongs to a coarser level would take many samples here, so it shrinks to a point.
    const Val coarser = ~(extent < std::ldexp(2.0, static_cast<int>(level))) & b.equal(extent, extent);
    const Val own = level + 1 < strides->size() ? b.where(coarser, 0, corners) : corners;
    const Val pooled =
        averaged_regions(b, node, node.input(level + 1), own, b.gather(regions, 0, 1), 1 / (*strides)[level]);
    y = y ? b.where(b.unsqueeze(extent >= std::ldexp(1.0, static_cast<int>(level)), {2, 3}), pooled, y) : pooled;
  }
  return y;
}

/// Along one axis of each level: the two pixels around each point on a new last axis, and their weights.
struct Neighbours {
  Val pixels, weights;
};

Neighbours neighbours(Builder& b, Val points, Val size) {
  const Val length = b.cast(size, DataType::Float);
  const Val centre = points * length - 0.5;
  const Val pixels = b.floor(centre) + b.iota(2, DataType::Float);
  const Val inside = (pixels > -1) & (pixels < length);
  return {b.cast(b.where(inside, pixels, 0), DataType::Int64), b.where(inside, 1 - b.abs(centre - pixels), 0)};
}

Replacement deformable_attention(Builder& b, const Match& node) {
  const Val values = node.input(0);                          // [batch, places, heads, size]
  const Val points = b.widen(node.input(3));                 // [batch, queries, heads, levels, points, 2]
  const Val sizes = b.cast(node.input(1), DataType::Int64);  // [levels, 2]
  const auto by_level = [&](Val x) { return b.place(x, 0, 3); };
  const Val width = by_level(b.gather(sizes, 1, 1));
  const Neighbours rows = neighbours(b, b.slice(points, 5, 1, 2), by_level(b.gather(sizes, 0, 1)));
  const Neighbours columns = neighbours(b, b.slice(points, 5, 0, 1), width);

  const Val heads = b.dim(values, 2);
  const Val starts =
      b.place(b.iota(b.dim(values, 0)) * b.dim(values, 1), 0, 6) + by_level(b.cast(node.input(2), DataType::Int64));
  const Val places = b.unsqueeze(starts + rows.pixels * width, {6}) + b.unsqueeze(columns.pixels, {5});
  const Val weights =
      b.unsqueeze(rows.weights * b.unsqueeze(b.widen(node.input(4)), {5}), {6}) * b.unsqueeze(columns.weights, {5});
  const Val taps = b.promise(b.merge(places, 3, 7) * heads + b.place(b.iota(heads), 0, 2), {.min = 0});
  const Val samples = b.gather(b.merge(values, 0, 3), taps, 0);
  const Val y = b.matmul(b.unsqueeze(b.cast(b.merge(weights, 3, 7), values.type()), {3}), samples);
  // NVIDIA's plugin leaves the heads apart.
  return node.is("MultiscaleDeformableAttnPlugin_TRT") ? b.squeeze(y, {3}) : b.merge(y, 2, 5);
}

}  // namespace

extern const Rule kMmcvDeformConv = {
    .name = "mmcv-deform-conv",
    .ops =
        "mmcv::MMCVDeformConv2d mmcv::MMCVModulatedDeformConv2d mmdeploy::MMCVDeformConv2d "
        "mmdeploy::MMCVModulatedDeformConv2d ModulatedDeformConv2d",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 5,
    .attributes =
        "bias deform_groups deformable_group dilation group groups im2col_step padding plugin_namespace plugin_version "
        "stride",
    .summary = "Turns MMCV's deformable convolutions into the standard DeformConv.",
    .details = R"(
    MMCVDeformConv2d(x, offsets, w)                       ->  DeformConv(x, w, offsets)
    MMCVModulatedDeformConv2d(x, offsets, mask, w, bias)  ->  DeformConv(x, w, offsets, bias, mask)
)",
    .rewrite = mmcv_deform_conv,
};

extern const Rule kMmcvGridSample = {
    .name = "mmcv-grid-sample",
    .ops = "mmcv::grid_sampler mmdeploy::grid_sampler",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 2,
    .attributes = "align_corners interpolation_mode padding_mode",
    .summary = "Turns MMCV's grid_sampler into the standard GridSample.",
    .details = R"(
    grid_sampler<interpolation_mode=0, padding_mode=1>(x, grid)  ->  GridSample<"linear", "border">(x, grid)
)",
    .rewrite = mmcv_grid_sample,
};

extern const Rule kMmcvRoiAlign = {
    .name = "mmcv-roi-align",
    .ops = "mmcv::MMCVRoiAlign",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 2,
    .attributes = "aligned mode output_height output_width sampling_ratio spatial_scale",
    .summary = "Turns MMCV's RoiAlign into the standard one, if it averages.",
    .details = R"(
    MMCVRoiAlign(x, regions[R, 5])  ->  RoiAlign(x, regions[:, 1:], regions[:, 0])
)",
    .rewrite = mmcv_roi_align,
};

extern const Rule kMultiLevelRoiAlign = {
    .name = "multi-level-roi-align",
    .ops = "mmdeploy::MMCVMultiLevelRoiAlign",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 11,
    .attributes =
        "aligned featmap_strides finest_scale output_height output_width pool_mode roi_scale_factor sampling_ratio",
    .summary = "Runs a RoiAlign on each level of a feature pyramid, and takes each region from its own.",
    .details = R"(
    level = Clip(Floor(Log2(Sqrt(area) / finest_scale)), 0, levels - 1)
    MMCVMultiLevelRoiAlign(regions, x0, x1, ...)  ->  Where(level >= 1, RoiAlign(x1, regions), RoiAlign(x0, regions)) ...
)",
    .rewrite = multi_level_roi_align,
};

extern const Rule kDeformableAttention = {
    .name = "deformable-attention",
    .ops = "mmdeploy::MMCVMultiScaleDeformableAttention MultiscaleDeformableAttnPlugin_TRT",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 5,
    .attributes = "im2col_step plugin_namespace plugin_version",
    .summary = "Gathers the four pixels around each point of multi-scale deformable attention, and sums them.",
    .details = R"(
    MultiScaleDeformableAttention(values, sizes, starts, points, weights)
      ->  MatMul(weights * bilinear weights, Gather(values, starts + row * width + column))

The sizes of the levels may be given at run time.
)",
    .rewrite = deformable_attention,
};

}  // namespace onnxfit
