// Dynamic quantization, which works out the grid of each activation from its extremes at run time.
#include <algorithm>

#include "analysis/selection.h"
#include "passes/quantization/levels.h"
#include "rewrite/carriers.h"

namespace onnxfit {

extern const Rule kDequantizeDynamic;

namespace {

constexpr int kHighestLevel = 255;

/// The scale of a DynamicQuantizeLinear, and its zero point as a float.
std::pair<Val, Val> dynamic_grid(Builder& b, Val x) {
  const Val low = b.min(b.op("ReduceMin", {x}, {{"keepdims", 0}}), 0);
  const Val high = b.max(b.op("ReduceMax", {x}, {{"keepdims", 0}}), 0);
  const Val step = (high - low) / kHighestLevel;
  const Val scale = step + b.cast(b.equal(step, 0), x.type());
  const Val level = b.clip(0 - low / scale, 0, kHighestLevel);
  return {scale, b.op("Round", {level})};
}

Replacement dynamic_quantize(Builder& b, const Match& node) {
  const auto [scale, zero] = dynamic_grid(b, node.input(0));
  const Val zero_point = b.cast(zero, DataType::UInt8);
  return {b.op("QuantizeLinear", {node.input(0), scale, zero_point}), scale, zero_point};
}

/// The DynamicQuantizeLinear that gives both this operand of an integer product and its zero point.
const Node* dynamic_source(const Match& product, std::size_t side) {
  const Node* source = product.input(side).produced_by("DynamicQuantizeLinear");
  const bool gives_both = source && source->output(0) == product.input(side).value() && source->output(2) &&
                          source->output(2) == product.input(side + 2).value();
  return gives_both ? source : nullptr;
}

/// An operand of an integer product less its zero point, as a float.
Val centred_float(Builder& b, const Match& product, std::size_t side) {
  if (const Node* source = dynamic_source(product, side)) {
    const Val x = b.val(source->input(0));
    const auto [scale, zero] = dynamic_grid(b, x);
    // The least element comes to the level 0 by the way that the zero point is chosen.
    return b.min(b.op("Round", {x / scale}), kHighestLevel - zero);
  }
  const Val levels = product.input(side);
  const int later_axes = product.is("ConvInteger") ? levels.rank() - 1 : 1 - static_cast<int>(side);
  return centred(b, levels, product.input(side + 2), DataType::Float, later_axes);
}

Val float_product(Builder& b, const Match& product, Val x, Val w) {
  return product.is("ConvInteger") ? b.op("Conv", {x, w}, product.node().attributes) : b.matmul(x, w);
}

/// `Cast<float>(product + bias)`, of which the int32 bias may be missing.
struct FloatSums {
  Node* product = nullptr;
  Value* bias = nullptr;
};

FloatSums float_sums(const Node* cast) {
  if (!cast || !cast->is("Cast") || !cast->output() || cast->output()->facts.type != DataType::Float) return {};
  const Node* add = produced_by(cast->input(0), "Add");
  Node* product = produced_by(add ? add->input(0) : cast->input(0), "ConvInteger MatMulInteger");
  return product && !product->opaque ? FloatSums{product, add ? add->input(1) : nullptr} : FloatSums{};
}

Replacement product_in_float(Builder& b, const Match& node) {
  const FloatSums sums = float_sums(&node.node());
  if (!sums.product) return {};
  b.covers(*sums.product);
  needs_float32(b, "The sums of a quantized layer's levels are computed in floats.");
  const Match product(b, *sums.product);
  const Val y = float_product(b, product, centred_float(b, product, 0), centred_float(b, product, 1));
  return sums.bias ? y + b.cast(b.val(sums.bias), DataType::Float) : y;
}

/// A Mul of such sums and of the product of the two operands' scales, as quantizers write it.
struct ScaledSums {
  FloatSums sums;
  const Node* scales = nullptr;
};

ScaledSums scaled_sums(const Node& node) {
  for (std::size_t side = 0; side < 2 && node.is("Mul"); ++side) {
    const FloatSums sums = float_sums(produced_by(node.input(side), "Cast"));
    const Node* scales = produced_by(node.input(1 - side), "Mul");
    if (sums.product && scales) return {sums, scales};
  }
  return {};
}

/// The float bias behind `Reshape(Cast<int32>(Floor(bias / scales)))`, in that shape.
Val unrounded_bias(Builder& b, Val levels, const Node& scales) {
  const Node* view = levels.produced_by("Reshape");
  const Node* cast = produced_by(view ? view->input(0) : levels.value(), "Cast");
  const Node* floor = cast ? produced_by(cast->input(0), "Floor") : nullptr;
  const Node* quotient = floor ? produced_by(floor->input(0), "Div") : nullptr;
  // Older quantizers multiply the scales a second time for the bias.
  const Node* divisor = quotient ? produced_by(quotient->input(1), "Mul") : nullptr;
  if (!divisor || !std::ranges::is_permutation(divisor->inputs(), scales.inputs())) does_not_apply();
  const Val bias = b.expand(b.val(quotient->input(0)), {b.dims(b.val(quotient->output()))});
  return b.reshape(bias, {b.dims(levels)});
}

/// The bias as a Conv with these weights takes it. Empty unless it has one element for each channel.
Val conv_bias(Builder& b, Val bias, Val weights) {
  const int rank = weights.rank();
  const bool per_channel = bias.is_constant() && (bias.rank() == rank || bias.rank() == rank - 1) &&
                           bias.dim(1 - rank) == weights.dim(0) && weights.dim(0) == bias.tensor().size();
  return per_channel ? b.reshape(bias, {weights.size(0)}) : Val();
}

/// The weights, scaled by what scales the product's result.
Val scaled_weights(Builder& b, const Match& product, Val scale) {
  const Val weights = centred_float(b, product, 1);
  if (!weights.is_constant() || weights.rank() < 2) decline("its weights are not constant");
  const bool is_conv = product.is("ConvInteger");
  const int rank = is_conv ? weights.rank() : 2;
  const std::int64_t count = scale.tensor().size();
  const std::int64_t channels = is_conv ? 1 - rank : -1;  // The axis of the result that the scales may run along.
  if (scale.rank() > rank || (count != 1 && (scale.size(channels) != count || weights.size(is_conv ? 0 : -1) != count)))
    decline("its scales are not those of its channels");
  const Val list = b.reshape(scale, {count});
  return weights * (is_conv ? b.place(list, 0, rank) : list);
}

Replacement unrounded_product(Builder& b, const Match& node) {
  const auto [sums, scales] = scaled_sums(node.original());
  const Match product(b, *sums.product);
  const Node* source = dynamic_source(product, 0);
  if (!source || !source->output(1)) return {};
  const std::size_t side = scales->input(0) == source->output(1) ? 0 : 1;
  if (scales->input(side) != source->output(1)) return {};
  assume_unrounded(b);
  const Node* other = dynamic_source(product, 1);
  const Val w = other && other->output(1) == scales->input(1 - side)
                    ? b.val(other->input(0))
                    : scaled_weights(b, product, b.val(scales->input(1 - side)));
  const Val x = b.val(source->input(0));
  if (!sums.bias) return float_product(b, product, x, w);
  const Val bias = unrounded_bias(b, b.val(sums.bias), *scales);
  const Val list = product.is("ConvInteger") ? conv_bias(b, bias, w) : Val();
  return list ? b.op("Conv", {x, w, list}, product.node().attributes) : float_product(b, product, x, w) + bias;
}

/// Whether the node adds to the result of a Conv that this rule made, and nothing else reads that.
bool adds_to_own_conv(const Node& node) {
  const Node* conv = node.is("Add") && node.input(0) ? node.input(0)->producer() : nullptr;
  return conv && conv->is("Conv") && conv->made_by == kDequantizeDynamic.name && !conv->input(2) &&
         conv->output()->uses().size() == 1;
}

Replacement conv_with_bias(Builder& b, const Match& node) {
  const Match conv(b, *node.input(0).produced_by("Conv"));
  const Val bias = conv_bias(b, node.input(1), conv.input(1));
  return bias ? b.again(conv, {conv.input(0), conv.input(1), bias}) : Vals{};
}

Replacement dequantize_dynamic(Builder& b, const Match& node) {
  return node.is("Add") ? conv_with_bias(b, node) : unrounded_product(b, node);
}

bool unround_products(PassContext& context) {
  return sweep_forwards(*context.model.graph, [&](Node& node) {
    Node* product = scaled_sums(node).sums.product;
    const Target& target = context.setting.target;
    // Sums of levels overflow float16.
    const bool must_unround = target.denies_quantization() || target.narrowed_to(DataType::Float) == DataType::Float16;
    const bool lost = product && (product->is("ConvInteger") || must_unround) && is_refused(context, *product);
    return (lost || adds_to_own_conv(node)) && rewrite_in_place(context, kDequantizeDynamic, node);
  });
}

}  // namespace

extern const Rule kDynamicQuantize = {
    .name = "dynamic-quantize",
    .ops = "DynamicQuantizeLinear",
    .fidelity = Fidelity::Rounding,
    .summary = "Works out the scale and the zero point, and quantizes with those.",
    .details = R"(
    low = Min(ReduceMin(x), 0);  scale = (Max(ReduceMax(x), 0) - low) / 255
    DynamicQuantizeLinear(x)  ->  QuantizeLinear(x, scale, Round(-low / scale))

The scale of a tensor that is all zeros is 1.
)",
    .rewrite = dynamic_quantize,
};

extern const Rule kProductInFloat = {
    .name = "product-in-float",
    .ops = "Cast",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .summary = "Multiplies levels as floats, where the integer product is cast to float anyway.",
    .details = R"(
    Cast<float>(MatMulInteger(DynamicQuantizeLinear(x), w))  ->  MatMul(Min(Round(x / scale), 255 - zero), w - w0)

ConvInteger goes the same way. The sums are the very same while they stay within 2^24.
)",
    .rewrite = product_in_float,
};

extern const Rule kDequantizeDynamic = {
    .name = "dequantize-dynamic",
    .ops = "Add Mul",
    .fidelity = Fidelity::Conditional,
    .stage = Stage::Model,
    .summary = "Makes a plain float layer of a dynamically quantized one.",
    .details = R"(
    Cast<float>(ConvInteger(DynamicQuantizeLinear(x), w)) * (x_scale * w_scale) + bias  ->  Conv(x, (w - w0) * w_scale, bias)

`x` is no longer rounded, and the verdict states that as an assumption. MatMulInteger goes the same way only under
`--dequantize`: the outliers among a language model's activations make the steps so large that its results move by a
tenth or more without them.
)",
    .rewrite = dequantize_dynamic,
    .edit = unround_products,
};

}  // namespace onnxfit
