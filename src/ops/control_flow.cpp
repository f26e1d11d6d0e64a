// Ops that run subgraphs.
#include <algorithm>
#include <utility>

#include "ops/infer.h"
#include "ops/registry.h"
#include "ops/support/merge.h"

namespace onnxfit::inference {
namespace {

// Each level of nesting multiplies the passes over the innermost body.
constexpr int kMostPasses = 3;
constexpr int kDeepestRefinedLoop = 3;

Graph& subgraph(const Operands& in, std::string_view name) {
  const auto* graph = in.node.get<GraphPtr>(name);
  require(graph && *graph, "it has no ", name);
  return **graph;
}

/// Infers all of `body` from these facts of its inputs, and returns those of its outputs.
Results run(Graph& body, const Results& arguments) {
  const std::vector<Value*> inputs = fed_inputs(body);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Facts& facts = inputs[i]->facts = i < arguments.size() ? arguments[i] : Facts{};
    if (facts.type == DataType::Undefined && inputs[i]->declared) {
      facts.container = inputs[i]->declared->container;
      facts.type = inputs[i]->declared->type;
    }
    facts.range = facts.range.intersect(range_of_type(facts.type));
  }
  for (Node& node : body.nodes()) infer(node);
  require(inputs.size() == arguments.size(), "its body takes ", inputs.size(), " inputs for ", arguments.size());
  Results results;
  for (const Value* output : body.outputs()) results.push_back(output ? output->facts : Facts{});
  return results;
}

std::optional<bool> decided(const Facts& condition) {
  const TensorPtr& value = condition.constant;
  return value && value->size() == 1 && is_plain(value->type()) ? std::optional(value->real(0) != 0) : std::nullopt;
}

void describe_if(const Operands& in, Results& out) {
  std::ranges::fill(out, Facts{});
  const Results taken = run(subgraph(in, "then_branch"), {});
  const Results otherwise = run(subgraph(in, "else_branch"), {});
  require(taken.size() == out.size() && otherwise.size() == out.size(), "its branches do not suit its outputs");
  if (const std::optional<bool> choice = decided(in[0])) {
    out = *choice ? taken : otherwise;
    return;
  }
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i] = merge(taken[i], otherwise[i]);
    if (!in[0].from_data || out[i].constant) continue;
    out[i].from_data = true;
    if (!out[i].shape || out[i].shape != taken[i].shape) out[i].sized_by_data = true;
  }
}

/// A guess at what holds of a loop-carried value in every iteration. It is weakened until the body preserves it.
class Carried {
 public:
  explicit Carried(const Facts& initial) : guess_(sequence_like(initial)) {
    guess_.container = initial.container;
    guess_.from_data = true;
    guess_.range = initial.range.min >= 0 ? Range{.min = 0} : Range{};
    awaits_shape_ = initial.items && initial.items->empty();
    varies_.resize(initial.rank().value_or(0));
  }

  const Facts& guess() const { return guess_; }

  /// An empty sequence says nothing of its tensors, so the first pass is run on it to learn what they are like.
  bool awaits_shape() const { return awaits_shape_; }

  /// Makes room for what an iteration gives. Returns whether the guess held as it was.
  bool admit(const Facts& next) {
    if (std::exchange(awaits_shape_, false)) {
      guess_.shape = any_item(next).shape;
      varies_.resize(guess_.rank().value_or(0));
      return false;
    }
    bool held = admit_shape(next);
    if (!next.range.within(guess_.range)) {
      guess_.range = {};
      held = false;
    }
    return held;
  }

  void give_up() {
    guess_ = {.container = guess_.container, .type = guess_.type, .sized_by_data = true};
    awaits_shape_ = false;
  }

 private:
  bool admit_shape(const Facts& next) {
    if (!guess_.shape) return true;
    if (next.rank() != guess_.rank()) {
      give_up();
      return false;
    }
    bool held = true;
    for (std::size_t axis = 0; axis < varies_.size(); ++axis) {
      if (varies_[axis] || (*guess_.shape)[axis] == (*next.shape)[axis]) continue;
      guess_.shape.set(axis, Dim::unknown());
      varies_[axis] = guess_.sized_by_data = true;
      held = false;
    }
    return held;
  }

  Facts guess_;
  std::vector<bool> varies_;
  bool awaits_shape_;
};

int nesting(const Node& node) {
  int loops = 0;
  for (const Node* outer = node.graph().owner; outer; outer = outer->graph().owner) loops += outer->is("If") ? 0 : 1;
  return loops;
}

/// Infers a body so that its facts hold in every iteration, and returns those of its outputs. `count` arguments from
/// `first_in` on are the initial values of what the body gives back from `first_out` on.
Results run_repeatedly(const Operands& in, Results arguments, std::size_t first_in, std::size_t first_out,
                       std::size_t count) {
  Graph& body = subgraph(in, "body");
  std::vector<Carried> carried(arguments.begin() + first_in, arguments.begin() + first_in + count);
  for (int passes_left = nesting(in.node) > kDeepestRefinedLoop ? 0 : kMostPasses;; --passes_left) {
    for (std::size_t i = 0; i < count; ++i) {
      if (passes_left == 0) carried[i].give_up();
      if (!carried[i].awaits_shape()) arguments[first_in + i] = carried[i].guess();
    }
    Results results = run(body, arguments);
    require(results.size() >= first_out + count, "its body gives too few outputs");
    bool held = true;
    for (std::size_t i = 0; i < count; ++i) held = carried[i].admit(results[first_out + i]) && held;
    if (held) return results;
  }
}

/// Each iteration's `slice`, stacked along a new axis.
Facts stacked(const Facts& slice, std::int64_t axis, const Dim& count) {
  Facts all{.type = slice.type, .shape = slice.shape, .range = slice.range, .sized_by_data = slice.sized_by_data};
  all.shape.edit([&](Shape& shape) { shape.insert(shape.begin() + resolve_axis(axis, shape.size() + 1), count); });
  return all;
}

Facts final_value(const Facts& initial, const Facts& next, const Dim& trips) {
  Facts last = at_most(1, trips) ? next : merge(next, initial);
  last.from_data = !last.constant;
  return last;
}

/// The counter or the condition that Loop hands to its body: a scalar, unless the body asks for a list of one.
Facts control_argument(const Graph& body, std::size_t index, DataType type) {
  const Declaration* declared = index < body.inputs.size() ? body.inputs[index]->declared.get() : nullptr;
  const bool listed = declared && declared->shape && declared->shape->size() == 1;
  return {.type = type, .shape = Shape(listed ? 1 : 0, 1), .range = {0, kLargestSize}};
}

bool never_breaks(const Operands& in, const Graph& body) {
  const Value* condition = body.outputs()[0];
  while (condition && condition->producer() && condition->producer()->is("Identity")) {
    condition = condition->producer()->input(0);
  }
  const bool stays = condition && (condition == body.inputs[1] || decided(condition->facts) == true);
  return stays && (!in.has(1) || decided(in[1]) == true);
}

void describe_loop(const Operands& in, Results& out) {
  std::ranges::fill(out, Facts{});
  const Graph& body = subgraph(in, "body");
  Results arguments = {control_argument(body, 0, DataType::Int64), control_argument(body, 1, DataType::Bool)};
  if (in.has(0)) arguments[0].range.max = std::max(in.range(0).max - 1, 0.0);
  for (std::size_t i = 2; i < in.count(); ++i) arguments.push_back(in[i]);
  const std::size_t count = arguments.size() - 2;
  const Results results = run_repeatedly(in, arguments, 2, 1, count);
  require(results.size() > out.size(), "its body gives too few outputs");

  const bool counted = in.has(0) && never_breaks(in, body);
  const Dim trips = counted ? larger(in.element(0).value_or(Dim::unknown()), 0) : Dim::unknown();
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i] = i < count ? final_value(in[i + 2], results[i + 1], trips) : stacked(results[i + 1], 0, trips);
    if (i >= count && (!counted || in[0].from_data)) out[i].sized_by_data = true;
  }
}

/// Scan of opset 8 has a batch axis and sequence lengths besides. Only its types are followed.
void describe_batched_scan(const Operands& in, Results& out) {
  Results arguments;
  for (std::size_t i = 1; i < in.count(); ++i) arguments.push_back({.type = in[i].type});
  const Results results = run(subgraph(in, "body"), arguments);
  for (std::size_t i = 0; i < std::min(out.size(), results.size()); ++i) out[i].type = results[i].type;
}

void describe_scan(const Operands& in, Results& out) {
  std::ranges::fill(out, Facts{});
  if (in.node.opset < 9) return describe_batched_scan(in, out);
  const std::int64_t scanned = in.integer("num_scan_inputs", 0);
  require(scanned > 0 && scanned <= std::ssize(in.node.inputs()), "it scans ", scanned, " inputs");
  const std::size_t count = in.count() - scanned;
  const auto axis_of = [&](std::string_view attribute, std::size_t index) {
    const Ints axes = in.integers(attribute, {});
    return index - count < axes.size() ? axes[index - count] : 0;
  };
  Results arguments;
  std::optional<Dim> trips;
  for (std::size_t i = 0; i < in.count(); ++i) {
    arguments.push_back(i < count ? in[i] : Facts{.type = in[i].type, .shape = in[i].shape, .range = in[i].range});
    if (i < count) continue;
    arguments.back().shape.edit([&](Shape& shape) {
      const auto axis = shape.begin() + resolve_axis(axis_of("scan_input_axes", i), shape.size());
      trips = trips ? agreed(*trips, *axis) : *axis;
      shape.erase(axis);
    });
  }
  if (!trips) trips = Dim::unknown();
  const Results results = run_repeatedly(in, arguments, 0, 0, count);
  require(results.size() >= out.size(), "its body gives too few outputs");
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i] = i < count ? final_value(in[i], results[i], *trips)
                       : stacked(results[i], axis_of("scan_output_axes", i), *trips);
  }
}

void describe_sequence_map(const Operands& in, Results& out) {
  std::ranges::fill(out, Facts{.container = Container::Sequence});
  Results arguments(in.count());
  for (std::size_t i = 0; i < in.count(); ++i) {
    arguments[i] = in[i].container == Container::Tensor ? in[i] : any_item(in[i]);
  }
  const Results results = run(subgraph(in, "body"), arguments);
  for (std::size_t i = 0; i < std::min(out.size(), results.size()); ++i) {
    out[i] = sequence_like(results[i]);
    out[i].from_data = true;
  }
}

}  // namespace

void define_control_flow(Registry& ops) {
  ops.define("If", {.describe = describe_if});
  ops.define("Loop", {.describe = describe_loop});
  ops.define("Scan", {.describe = describe_scan});
  ops.define("SequenceMap", {.describe = describe_sequence_map});
}

}  // namespace onnxfit::inference
