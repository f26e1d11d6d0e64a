// TensorRT's NMS plugins return no indices, and each treats scores and their threshold in its own way. So they get the
// candidates sorted, one list for each image and class, with ranks for scores. A rank that comes back names its box.
#include "passes/bounded/suppression_plugin.h"

#include <bit>
#include <cmath>

#include "analysis/padding.h"
#include "passes/bounded/padder.h"

namespace onnxfit::bounded {
namespace {

/// EfficientNMS looks at no more on a Jetson Nano, a TX1 or a TX2.
constexpr std::int64_t kMostCandidates = 2000;
/// Below every rank, and above the 0.007 under which EfficientNMS drops nothing.
constexpr float kLeastRank = 0.01F;

/// The ranks that are kept of each list, as [lists, turns] with zeros after the last.
Val kept_ranks(Builder& b, Val corners, Val ranks, float overlap, std::int64_t turns) {
  const Attribute version("plugin_version", std::string("1"));
  // This one also drops a box whose overlap equals the threshold.
  const Attributes efficient = {version,
                                {"score_threshold", kLeastRank},
                                {"iou_threshold", std::nextafter(overlap, INFINITY)},
                                {"max_output_boxes", turns},
                                {"background_class", -1},
                                {"score_activation", 0},
                                {"box_coding", 0}};
  if (const Val kept = b.ops("EfficientNMS_TRT", {corners, ranks}, efficient, 4)[2]; b.accepts(kept)) return kept;
  const Attributes batched = {version,
                              {"scoreThreshold", kLeastRank},
                              {"iouThreshold", overlap},
                              {"topK", ranks.size(1)},
                              {"keepTopK", turns},
                              {"numClasses", 1},
                              {"shareLocation", 1},
                              {"backgroundLabelId", -1},
                              {"isNormalized", 1},
                              {"clipBoxes", 0}};
  const Op plugin = ranks.facts().dims() ? Op("BatchedNMS_TRT") : Op("BatchedNMSDynamic_TRT");
  const Val kept = b.ops(plugin, {b.unsqueeze(corners, {2}), ranks}, batched, 4)[2];
  return b.accepts(kept) ? kept : Val();
}

}  // namespace

Val suppress_by_plugin(Builder& b, Val scores, const Vals& sides, Val overlap, std::int64_t candidates,
                       std::int64_t turns) {
  const Val count = b.dim(scores, 2);
  const bool takes_all = count.range().max <= static_cast<double>(candidates);
  if (takes_all) candidates = std::max(std::llround(count.range().max), 1LL);
  if (candidates > kMostCandidates || turns > candidates || !overlap.is_constant()) return {};

  const Val enough =
      scores.dim(2).lower_bound() >= candidates ? scores : lengthen(b, scores, 2, candidates, -kInfinity);
  const Vals best = b.ops("TopK", {enough, b.ints({candidates})}, {{"axis", 2}}, 2);
  const Val order = b.promise(enough.value() == scores.value() ? best[1] : b.min(best[1], count - 1),
                              {0, std::max(count.range().max - 1, 0.0)});
  Vals columns;
  for (const Val side : sides) columns.push_back(b.unsqueeze(b.merge(side, 0, 3), {1}));
  const Val images = b.place(places(b, b.dim(scores, 0)) * count, 0, 3);
  const Val corners = b.merge(b.gather(b.concat(columns, 1), order + images, 0), 0, 2);

  // Ranks are fractions below 1. Up to 1,000 of them are exact in the ten bits that the plugins give a float16 score.
  const std::int64_t whole = candidates <= 1000 ? 1024 : 2048;
  const Val falling = ((whole - 1) - b.iota(candidates, DataType::Float)) / whole;
  const Val ranks = b.unsqueeze(b.merge(b.where(best[0] > -kInfinity, falling, 0), 0, 2), {2});
  const Val kept = kept_ranks(b, corners, ranks, static_cast<float>(overlap.number()), turns);
  if (!kept || !b.accepts(best[0])) return {};

  if (whole > 1024) b.unsafe_in_fp16("In float16, the NMS plugin cannot tell more than 1,000 candidates apart.");
  if (const Note note = max_candidates_assumption(candidates); !takes_all) b.assume(note.code, note.message);
  const Val rank = b.cast(b.min((whole - 1) - kept * whole, candidates - 1), DataType::Int64);
  const Val lists = b.unsqueeze(places(b, b.dim(kept, 0)) * candidates, {1});
  const Val boxes =
      b.gather(b.merge(order, 0, 3), b.promise(rank, {0, static_cast<double>(candidates - 1)}) + lists, 0);
  return b.reshape(b.where(kept > 0, boxes, -1), {b.dims(scores, 0, 2), turns});
}

}  // namespace onnxfit::bounded
