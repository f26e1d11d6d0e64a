// The shapes of a network's common layers. libonnx would lose symbolic sizes in them, or take too long.
#include <algorithm>
#include <cmath>
#include <map>

#include "ops/registry.h"
#include "ops/support/positions.h"
#include "ops/support/ranges.h"

namespace onnxfit::inference {
namespace {

void describe_batch_normalization(const Operands& in, Results& out) {
  same_shape(in, out);
  for (std::size_t i = 1; i < out.size(); ++i) {
    out[i].type = in[3].type;
    out[i].shape = in[3].shape;
  }
}

void describe_layer_normalization(const Operands& in, Results& out) {
  same_shape(in, out);
  for (std::size_t i = 1; i < out.size(); ++i) {
    out[i].type = in.type("stash_type", DataType::Float);
    if (!in[0].shape) continue;
    const Shape& shape = *in[0].shape;
    const std::size_t axis = resolve_axis(in.integer("axis", -1), shape.size());
    out[i].shape = joined(part(shape, 0, axis), Shape(shape.size() - axis, 1));
  }
}

void describe_stft(const Operands& in, Results& out) {
  const std::optional<Dim> step = in.element(1);
  require(!step || !at_most(*step, 0), "its frame step is not positive");
  describe_by_standard(in, out);
  if (!out[0].shape) out[0].shape = joined(unknown_shape(3), {2});
}

Ints window_attribute(const Operands& in, std::string_view name, std::size_t count, std::int64_t least) {
  Ints values = in.integers(name, {});
  if (values.empty()) values.assign(count, least);
  const auto sensible = [&](std::int64_t value) { return value >= least && value <= kLargestSize; };
  require(values.size() == count && std::ranges::all_of(values, sensible), "its ", name, " are ", values);
  return values;
}

/// The number of places that a kernel takes along each spatial axis of `image`.
Shape slide(const Operands& in, const Shape& image, const Shape& kernel) {
  const std::size_t axes = kernel.size();
  require(image.size() == axes + 2, "its kernel ", kernel, " does not suit its input ", image);
  const std::string_view auto_pad = in.text("auto_pad", "NOTSET");
  const Ints strides = window_attribute(in, "strides", axes, 1);
  const Ints dilations = window_attribute(in, "dilations", axes, 1);
  const Ints pads = auto_pad == "VALID" ? Ints(2 * axes) : window_attribute(in, "pads", 2 * axes, 0);
  Shape places;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const Dim& size = image[axis + 2];
    const Dim reach = add(multiply(subtract(kernel[axis], 1), dilations[axis]), 1);
    const Dim room = subtract(size + (pads[axis] + pads[axes + axis] + strides[axis]), reach);
    if (auto_pad.starts_with("SAME")) {
      places.push_back(ceil_quotient(size, strides[axis]));
    } else if (in.integer("ceil_mode", 0) == 0) {
      places.push_back(floor_quotient(as_size(room), strides[axis]));
    } else {
      // A last window that would start in the padding does not count.
      places.push_back(
          smaller(ceil_quotient(as_size(room), strides[axis]), ceil_quotient(size + pads[axis], strides[axis])));
    }
  }
  return places;
}

void describe_conv(const Operands& in, Results& out) {
  if (!in[0].shape && !in[1].shape) return;
  const Shape image = in[0].shape ? *in[0].shape : unknown_shape(*in[1].rank());
  const Shape weights = in[1].shape ? *in[1].shape : unknown_shape(image.size());
  require(weights.size() > 2, "its weights ", weights, " have no kernel");
  const auto* stated = in.node.get<Ints>("kernel_shape");
  const Shape places = slide(in, image, stated ? Shape(stated->begin(), stated->end()) : part(weights, 2));
  out[0].shape = joined({image[0], weights[0]}, places);
}

void describe_pool(const Operands& in, Results& out) {
  if (out.size() > 1) out[1].type = DataType::Int64;
  const Ints kernel = in.integers("kernel_shape", {});
  const Shape image = in[0].shape ? *in[0].shape : unknown_shape(kernel.size() + 2);
  const Shape places = slide(in, image, {kernel.begin(), kernel.end()});
  for (Facts& result : out) result.shape = joined(part(image, 0, 2), places);
}

void describe_softmax(const Operands& in, Results& out) {
  same_shape(in, out);
  if (!in[0].shape) return;
  // Before opset 11 the axis is where the input is cut in two, which may be at its very end.
  const std::int64_t axis = in.integer("axis", in.node.opset < 13 ? 1 : -1);
  if (in.node.opset >= 11 || axis != in[0].rank()) resolve_axis(axis, in[0].shape->size());
}

void describe_global_pool(const Operands& in, Results& out) {
  if (!in[0].shape) return;
  require(in[0].rank() >= 2, "its input ", *in[0].shape, " has no channels");
  out[0].shape = joined(part(*in[0].shape, 0, 2), Shape(in[0].shape->size() - 2, 1));
}

Dim scaled(const Dim& size, float scale) {
  require(scale > 0 && scale <= 0x1p24F, "it scales by ", scale);
  if (scale == std::floor(scale)) return size * static_cast<std::int64_t>(scale);
  if (!size.is_static() || *size.value() > kLargestSize) return Dim::unknown();
  // In float, as ONNX Runtime does it: 10 * 0.7 is 7, although the nearest float to 0.7 is less.
  return static_cast<std::int64_t>(static_cast<float>(*size.value()) * scale);
}

/// Empty if they are not constant.
std::vector<float> resize_scales(const Operands& in) {
  if (const auto* stated = in.node.get<std::vector<float>>("scales")) return *stated;
  const std::size_t index = in.node.op == "Resize" && in.node.opset >= 11 ? 2 : 1;
  if (!in.has(index) || !in[index].constant || !is_float(in[index].type)) return {};
  const std::vector<double> scales = in.tensor(index).reals();
  return {scales.begin(), scales.end()};
}

void describe_resize(const Operands& in, Results& out) {
  if (!in[0].shape) return;
  if (in.has(3) && in.text("keep_aspect_ratio_policy", "stretch") != "stretch") return describe_same_rank(in, out);
  Shape shape = *in[0].shape;
  const Ints axes = in.integers("axes", progression(shape.size()));
  const Shape sizes = in.has(3) ? in.elements(3).value_or(Shape{}) : Shape{};
  // The standard has the region of interest scale the size too, and runtimes do not.
  const bool crops = in.text("coordinate_transformation_mode", "") == "tf_crop_and_resize";
  const std::vector<float> scales = crops ? std::vector<float>{} : resize_scales(in);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    Dim& size = shape[resolve_axis(axes[i], shape.size())];
    if (sizes.size() == axes.size()) {
      size = as_size(sizes[i]);
    } else {
      size = scales.size() == axes.size() ? scaled(size, scales[i]) : Dim::unknown();
    }
  }
  out[0].shape = std::move(shape);
}

/// For a convolution whose weights are this input.
template <int Weights>
double work_of_conv(const Node& node, const Measure& measure) {
  const double per_channel =
      measure.elements(node.input(Weights)) / std::max(measure.size(node.input(Weights), 0), 1.0);
  return per_channel * (node.is("ConvTranspose") ? measure.elements(node.input(0)) : work_of_results(node, measure));
}

}  // namespace

void define_layers(Registry& ops) {
  ops.define("LRN LpNormalization InstanceNormalization GroupNormalization MeanVarianceNormalization",
             {.describe = same_shape});
  ops.define("BatchNormalization", {.describe = describe_batch_normalization});
  ops.define("LayerNormalization", {.describe = describe_layer_normalization});
  ops.define("Softmax LogSoftmax Hardmax", {.describe = describe_softmax});
  ops.define("Softmax", {.range = between<0, 1>});
  ops.define("Hardmax", {.traits = kJumps, .range = between<0, 1>});

  ops.define("Conv ConvInteger ConvTranspose DeformConv", {.work = work_of_conv<1>});
  ops.define("Conv", {.describe = describe_conv});
  ops.define("ConvTranspose ConvInteger QLinearConv MaxUnpool", {.describe = describe_same_rank});
  ops.define("ConvInteger", {.traits = kTypeBound});
  ops.define("QLinearConv", {.traits = kTypeBound, .work = work_of_conv<3>});
  ops.define("MaxPool AveragePool LpPool", {.describe = describe_pool});
  ops.define("MaxPool", {.traits = kSelects});
  ops.define("MaxUnpool", {.sizes = {2}});
  ops.define("GlobalMaxPool GlobalAveragePool GlobalLpPool", {.describe = describe_global_pool});

  ops.define("Resize Upsample", {.describe = describe_resize});
  ops.define("Resize", {.sizes = {3}});
  ops.define("AffineGrid", {.sizes = {1}});
  ops.define("STFT", {.describe = describe_stft});
  ops.define(
      "CausalConvWithState DFT GridSample MaxRoiPool NegativeLogLikelihoodLoss RMSNormalization RoiAlign "
      "SoftmaxCrossEntropyLoss",
      {});
}

}  // namespace onnxfit::inference
