// Steps that the layer beside them can take on, through its weights or its attributes.
#include <algorithm>

#include "opset/schema.h"
#include "passes/simplify/patterns.h"
#include "rewrite/carriers.h"

namespace onnxfit {
namespace {

/// Folding into a half-precision weight would round it twice.
bool is_precise_weight(Val x) { return is_weight(x) && (x.type() == DataType::Float || x.type() == DataType::Double); }

/// A finite weight that broadcasts against `x` only along this axis, as a list.
Val along(Builder& b, Val weight, Val x, int axis) {
  const int own_axis = axis - (x.rank() - weight.rank());
  const Ints long_axes = weight.long_axes();
  const bool suits = long_axes.empty() || (long_axes == Ints{own_axis} && weight.dim(own_axis) == x.dim(axis));
  if (weight.rank() > x.rank() || !suits || !is_finite_constant(weight)) does_not_apply();
  return b.reshape(weight, {weight.tensor().size()});
}

/// x * scale + shift, by channel. Either may be absent.
struct Affine {
  Val scale, shift;
};

Affine affine_of(Builder& b, const Match& node, Val x, int channels) {
  if (node.is("BatchNormalization")) {
    const Vals in = node.inputs();
    const auto suits = [&](Val each) { return is_precise_weight(each) && each.type() == x.type() && each.rank() == 1; };
    if (channels != 1 || node.output_count() != 1 || !std::all_of(in.begin() + 1, in.end(), suits)) does_not_apply();
    const Val scale = in[1] / b.sqrt(in[4] + node.real("epsilon"));
    if (node.integer("training_mode", 0) != 0 || !is_finite_constant(scale)) does_not_apply();
    return {scale, in[2] - in[3] * scale};
  }
  const Val number = along(b, with_weight(node).weight, x, channels);
  const bool is_first = x.value() == node.input(0).value();
  if (node.is("Mul")) return {.scale = number};
  if (node.is("Add")) return {.shift = number};
  if (node.is("Sub")) return is_first ? Affine{.shift = -number} : Affine{b.ints({-1}), number};
  if (!is_first || !is_finite_constant(1 / number)) does_not_apply();
  return {.scale = 1 / number};
}

/// The axis of a layer's weights that the channels of its result come from.
int output_axis(const Match& layer) {
  if (layer.is("Gemm")) return layer.integer("transB") != 0 ? 0 : 1;
  return layer.is("ConvTranspose MatMul") ? 1 : 0;
}

Replacement fuse_affine(Builder& b, const Match& node) {
  const Val x = node.is("BatchNormalization") ? node.input(0) : with_weight(node).x;
  if (!x || x.value()->uses().size() != 1) return {};
  const auto layer = source_of(
      x, "BatchNormalization Conv ConvTranspose Gemm InstanceNormalization LayerNormalization MatMul RMSNormalization");
  if (!layer || layer->output_count() != 1) return {};
  Vals in = layer->inputs();
  in.resize(std::max<std::size_t>(in.size(), 3));
  Val& weights = in[1];
  Val& bias = in[2];
  // The weights of a quantized layer are no initializer, so it is left alone.
  if (!is_precise_weight(weights) || weights.type() != x.type() || (bias && !is_precise_weight(bias))) return {};
  const bool is_by_row = layer->is("LayerNormalization MatMul RMSNormalization");
  if (is_by_row && weights.rank() != (layer->is("MatMul") ? 2 : 1)) return {};
  if (layer->is("Gemm") && layer->real("beta") != 1) return {};
  const int channels = is_by_row ? x.rank() - 1 : 1;
  const auto [scale, shift] = affine_of(b, node, x, channels);
  if (shift && layer->is("MatMul RMSNormalization")) return {};

  if (scale) {
    if (layer->is("ConvTranspose") && layer->integer("group") != 1 && scale.size(0) != 1) return {};
    weights = weights * b.place(b.cast(scale, x.type()), output_axis(*layer), weights.rank());
    if (bias) bias = bias * b.cast(scale, x.type());
  }
  if (shift) bias = bias ? bias + shift : b.expand(shift, {x.size(channels)});
  return b.again(*layer, in);
}

Replacement fuse_input_scale(Builder& b, const Match& node) {
  const auto product = source_of(node.input(0), "Mul");
  const WithWeight scaled = product ? with_weight(*product) : WithWeight{};
  Vals in = node.inputs();
  if (!scaled.x || !is_precise_weight(in[1]) || in[0].value()->uses().size() != 1) return {};
  if (!in[0].facts().shape || scaled.x.facts().shape != in[0].facts().shape) return {};
  const Val scale = along(b, scaled.weight, in[0], 1);
  const bool is_depthwise = in[1].size(1) == 1 && in[1].size(0) == node.integer("group");
  if (node.integer("group") != 1 && !is_depthwise && scale.size(0) != 1) return {};
  in[0] = scaled.x;
  in[1] = in[1] * b.place(scale, is_depthwise ? 0 : 1, in[1].rank());
  return b.again(node, in);
}

Replacement fuse_pad(Builder& b, const Match& node) {
  const auto pad = source_of(node.input(0), "Pad");
  if (!pad || pad->text("mode") != "constant" || pad->input(3) || node.text("auto_pad").starts_with("SAME")) return {};
  if (pad->real("value", 0) != 0 || (pad->input(2) && !pad->input(2).is(0))) return {};
  const Ints amounts = parameter_ints(pad->node(), "pads").value_or(Ints{});
  const std::size_t rank = amounts.size() / 2;
  if (rank < 3 || std::ranges::min(amounts) < 0) return {};
  Ints pads = node.ints("pads", Ints(2 * (rank - 2), 0));
  for (std::size_t i = 0; i < amounts.size(); ++i) {
    if (i % rank >= 2) {
      pads.at(i - 2 * (1 + i / rank)) += amounts[i];
    } else if (amounts[i] != 0) {
      return {};
    }
  }
  Vals in = node.inputs();
  in[0] = pad->input(0);
  return b.again(node, in, {{"pads", pads}, {"auto_pad", std::string("NOTSET")}});
}

/// Backends fuse a quantized layer in the form in which the quantizer left it.
bool reads_quantized(const Match& layer) {
  return std::ranges::any_of(layer.inputs(),
                             [](Val x) { return x.behind("Transpose").produced_by("DequantizeLinear"); });
}

Replacement fuse_gemm(Builder& b, const Match& node) {
  if (node.is("Gemm")) {
    for (const int i : {0, 1}) {
      const auto transpose = source_of(node.input(i), "Transpose");
      if (!transpose || transpose->ints("perm", Ints{1, 0}) != Ints{1, 0} || reads_quantized(node)) continue;
      Vals in = node.inputs();
      in[i] = transpose->input(0);
      const char* flag = i == 0 ? "transA" : "transB";
      return b.again(node, in, {{flag, node.integer(flag) == 0}});
    }
    return {};
  }
  for (const int i : {0, 1}) {
    const auto product = source_of(node.input(i), "MatMul");
    if (!product || product->input(0).facts().rank() != 2 || product->input(1).facts().rank() != 2) continue;
    if (!is_float(node.output().type) || node.output().shape != product->output().shape || reads_quantized(*product))
      continue;
    return b.op("Gemm", {product->input(0), product->input(1), node.input(1 - i)});
  }
  return {};
}

}  // namespace

extern const Rule kFuseAffine = {
    .name = "fuse-affine",
    .ops = "Add BatchNormalization Div Mul Sub",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Simplify,
    .summary = "Folds a scale and a shift of each channel into the layer before them.",
    .details = R"(
    Add(Mul(Conv(x, w, b), s), t)  ->  Conv(x, w * s, b * s + t)
The layer may also be a ConvTranspose, a Gemm, a MatMul or a normalization. Its weights must be float or double.
)",
    .rewrite = fuse_affine,
};

extern const Rule kFuseInputScale = {
    .name = "fuse-input-scale",
    .ops = "Conv",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Simplify,
    .summary = "Folds a scale of each input channel into a Conv.",
    .details = R"(
    Conv(Mul(x, s), w)  ->  Conv(x, w * s)
)",
    .rewrite = fuse_input_scale,
};

extern const Rule kFusePad = {
    .name = "fuse-pad",
    .ops = "Conv",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Simplify,
    .summary = "Lets a Conv add the zeros itself.",
    .details = R"(
    Conv(Pad(x, [0, 0, 1, 1, 0, 0, 1, 1]), w)  ->  Conv<pads=[1, 1, 1, 1]>(x, w)
)",
    .rewrite = fuse_pad,
};

extern const Rule kFuseGemm = {
    .name = "fuse-gemm",
    .ops = "Add Gemm",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Simplify,
    .summary = "Makes one Gemm of a product of two matrices, their transposes and its bias.",
    .details = R"(
    Add(MatMul(a, Transpose(b)), c)  ->  Gemm<transB=1>(a, b, c)
)",
    .rewrite = fuse_gemm,
};

}  // namespace onnxfit
