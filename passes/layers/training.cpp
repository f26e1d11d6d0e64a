// What training leaves in a model: losses and Dropout.
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

/// Which labels are `ignore_index`. Empty if none can be.
Val ignored_labels(Builder& b, const Match& node, Val labels) {
  if (!node.has("ignore_index")) return {};
  const std::int64_t index = node.integer("ignore_index");
  const Range only{static_cast<double>(index), static_cast<double>(index)};
  return only.within(labels.range().intersect(integer_range(labels.type()))) ? b.equal(labels, index) : Val();
}

Val loss_of(Builder& b, const Match& node, Val log_probabilities) {
  const Val labels = node.input(1);
  const Val ignored = ignored_labels(b, node, labels);
  const auto counted = [&](Val x) { return ignored ? b.where(ignored, 0, x) : x; };
  const Val classes = b.promise(b.unsqueeze(counted(labels), {1}), {.min = 0});
  const Val picked = b.op("GatherElements", {log_probabilities, classes}, {{"axis", 1}});
  const Val weights = node.input(2) ? b.squeeze(b.gather(node.input(2), classes, 0), {1}) : Val();
  const Val losses = counted(weights ? -b.squeeze(picked, {1}) * weights : -b.squeeze(picked, {1}));

  const std::string reduction = node.text("reduction");
  const auto over_all = [&](Op op, Val x) { return b.reduce(op, x, axes_from(0, x.rank()), false); };
  if (reduction == "none") return losses;
  if (reduction == "sum") return over_all("ReduceSum", losses);
  if (reduction != "mean") decline("its reduction is unknown");
  if (!weights && !ignored) return over_all("ReduceMean", losses);
  return over_all("ReduceSum", losses) /
         over_all("ReduceSum", weights ? counted(weights) : b.cast(~ignored, losses.type()));
}

Replacement loss(Builder& b, const Match& node) {
  if (node.op() == "NegativeLogLikelihoodLoss") return loss_of(b, node, node.input(0));
  const Val log_probabilities = b.op("LogSoftmax", {node.input(0)}, {{"axis", 1}});
  return {loss_of(b, node, log_probabilities), log_probabilities};
}

Replacement dropout(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const bool may_train = node.input(2) && !node.input(2).is(0);
  if (may_train && !node.input(1).is(0)) decline("it may be training, and then drops elements at random");
  return {x, node.wants(1) ? b.expand(b.scalar(1, DataType::Bool), {b.dims(x)}) : Val()};
}

}  // namespace

extern const Rule kLoss = {
    .name = "loss",
    .ops = "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Picks the log-probability of each label, weighs it, and reduces.",
    .details = R"(
    NegativeLogLikelihoodLoss(x, labels, w)  ->  reduction(-GatherElements(x, labels) * Gather(w, labels))
    SoftmaxCrossEntropyLoss(x, labels, w)    ->  the same, of LogSoftmax(x)

A label that is `ignore_index` adds nothing to the loss or to the sum of weights, even where `x` is infinite.
)",
    .rewrite = loss,
};

extern const Rule kDropout = {
    .name = "dropout",
    .ops = "Dropout",
    .simplifies = true,
    .summary = "Removes a Dropout that is not training, or whose ratio is 0.",
    .details = R"(
    Dropout(x)  ->  x, and a mask that is true everywhere
)",
    .rewrite = dropout,
};

}  // namespace onnxfit
