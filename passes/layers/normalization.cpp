// The layers that subtract a mean and divide by a deviation.
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Val squared(Builder& b, Val x) {
  b.unsafe_in_fp16("A normalization squares its input, which overflows float16 from 256 on.");
  return b.pow(x, 2);
}

struct Moments {
  Val mean, centred, variance;
};

/// In two passes: the mean of the squares less the square of the mean would cancel.
Moments moments(Builder& b, Val x, const Ints& axes) {
  const Val mean = b.reduce("ReduceMean", x, axes);
  const Val centred = x - mean;
  return {mean, centred, b.reduce("ReduceMean", squared(b, centred), axes)};
}

double epsilon_of(const Match& node) {
  constexpr float kDefault = 1e-5F;  // The withdrawn GroupNormalization of opset 18 has no schema to supply it.
  return node.real("epsilon", kDefault);
}

Val deviation(Builder& b, const Match& node, Val variance) { return b.sqrt(variance + epsilon_of(node)); }

/// A parameter for each channel, ready to broadcast with `x`.
Val per_channel(Builder& b, Val parameter, Val x) { return b.place(b.cast(parameter, x.type()), 0, x.rank() - 1); }

Val scale_and_shift(Builder& b, const Match& node, Val x) {
  return x * per_channel(b, node.input(1), x) + per_channel(b, node.input(2), x);
}

/// From `axis` on. A negative one needs no rank.
Ints normalized_axes(const Match& node) {
  const std::int64_t axis = node.integer("axis");
  return axes_from(axis, axis < 0 ? 0 : node.input(0).rank());
}

Replacement layer_norm(Builder& b, const Match& node) {
  const auto [mean, centred, variance] = moments(b, node.input(0), normalized_axes(node));
  const Val spread = deviation(b, node, variance);
  const Val scaled = centred / spread * node.input(1);
  Vals outputs = {node.input(2) ? scaled + node.input(2) : scaled, {}, {}};
  if (node.wants(1)) outputs[1] = b.cast(mean, node.output(1).type);
  if (node.wants(2)) outputs[2] = b.cast(1 / spread, node.output(2).type);
  return outputs;
}

Replacement rms_norm(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Val scale = node.input(1);
  const Val mean_square = b.reduce("ReduceMean", squared(b, x), normalized_axes(node));
  return b.cast(x / deviation(b, node, mean_square), scale.type()) * scale;
}

Replacement instance_norm(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const auto [mean, centred, variance] = moments(b, x, axes_from(2, x.rank()));
  return centred * (per_channel(b, node.input(1), x) / deviation(b, node, variance)) + per_channel(b, node.input(2), x);
}

/// The form that exporters write.
Val groups_as_instances(Builder& b, const Match& node, Val x, std::int64_t groups) {
  const auto filled = [&](double value) { return b.expand(b.scalar(value, x.type()), {groups}); };
  const Val grouped = b.reshape(x, {b.dim(x, 0), groups, b.dim(x, 1) / groups * b.count(x, 2)});
  const Val normalized =
      b.op("InstanceNormalization", {grouped, filled(1), filled(0)}, {{"epsilon", epsilon_of(node)}});
  return b.reshape(normalized, {b.dims(x)});
}

Val group_of_each_channel(Builder& b, Val x, std::int64_t groups) {
  return b.iota(b.dim(x, 1)) / (b.dim(x, 1) / groups);
}

/// Reshapes only the channels' means, and so never needs the spatial sizes.
Val groups_from_channels(Builder& b, const Match& node, Val x, std::int64_t groups) {
  const auto group_mean = [&](Val values) {
    const Val of_channels = b.reduce("ReduceMean", values, axes_from(2, x.rank()), false);
    const Val grouped = b.reshape(of_channels, {b.dim(x, 0), groups, b.dim(x, 1) / groups});
    const Val of_groups = b.reduce("ReduceMean", grouped, {2}, false);
    return b.place(b.gather(of_groups, group_of_each_channel(b, x, groups), 1), 0, x.rank());
  };
  const Val centred = x - group_mean(x);
  return centred / deviation(b, node, group_mean(squared(b, centred)));
}

Replacement group_norm(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const std::int64_t groups = node.integer("num_groups");
  if (groups < 1 || x.dim(1).value().value_or(0) % groups != 0) decline("its groups do not divide its channels");
  const Val y = b.choose(2) == 0 ? groups_as_instances(b, node, x, groups) : groups_from_channels(b, node, x, groups);
  const auto parameter = [&](Val given) {
    if (node.opset() < 21 && given.size(0) != groups)
      decline("before opset 21 it needs one scale and bias for each group");
    return per_channel(b, node.opset() < 21 ? b.gather(given, group_of_each_channel(b, x, groups), 0) : given, x);
  };
  return y * parameter(node.input(1)) + parameter(node.input(2));
}

Replacement batch_norm_in_training(Builder& b, const Match& node) {
  if (node.integer("spatial", 1) == 0) decline("it trains with statistics for each position");
  const Val x = node.input(0);
  Ints axes = axes_from(0, x.rank());
  std::erase(axes, 1);
  const auto [mean, centred, variance] = moments(b, x, axes);
  const double momentum = node.real("momentum");
  const auto updated = [&](Val running, Val current) {
    return running * momentum +
           b.cast(x.rank() > 1 ? b.squeeze(current, axes) : current, running.type()) * (1 - momentum);
  };
  return {scale_and_shift(b, node, centred / deviation(b, node, variance)), updated(node.input(3), mean),
          updated(node.input(4), variance)};
}

Replacement batch_norm(Builder& b, const Match& node) {
  if (node.opset() < 7) return {};
  const bool trains = node.opset() < 14 ? node.output_count() > 1 : node.integer("training_mode") != 0;
  if (trains) return batch_norm_in_training(b, node);
  const Val x = node.input(0);
  const auto parameter = [&](std::size_t index) { return per_channel(b, node.input(index), x); };
  const Val factor = parameter(1) / deviation(b, node, parameter(4));
  return x * factor + (parameter(2) - parameter(3) * factor);
}

Replacement mean_variance_norm(Builder& b, const Match& node) {
  constexpr double kEpsilon = 1e-9;  // As in the op's function body.
  const Val x = node.input(0);
  const Ints axes = node.ints("axes");
  const auto [mean, centred, variance] = moments(b, x, axes.empty() ? axes_from(0, x.rank()) : axes);
  return centred / (b.sqrt(variance) + kEpsilon);
}

}  // namespace

extern const Rule kLayerNorm = {
    .name = "layer-norm",
    .ops = "LayerNormalization",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Spells out the formula, in the form that backends fuse.",
    .details = R"(
    d = x - ReduceMean(x)
    LayerNormalization(x, scale, bias)  ->  d / Sqrt(ReduceMean(Pow(d, 2)) + epsilon) * scale + bias

The outputs Mean and InvStdDev are computed too, if they are read.
)",
    .rewrite = layer_norm,
};

extern const Rule kRmsNorm = {
    .name = "rms-norm",
    .ops = "RMSNormalization",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Spells out the formula.",
    .details = R"(
    RMSNormalization(x, scale)  ->  x / Sqrt(ReduceMean(Pow(x, 2)) + epsilon) * scale
)",
    .rewrite = rms_norm,
};

extern const Rule kInstanceNorm = {
    .name = "instance-norm",
    .ops = "InstanceNormalization",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Spells out the formula, for any rank and for parameters that are computed.",
    .details = R"(
    d = x - ReduceMean(x)
    InstanceNormalization(x, scale, bias)  ->  d * (scale / Sqrt(ReduceMean(Pow(d, 2)) + epsilon)) + bias
)",
    .rewrite = instance_norm,
};

extern const Rule kGroupNorm = {
    .name = "group-norm",
    .ops = "GroupNormalization",
    .fidelity = Fidelity::Rounding,
    .any_form = true,
    .in_float32 = true,
    .summary = "Normalizes each group as an instance.",
    .details = R"(
    GroupNormalization(x, scale, bias)  ->  Reshape(InstanceNormalization(Reshape(x, [N, groups, -1]))) * scale + bias

Where dynamic sizes rule that Reshape out, it averages each channel first and then each group's channels. Scale and bias
are per group before opset 21, and per channel from then on.
)",
    .rewrite = group_norm,
};

extern const Rule kBatchNorm = {
    .name = "batch-norm",
    .ops = "BatchNormalization",
    .fidelity = Fidelity::Rounding,
    .any_form = true,
    .in_float32 = true,
    .summary = "Scales and shifts each channel.",
    .details = R"(
    f = scale / Sqrt(variance + epsilon)
    BatchNormalization(x, scale, bias, mean, variance)  ->  x * f + (bias - mean * f)

In training mode it uses the batch's own mean and variance, and updates the running ones.
)",
    .rewrite = batch_norm,
};

extern const Rule kMeanVarianceNorm = {
    .name = "mean-variance-norm",
    .ops = "MeanVarianceNormalization",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Spells out the formula.",
    .details = R"(
    d = x - ReduceMean(x)
    MeanVarianceNormalization(x)  ->  d / (Sqrt(ReduceMean(Pow(d, 2))) + 1e-9)
)",
    .rewrite = mean_variance_norm,
};

}  // namespace onnxfit
