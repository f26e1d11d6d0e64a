// Greedy non-maximum suppression in standard ops. Each turn keeps the best box that is left, and strikes out those
// that overlap it. That looks at every candidate, where a matrix of all overlaps could hold only the best thousand.
#include <algorithm>
#include <functional>

#include "analysis/padding.h"
#include "opset/schema.h"
#include "passes/bounded/carry.h"
#include "passes/bounded/suppression_plugin.h"
#include "passes/indexing/positions.h"
#include "rewrite/carriers.h"

namespace onnxfit::bounded {
namespace {

/// The most boxes that are kept for an image and class, if neither the model nor --max-rows says fewer.
constexpr std::int64_t kUsualMostBoxes = 1000;
constexpr std::int64_t kMostUnrolledTurns = 512;

double rows_read(const Value& value);

/// How many leading rows one reader looks at.
double rows_read(const Use& use) {
  const Node& node = *use.node;
  if (node.is_sink()) {
    const Node* owner = node.graph().owner;
    return owner && owner->is("If") && owner->output(use.index) ? rows_read(*owner->output(use.index)) : kInfinity;
  }
  const std::optional<int> rank = node.input(0) ? node.input(0)->facts.rank() : std::nullopt;
  if (use.index != 0 || !rank || node.opaque || !node.output()) return kInfinity;
  const auto is_first = [&](std::int64_t axis) { return axis == 0 || axis == -*rank; };
  const std::optional<Ints> axes = parameter_ints(node, node.is("Gather") ? "axis" : "axes");
  const bool on_others = node.is("Gather Slice Squeeze") && axes && std::ranges::none_of(*axes, is_first);
  const bool flattens = node.is("Reshape") && parameter_ints(node, "shape") == Ints{-1};
  if (on_others || flattens || node.is("Cast Identity")) return rows_read(*node.output());

  const std::optional<Ints> starts = parameter_ints(node, "starts");
  const std::optional<Ints> ends = parameter_ints(node, "ends");
  const bool is_prefix = node.is("Slice") && starts && ends && starts->size() == 1 && ends->size() == 1 &&
                         (axes || !node.input(3)) && (!node.input(4) || parameter_ints(node, "steps") == Ints{1}) &&
                         starts->front() >= 0 && ends->front() >= 0;
  return is_prefix ? static_cast<double>(ends->front()) : kInfinity;
}

/// Exporters ask for all boxes, and then keep `[:300]`.
double rows_read(const Value& value) {
  double most = 0;
  for (const Use& use : value.uses()) most = std::max(most, rows_read(use));
  return most;
}

std::int64_t turns_for(Builder& b, const Padder& pad, const Match& node, Val candidates, Val per_class) {
  const double needed = std::min({candidates.range().max, per_class.range().max, rows_read(*node.original().output())});
  const bool is_known = needed < static_cast<double>(Builder::kEnd);
  const std::int64_t most = pad.max_rows().value_or(pad.setting().exact && is_known ? Builder::kEnd : kUsualMostBoxes);
  if (needed <= static_cast<double>(most)) return std::max<std::int64_t>(static_cast<std::int64_t>(needed), 1);
  const Note note = max_boxes_assumption(most);
  b.assume(note.code, note.message);
  return most;
}

/// The two low sides, the two high sides and the area of boxes [B, N, 4], each as [B, 1, N].
Vals measures_of(Builder& b, Val boxes, bool centred) {
  const auto part = [&](int index) { return b.unsqueeze(b.gather(boxes, index, 2), {1}); };
  Vals sides(4);
  for (int i = 0; i < 2; ++i) {
    const Val one = part(i);
    const Val other = centred ? part(i + 2) / 2 : part(i + 2);
    sides[i] = centred ? one - other : b.min(one, other);
    sides[i + 2] = centred ? one + other : b.max(one, other);
  }
  sides.push_back((sides[2] - sides[0]) * (sides[3] - sides[1]));
  return sides;
}

/// From the state before a turn: whether another is needed, and the state after it.
using Turn = std::function<Vals(Builder&, const Vals&)>;

GraphPtr loop_body(const Padder& pad, const Vals& state, const Turn& turn) {
  auto body = std::make_shared<Graph>();
  body->name = "turn";
  body->detach_like(state[0].value()->graph());
  body->add_input("").facts = {.type = DataType::Int64, .shape = Shape{}};
  body->add_input("").facts = {.type = DataType::Bool, .shape = Shape{}};
  for (const Val initial : state) body->add_input("").facts = {.type = initial.type(), .shape = initial.shape()};

  Patch patch;
  Builder b = pad.builder_for(patch);
  Vals before;
  for (Value* input : std::span(body->inputs).subspan(2)) before.push_back(b.val(input));
  std::vector<Value*> results;
  for (const Val result : turn(b, before)) results.push_back(result.value());
  patch.set_results(results);
  erase_unused(patch);
  patch.set_results({});
  body->splice(body->sink(), patch.graph);
  body->sink().set_inputs(results);
  return body;
}

/// The last state. More turns than are needed must change nothing, since not every target can stop early.
Vals repeat(Builder& b, const Padder& pad, std::int64_t turns, Val needed, Vals state, const Turn& turn) {
  const auto tell = [&](std::string_view how) {
    b.warn("nms-in-turns", cat("NonMaxSuppression runs in standard ops, with a pass over all candidates ", how, "."));
  };
  Vals inputs = {b.scalar(turns, DataType::Int64), needed};
  inputs.insert(inputs.end(), state.begin(), state.end());
  const GraphPtr body = loop_body(pad, state, turn);
  Vals last = b.ops("Loop", inputs, {{"body", body}}, state.size());
  body->owner = last[0].value()->producer();
  if (b.accepts(last[0])) {
    tell(cat("for each box that it keeps, up to ", turns));
    return last;
  }
  tell(cat("for each of the ", turns, " boxes that it could keep"));
  body->owner->set_input(1, nullptr);
  if (b.accepts(last[0])) return last;
  if (turns > kMostUnrolledTurns)
    decline(cat("without a Loop it can keep at most ", kMostUnrolledTurns, " boxes; `--max-rows` sets how many"));
  for (std::int64_t left = pad.turns_to_write(turns); left > 0; --left) {
    state = turn(b, state);
    state.erase(state.begin());
  }
  return state;
}

/// The boxes that are kept, as [B, C, turns] with -1 after the last. Only a score above -inf is a candidate.
Val greedy(Builder& outer, const Padder& pad, Val scores, const Vals& measures, Val threshold, std::int64_t turns) {
  needs_float32(outer, "NonMaxSuppression computes the areas of boxes, which float16 cannot hold.");
  const Val all = places(outer, outer.dim(scores, 2));
  const Val images = outer.place(places(outer, outer.dim(scores, 0)) * outer.dim(scores, 2), 0, 3);
  const Val slots = outer.iota(turns);
  Vals lists;
  for (const Val measure : measures) lists.push_back(outer.merge(measure, 0, 3));
  const auto any = [](Builder& b, Val x) { return b.reduce("ReduceMax", x, {0, 1, 2}, false) > -kInfinity; };

  const Turn turn = [&](Builder& b, const Vals& state) -> Vals {
    const auto here = [&](Val x) { return b.val(x.value()); };
    const Val left = state[0];
    const Val best = b.op("ArgMax", {left}, {{"axis", 2}});
    const Val score = b.reduce("ReduceMax", left, {2});
    const Val place = images.is(0) ? best : best + here(images);
    const auto own = [&](int i) { return b.gather(here(lists[i]), place, 0); };
    const auto common = [&](int i) {
      return b.relu(b.min(here(measures[i + 2]), own(i + 2)) - b.max(here(measures[i]), own(i)));
    };
    const Val shared = common(0) * common(1);
    const Val struck = (shared / (here(measures[4]) + own(4) - shared) > here(threshold)) | b.equal(here(all), best);
    const Val kept = b.where(b.equal(here(slots), state[2]), b.where(score > -kInfinity, best, -1), state[1]);
    return {any(b, score), b.where(struck, -kInfinity, left), kept, state[2] + 1};
  };
  const Val none = outer.expand(outer.scalar(-1, DataType::Int64), {outer.dims(scores, 0, 2), turns});
  return repeat(outer, pad, turns, any(outer, scores), {scores, none, outer.ints({0})}, turn)[1];
}

}  // namespace

Tensors suppression(Builder& b, Padder& pad, const Match& node, Tensors in) {
  if (in[0].data.rank() != 3 || in[1].data.rank() != 3) decline("its boxes or its scores do not have three axes");
  if (in[0].at(0) || in[0].at(2) || in[1].at(0) || in[1].at(1) ||
      std::ranges::any_of(in.begin() + 2, in.end(), &Padded::is_bounded)) {
    decline("more than its number of boxes depends on the data");
  }
  const Rows* among = pad.align({{in.data(), 1}, {&in[1], 2}}, Fit::Equal);
  const auto option = [&](int i, DataType type) { return in[i].data ? b.reshape(in[i].data, {}) : b.scalar(0, type); };
  const Val per_class = option(2, DataType::Int64);
  const std::int64_t turns = turns_for(b, pad, node, b.dim(in[1].data, 2), per_class);

  Val boxes = in[0].data;
  Val scores = in[1].data;
  const double lowest = finite_range(DataType::Float).min;
  scores = in[4].data ? b.where(scores > option(4, DataType::Float), scores, -kInfinity)
                      : b.where(scores > lowest, scores, lowest);
  scores = fill(b, {scores, in[1].rows}, -kInfinity);
  if (scores.dim(2).lower_bound() < 1) {
    boxes = lengthen(b, boxes, 1, 1);
    scores = lengthen(b, scores, 2, 1, -kInfinity);
  }
  // A Loop's state must be seen to keep its shape.
  for (const auto& [own, other] : {std::pair(0, 0), std::pair(1, 2)}) {
    if (boxes.dim(own) != scores.dim(other)) boxes = b.gather(boxes, places(b, b.dim(scores, other)), own);
  }
  const Vals measures = measures_of(b, boxes, node.integer("center_point_box") != 0);
  const Val overlap = option(3, DataType::Float);
  // A plugin looks at a limited number of candidates, so it needs the user's word on how many there are.
  const bool may_limit = pad.max_rows() && pad.adds_plugins() && !pad.setting().exact;
  Val kept = may_limit ? suppress_by_plugin(b, scores, {measures.begin(), measures.begin() + 4}, overlap,
                                            *pad.max_rows(), turns)
                       : Val();
  if (!kept) kept = greedy(b, pad, scores, measures, overlap, turns);
  if (per_class.range().min < static_cast<double>(turns)) kept = b.where(b.iota(turns) < per_class, kept, -1);

  const auto column = [&](Val x) { return b.unsqueeze(b.merge(b.expand(x, {b.dims(kept)}), 0, 3), {1}); };
  const auto counting = [&](int axis) { return column(b.place(places(b, b.dim(kept, axis)), axis, 3)); };
  const Val box = b.promise(at_least(b, kept, 0), {0, std::max(b.dim(scores, 2).range().max - 1, 0.0)});
  const bool is_one_list = scores.dim(0) == 1 && scores.dim(1) == 1;
  Padded result(b.concat({counting(0), counting(1), column(box)}, 1),
                {pad.masked(b.merge(kept, 0, 3) > -1, is_one_list)});
  if (among && !among->packed) {
    result.among = among;
    result.in_last_column = true;
  }
  return {result};
}

}  // namespace onnxfit::bounded
