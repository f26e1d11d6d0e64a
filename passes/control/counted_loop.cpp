// TensorFlow writes `for i in range(n)` as a Loop that carries `i`, and goes on while `i < n`.
#include <cmath>
#include <ranges>

#include "opset/schema.h"
#include "rewrite/builder.h"
#include "rewrite/pass.h"
#include "rewrite/patch.h"
#include "target/legality.h"
#include "target/target.h"

namespace onnxfit {

extern const Rule kCountedLoop;

namespace {

/// The value behind any copies, and behind Casts of integers that keep their order.
Value* uncopied(Value* value) {
  for (const Node* node = value->producer(); node && node->input(0); node = value->producer()) {
    const DataType from = node->input(0)->facts.type;
    const DataType to = value->facts.type;
    const bool widens = node->is("Cast") && is_integer(from) && (holds_every(to, from) || to == DataType::Float);
    if (!node->is("Identity") && !widens) break;
    value = node->input(0);
  }
  return value;
}

class LoopCounter {
 public:
  LoopCounter(Builder& b, const Node& loop, const Graph& body) : b_(b), loop_(loop), body_(body) {}

  /// How many turns run, if `entry` decides on the first, and `condition` in the body on each further one.
  Val turns(Value* entry, Value* condition) const {
    const Node* first = uncopied(entry)->producer();
    const Node* test = uncopied(condition)->producer();
    if (!test || !test->is("And Less") || !test->input(0) || !test->input(1)) does_not_apply();
    const bool alike = first && first->op == test->op && first->input(0) && first->input(1);
    if (test->is("And")) {
      return b_.min(turns(alike ? first->input(0) : entry, test->input(0)),
                    turns(alike ? first->input(1) : entry, test->input(1)));
    }
    Value* start = first_count(uncopied(test->input(0)));
    Value* end = before_loop(uncopied(test->input(1)));
    const Val count = whole_number(end) - whole_number(start);
    if (!alike || !is_same(first->input(0), start) || !is_same(first->input(1), end)) {
      return b_.where(b_.reshape(b_.val(entry), {}), b_.max(count, 1), 0);
    }
    return count.range().min >= 0 ? count : b_.max(count, 0);
  }

 private:
  /// Where the Loop has the initial value of what the body takes as `value`.
  std::optional<std::size_t> slot_of(const Value* value) const {
    const std::size_t slot = std::ranges::find(body_.inputs, value) - body_.inputs.begin();
    return slot >= 2 && slot < body_.inputs.size() ? std::optional(slot) : std::nullopt;
  }

  Value* carried_on(std::size_t slot) const { return uncopied(body_.outputs()[slot - 1]); }

  bool is_same(Value* a, Value* b) const {
    return uncopied(a) == uncopied(b) || (b->facts.constant && b_.val(a).is(b_.val(b).number()));
  }

  Val whole_number(Value* value) const {
    const Val x = b_.val(value);
    if (!is_integer(x.type()) && x.number() != std::floor(x.number())) does_not_apply();
    return b_.cast(b_.reshape(x.is_constant() ? b_.constant(x.facts().constant) : x, {}), DataType::Int64);
  }

  /// A number that is the same in every turn.
  Value* before_loop(Value* value) const {
    if (value->facts.constant || &value->graph() != &body_) return value;
    const std::optional<std::size_t> slot = slot_of(value);
    if (!slot || carried_on(*slot) != value) does_not_apply();
    return loop_.input(*slot);
  }

  /// The initial value of a counter, if `next` is that counter plus 1.
  Value* first_count(Value* next) const {
    const Node* step = next->producer();
    for (std::size_t side = 0; step && step->is("Add") && side < 2; ++side) {
      if (!b_.val(step->input(1 - side)).is(1) || !step->input(side) || !is_integer(next->facts.type)) continue;
      const Value* counter = uncopied(step->input(side));
      if (counter == body_.inputs[0]) return b_.scalar(0, DataType::Int64).value();
      const std::optional<std::size_t> slot = slot_of(counter);
      if (slot && carried_on(*slot) == next) return loop_.input(*slot);
    }
    does_not_apply();
  }

  Builder& b_;
  const Node& loop_;
  const Graph& body_;
};

bool count_turns(PassContext& context, Node& loop) {
  const std::vector<Graph*> bodies = loop.subgraphs();
  if (bodies.size() != 1 || !loop.input(1) || form_violation(loop)) return false;
  Graph& body = *bodies[0];
  const std::vector<Value*> ends = body.outputs();
  if (body.inputs.size() != loop.inputs().size() || ends.size() + 1 < body.inputs.size() ||
      std::ranges::count(ends, nullptr) > 0 ||
      std::count(loop.inputs().begin() + 1, loop.inputs().end(), nullptr) > 0) {
    return false;
  }

  Patch patch;
  Builder b(patch, context.setting, kCountedLoop, loop, 0);
  try {
    Val turns = LoopCounter(b, loop, body).turns(loop.input(1), ends[0]);
    if (loop.input(0)) turns = b.min(turns, b.reshape(b.val(loop.input(0)), {}));
    const Val going = b.place(b.scalar(1, DataType::Bool), 0, loop.input(1)->facts.rank().value_or(0));
    patch.set_results({turns.value(), going.value()});
  } catch (const Declined&) {
    return false;
  }
  erase_unused(patch);
  const std::vector<Value*> before = {loop.input(0), loop.input(1), ends[0]};
  loop.graph().splice(loop, patch.graph);
  for (const std::size_t i : {0, 1}) loop.set_input(i, patch.results()[i]);
  patch.set_results({});

  Patch inner;
  Builder inside(inner, context.setting, kCountedLoop, loop, 0);
  Value* going = inside.unfolded("Identity", {inside.val(body.inputs[1])}).value();
  body.splice(body.sink(), inner.graph);
  body.sink().set_input(0, going);
  going->declared =
      std::make_shared<const Declaration>(Declaration{.type = DataType::Bool, .shape = going->facts.shape});
  std::ranges::copy(erase_orphans(before, body, Reach::Model), std::back_inserter(context.rewritten));
  return true;
}

bool counted_loop(PassContext& context) {
  std::vector<Node*> loops;
  for_each_node(*context.model.graph, [&](Node& node) {
    if (node.is("Loop") && context.setting.target.has_op(node.op) && is_refused(node, context.setting.target)) {
      loops.push_back(&node);
    }
  });
  for (Node* loop : std::views::reverse(loops)) {
    if (count_turns(context, *loop)) context.rewritten.push_back(loop->origin);
  }
  return !context.rewritten.empty();
}

}  // namespace

extern const Rule kCountedLoop = {
    .name = "counted-loop",
    .ops = "Loop",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Model,
    .summary = "Gives a trip count to a Loop whose condition only counts, as those of Keras' recurrent layers do.",
    .details = R"(
    Loop("", i < n, i, ...) { i + 1 < n, i + 1, ... }  ->  Loop(n - i, true, i, ...) { true, i + 1, ... }

`n` may be dynamic. Where the model compares the two as floats, the count is the same up to 2^24 turns.
)",
    .edit = counted_loop,
};

}  // namespace onnxfit
