// Plugins for non-maximum suppression, in terms of the standard op.
#include <cmath>

#include "passes/layers/layout.h"
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

constexpr float kNoScore = -std::numeric_limits<float>::infinity();

struct Suppression {
  std::int64_t most;  ///< For each image.
  float overlap;      ///< A box that overlaps a better one by more is dropped.
  float score;        ///< A box must score more.
  bool across_classes = false;
};

/// Each is [images, most], by falling score. Rows that are not `found` name the first box and class.
struct Detections {
  Val found, scores, classes, boxes;
};

/// [images, boxes, 1 or classes, 4] as [images, 1 or classes, boxes, 4].
Val boxes_by_class(Builder& b, Val boxes) {
  return boxes.rank() == 3 ? b.unsqueeze(boxes, {1}) : b.transpose(boxes, {0, 2, 1, 3});
}

/// As [images, classes, boxes]. The background has no score.
Val scores_by_class(Builder& b, Val scores, std::int64_t background) {
  scores = b.transpose(scores, {0, 2, 1});
  return background < 0 ? scores
                        : b.where(b.equal(b.place(b.iota(b.dim(scores, 1)), 0, 2), background), kNoScore, scores);
}

/// Only the best of each class keep their score.
Val best_of_each_class(Builder& b, Val scores, std::int64_t most) {
  const Val count = b.dim(scores, 2);
  if (most < 1 || count.range().max <= static_cast<double>(most)) return scores;
  const Vals best = b.ops("TopK", {scores, b.list({b.min(count, most)})}, {{"axis", 2}}, 2);
  const Val none = b.expand(b.scalar(kNoScore, scores.type()), {b.dims(scores)});
  return b.op("ScatterElements", {none, best[1], best[0]}, {{"axis", 2}});
}

Val standard_nms(Builder& b, Val boxes, Val scores, Val most, float overlap, Val score) {
  const Val threshold = b.place(b.scalar(std::clamp(overlap, 0.0F, 1.0F), DataType::Float), 0, 1);
  return b.op("NonMaxSuppression", {boxes, scores, b.list({most}), threshold, score ? b.place(score, 0, 1) : Val()});
}

Detections suppress(Builder& b, Val corners, Val scores, const Suppression& how) {
  if (how.most < 1 || how.most > Builder::kEnd) decline("its number of detections is out of range");
  const Val images = b.dim(scores, 0);
  const Val classes = b.dim(scores, 1);
  const Val count = b.dim(scores, 2);
  // The standard op has one set of boxes for all classes of an image, and suppresses within each class.
  Val sets = scores;
  if (how.across_classes) {
    corners = b.merge(b.expand(corners, {classes, 1, 1}), 1, 3);
    sets = b.reshape(scores, {images, 1, classes * count});
  } else if (corners.dim(1) != 1) {
    corners = b.merge(b.expand(corners, {classes, 1, 1}), 0, 2);
    sets = b.reshape(scores, {images * classes, 1, count});
  } else {
    corners = b.squeeze(corners, {1});
  }
  const Val rows = standard_nms(b, corners, sets, b.scalar(how.most, DataType::Int64), how.overlap,
                                b.scalar(how.score, DataType::Float));

  // Places in all scores, end to end. Further ones stand for no detection, so that there are enough and never none.
  const Val real =
      (b.gather(rows, 0, 1) * b.dim(sets, 1) + b.gather(rows, 1, 1)) * b.dim(sets, 2) + b.gather(rows, 2, 1);
  const Val places = b.concat({real, b.expand(b.count(scores), {how.most})}, 0);
  const Val picked = b.gather(padded(b, b.merge(scores, 0, 3), 0, 0, 1, kNoScore), b.promise(places, {.min = 0}), 0);
  const Val own = b.equal(places / (classes * count), b.unsqueeze(b.iota(images), {1}));
  const Vals best = b.ops("TopK", {b.where(own, picked, kNoScore), b.ints({how.most})}, {{"axis", 1}}, 2);

  const Val found = best[0] > kNoScore;
  const Val pairs =
      b.where(found, b.gather(places, best[1], 0) - b.unsqueeze(b.iota(images), {1}) * (classes * count), 0);
  const Val labels = b.promise(pairs / count, {.min = 0});
  return {found, best[0], labels, b.promise(pairs - labels * count, {.min = 0})};
}

/// The corners of the detections, and zeros in the other rows.
Val corners_of(Builder& b, Val corners, const Detections& detections) {
  const Val images = b.unsqueeze(b.iota(b.dim(corners, 0)), {1}) * b.dim(corners, 1);
  const Val sets = corners.dim(1) == 1 ? images : images + b.min(detections.classes, b.dim(corners, 1) - 1);
  const Val places = b.promise(sets * b.dim(corners, 2) + detections.boxes, {.min = 0});
  return b.where(b.unsqueeze(detections.found, {2}), b.gather(b.merge(corners, 0, 3), places, 0), 0);
}

Val count_of(Builder& b, const Detections& detections, bool keep_axis) {
  return b.cast(b.reduce("ReduceSum", b.cast(detections.found, DataType::Float), {1}, keep_axis), DataType::Int32);
}

/// The box from one pair of coordinates to the other, as `corner` makes them of the two pairs in `boxes`.
Val with_corners(Builder& b, Val boxes, const std::function<Vals(Val first, Val second)>& corner) {
  return b.concat(corner(b.slice(boxes, -1, 0, 2), b.slice(boxes, -1, 2, 4)), -1);
}

Replacement efficient_nms(Builder& b, const Match& node) {
  const DataType type = node.input(0).type();
  Val corners = boxes_by_class(b, b.widen(node.input(0)));
  if (node.integer("box_coding") != 0) {
    corners =
        with_corners(b, corners, [](Val centre, Val size) { return Vals{centre - size * 0.5, centre + size * 0.5}; });
  }
  const bool logits = node.integer("score_activation") != 0;
  const double least = node.real("score_threshold");
  const double score = !logits ? least : least <= 0 ? kNoScore : std::log(least / std::max(1 - least, 0.0));
  // This plugin keeps a score that equals its threshold, and drops an overlap that does.
  const auto below = [](double threshold) { return std::nextafter(static_cast<float>(threshold), kNoScore); };
  const Detections kept =
      suppress(b, corners, scores_by_class(b, b.widen(node.input(1)), node.integer("background_class", -1)),
               {node.integer("max_output_boxes"), below(node.real("iou_threshold")), below(score),
                node.integer("class_agnostic", 0) != 0});
  return {count_of(b, kept, true), b.cast(corners_of(b, corners, kept), type),
          b.cast(b.where(kept.found, logits ? b.sigmoid(kept.scores) : kept.scores, 0), type),
          b.cast(kept.classes, DataType::Int32)};
}

Replacement batched_nms(Builder& b, const Match& node) {
  const DataType type = node.input(0).type();
  const Val corners = boxes_by_class(b, b.widen(node.input(0)));
  Val covered = corners;
  if (node.integer("isNormalized", 1) == 0) {
    if (node.integer("caffeSemantics", 1) == 0) decline("it measures boxes and their overlap in different ways");
    b.assume("pixel-boxes", "boxes that overlap only by the pixel that isNormalized=0 adds stay below iouThreshold");
    covered = with_corners(b, corners, [&](Val p, Val q) { return Vals{b.min(p, q), b.max(p, q) + 1}; });
  }
  const Val scores = scores_by_class(b, b.widen(node.input(1)), node.integer("backgroundLabelId"));
  const Detections kept = suppress(b, covered, best_of_each_class(b, scores, node.integer("topK")),
                                   {node.integer("keepTopK"), static_cast<float>(node.real("iouThreshold")),
                                    static_cast<float>(node.real("scoreThreshold"))});
  const Val boxes = corners_of(b, corners, kept);
  return {count_of(b, kept, node.is("BatchedNMSDynamic_TRT TRT::BatchedNMSDynamic_TRT")),
          b.cast(node.integer("clipBoxes", 1) != 0 ? b.clip(boxes, 0, 1) : boxes, type),
          b.cast(b.where(kept.found, kept.scores, 0), type), b.cast(b.where(kept.found, kept.classes, -1), type)};
}

/// A box whose corners are the wrong way round overlaps nothing.
Val upright(Builder& b, Val corners, double margin) {
  return with_corners(b, corners, [&](Val p, Val q) { return Vals{p, b.max(p, margin == 0 ? q : q + margin)}; });
}

Replacement mmdeploy_nms(Builder& b, const Match& node) {
  const Val corners = boxes_by_class(b, b.widen(node.input(0)));
  const Val scores = scores_by_class(b, b.widen(node.input(1)), node.integer("background_label_id"));
  const Detections kept = suppress(b, upright(b, corners, 0), best_of_each_class(b, scores, node.integer("topk")),
                                   {node.integer("keep_topk"), static_cast<float>(node.real("iou_threshold")),
                                    static_cast<float>(node.real("score_threshold"))});
  const Val boxes = corners_of(b, corners, kept);
  const Val rows = b.concat({node.integer("clip_boxes", 1) != 0 ? b.clip(boxes, 0, 1) : boxes,
                             b.unsqueeze(b.where(kept.found, kept.scores, 0), {2})},
                            2);
  const Val indices = b.min(kept.classes, b.dim(corners, 1) - 1) * b.dim(corners, 2) + kept.boxes;
  // The plugin gives int32, and the exporter declares int64.
  const auto numbers = [&](Val x, std::size_t output) {
    const DataType declared = node.wants(output) ? node.output(output).type : DataType::Undefined;
    return b.cast(b.where(kept.found, x, -1), is_plain(declared) ? declared : DataType::Int32);
  };
  return {b.cast(rows, node.input(0).type()), numbers(kept.classes, 1), numbers(indices, 2)};
}

Replacement mmcv_nms(Builder& b, const Match& node) {
  const Val corners = upright(b, b.widen(node.input(0)), static_cast<double>(node.integer("offset", 0)));
  const Val rows = standard_nms(b, b.unsqueeze(corners, {0}), b.unsqueeze(b.widen(node.input(1)), {0, 1}),
                                b.dim(corners, 0), static_cast<float>(node.real("iou_threshold")), {});
  return b.gather(rows, 2, 1);
}

}  // namespace

extern const Rule kEfficientNms = {
    .name = "efficient-nms",
    .ops = "EfficientNMS_TRT TRT::EfficientNMS_TRT trt::EfficientNMS_TRT trt.plugins::EfficientNMS_TRT",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 2,
    .attributes =
        "background_class box_coding class_agnostic iou_threshold max_output_boxes plugin_namespace plugin_version "
        "score_activation score_threshold",
    .summary = "Turns the EfficientNMS plugin into NonMaxSuppression, TopK and padding.",
    .details = R"(
    EfficientNMS_TRT(boxes, scores)  ->  the best max_output_boxes of each image's NonMaxSuppression, then zeros

Boxes may be shared or given for each class, and `class_agnostic` holds. Every candidate above the threshold counts,
where the plugin takes only the best few thousand, as many as its GPU allows. It declines anchors.
)",
    .rewrite = efficient_nms,
};

extern const Rule kBatchedNms = {
    .name = "batched-nms",
    .ops = "BatchedNMS_TRT BatchedNMSDynamic_TRT TRT::BatchedNMS_TRT TRT::BatchedNMSDynamic_TRT",
    .fidelity = Fidelity::Conditional,
    .stage = Stage::Idiom,
    .inputs = 2,
    .attributes =
        "backgroundLabelId caffeSemantics clipBoxes iouThreshold isNormalized keepTopK numClasses plugin_namespace "
        "plugin_version scoreBits scoreThreshold shareLocation topK",
    .summary = "Turns the BatchedNMS plugins into NonMaxSuppression, TopK and padding.",
    .details = R"(
    BatchedNMS_TRT(boxes, scores)  ->  the best keepTopK of NonMaxSuppression(boxes, the best topK of each class)

Unused rows have the class -1. With `isNormalized=0` the plugin gives boxes that are apart an overlap of one pixel, and
the rule assumes that this suppresses none.
)",
    .rewrite = batched_nms,
};

extern const Rule kMmdeployNms = {
    .name = "mmdeploy-nms",
    .ops = "mmdeploy::TRTBatchedNMS",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 2,
    .attributes =
        "background_label_id clip_boxes iou_threshold is_normalized keep_topk num_classes return_index score_threshold "
        "topk",
    .summary = "Turns MMDeploy's batched NMS into NonMaxSuppression, TopK and padding.",
    .details = R"(
    TRTBatchedNMS(boxes, scores)  ->  the best keep_topk of NonMaxSuppression(boxes, the best topk of each class)

Unused rows have the label and the index -1.
)",
    .rewrite = mmdeploy_nms,
};

extern const Rule kMmcvNms = {
    .name = "mmcv-nms",
    .ops = "mmcv::NonMaxSuppression",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 2,
    .attributes = "iou_threshold offset",
    .summary = "Turns MMCV's NonMaxSuppression into the standard one.",
    .details = R"(
    mmcv::NonMaxSuppression(boxes[N, 4], scores[N])  ->  NonMaxSuppression(boxes[1, N, 4], scores[1, 1, N], N)[:, 2]
)",
    .rewrite = mmcv_nms,
};

}  // namespace onnxfit
