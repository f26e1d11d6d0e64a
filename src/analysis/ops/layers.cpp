// The shapes of a network's common layers. libonnx would lose symbolic sizes in them, or take too long.
#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/ops/ops.h"
#include "analysis/ops/positions.h"

namespace onnxfit::analysis {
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

/// Where libonnx cannot work out the sizes, it does not give the rank either.
void describe_same_rank(const Operands& in, Results& out) {
  describe_by_standard(in, out);
  if (!out[0].shape && in[0].shape) out[0].shape = unknown_shape(in[0].shape->size());
}

void describe_stft(const Operands& in, Results& out) {
  const std::optional<Dim> step = in.element(1);
  require(!step || !at_most(*step, 0), "its frame step is not positive");
  describe_by_standard(in, out);
  if (!out[0].shape) out[0].shape = joined(unknown_shape(3), {2});
}

/// An operand of Attention as [batch, heads, length, head size].
Shape by_heads(const Operands& in, std::size_t index, std::string_view heads_attribute) {
  Shape shape = in[index].shape.value_or(unknown_shape(4));
  if (shape.size() == 4) return shape;
  const std::int64_t heads = in.integer(heads_attribute, 0);
  require(shape.size() == 3 && heads > 0, "its input ", shape, " cannot be split into heads");
  return {shape[0], heads, shape[1], floor_quotient(shape[2], heads)};
}

void describe_attention(const Operands& in, Results& out) {
  const Shape query = by_heads(in, 0, "q_num_heads");
  const Shape key = by_heads(in, 1, "kv_num_heads");
  const Shape value = by_heads(in, 2, "kv_num_heads");
  const Dim total = key[2] + (in.has(4) ? by_heads(in, 4, "kv_num_heads")[2] : 0);
  if (in[0].rank() == 3) out[0].shape = {query[0], query[2], query[1] * value[3]};
  if (in[0].rank() == 4) out[0].shape = {query[0], query[1], query[2], value[3]};
  if (out.size() > 1) out[1].shape = {key[0], key[1], total, key[3]};
  if (out.size() > 2) {
    out[2].type = in[2].type;
    out[2].shape = {value[0], value[1], total, value[3]};
  }
  if (out.size() > 3) out[3].shape = {query[0], query[1], query[2], total};
}

void describe_gemm(const Operands& in, Results& out) {
  const auto matrix = [&](std::size_t index, std::string_view transposed) {
    Shape shape = in[index].shape ? *in[index].shape : unknown_shape(2);
    require(shape.size() == 2, "its input ", shape, " is no matrix");
    if (in.integer(transposed, 0) != 0) std::ranges::reverse(shape);
    return shape;
  };
  const Shape a = matrix(0, "transA");
  const Shape b = matrix(1, "transB");
  require(!a[1].is_static() || !b[0].is_static() || a[1] == b[0], "it cannot multiply ", a, " by ", b);
  out[0].shape = {a[0], b[1]};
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

/// Einsum's equation, with each "..." as one ".".
std::string compact_equation(const Operands& in) {
  std::string equation(in.text("equation", ""));
  std::erase(equation, ' ');
  for (std::size_t at = 0; (at = equation.find("...", at)) != std::string::npos;) equation.erase(at++, 2);
  return equation;
}

/// The axes that each label stands for: one, or for "." any number.
using Labels = std::map<char, Shape>;

void bind_labels(std::string_view term, const Shape& shape, Labels& labels) {
  const auto dots = std::ranges::count(term, '.');
  require(dots == 0 ? term.size() == shape.size() : dots == 1 && term.size() <= shape.size() + 1,
          "its equation does not suit its input ", shape);
  std::size_t axis = 0;
  for (const char label : term) {
    const std::size_t width = label == '.' ? shape.size() + 1 - term.size() : 1;
    labels[label] = broadcast(labels[label], part(shape, axis, axis + width));
    axis += width;
  }
}

void describe_einsum(const Operands& in, Results& out) {
  const std::string equation = compact_equation(in);
  const std::size_t arrow = equation.find("->");
  const std::string terms = equation.substr(0, arrow);
  require(std::ranges::count(terms, ',') + 1 == in.count(), "its equation does not suit ", in.count(), " inputs");
  Labels labels = {{'.', {}}};
  for (std::size_t i = 0, start = 0; i < in.count(); ++i) {
    if (!in[i].shape) return;
    const std::string term = terms.substr(start, terms.find(',', start) - start);
    bind_labels(term, *in[i].shape, labels);
    start += term.size() + 1;
  }
  std::string result = arrow == std::string::npos ? "" : equation.substr(arrow + 2);
  for (const auto& [label, sizes] : labels) {
    if (arrow == std::string::npos && (label == '.' || std::ranges::count(terms, label) == 1)) result += label;
  }
  Shape shape;
  for (const char label : result) {
    require(labels.contains(label), "no input has the label ", label, " of its result");
    shape = joined(std::move(shape), labels[label]);
  }
  out[0].shape = std::move(shape);
}

}  // namespace

void add_layer_ops(Meanings& table) {
  table.add({
      {"LRN LpNormalization InstanceNormalization GroupNormalization MeanVarianceNormalization", {same_shape}},
      {"Softmax LogSoftmax Hardmax", {describe_softmax}},
      {"BatchNormalization", {describe_batch_normalization}},
      {"LayerNormalization", {describe_layer_normalization}},
      {"ConvTranspose ConvInteger QLinearConv MaxUnpool CenterCropPad", {describe_same_rank}},
      {"STFT", {describe_stft}},
      {"Attention", {describe_attention}},
      {"Gemm", {describe_gemm}},
      {"Conv", {describe_conv}},
      {"MaxPool AveragePool LpPool", {describe_pool}},
      {"GlobalMaxPool GlobalAveragePool GlobalLpPool", {describe_global_pool}},
      {"Resize Upsample", {describe_resize}},
      {"Einsum", {describe_einsum}},
  });
}

}  // namespace onnxfit::analysis
