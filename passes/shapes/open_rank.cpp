// Squeezes whose result has a rank that depends on whether a dynamic size is 1.

#include "analysis/analyse.h"
#include "rewrite/builder.h"
#include "rewrite/pass.h"
#include "rewrite/patch.h"
#include "support/wording.h"
#include "target/legality.h"

namespace onnxfit {
namespace {

/// The size that the condition of an If compares with 1, if that decides the rank of its result.
std::optional<Dim> tested_size(const Node& node) {
  const Node* test = node.is("If") && node.input(0) && node.output() ? node.input(0)->producer() : nullptr;
  if (!test || !test->is("Equal") || !test->input(0) || !test->input(1) || node.output()->facts.shape) return {};
  const InternedShape& size = test->input(0)->facts.elements;
  const TensorPtr& one = test->input(1)->facts.constant;
  const auto has_rank = [](const Graph* branch) {
    return branch->outputs().size() == 1 && branch->outputs()[0] && branch->outputs()[0]->facts.shape;
  };
  const bool matches = size && size->size() == 1 && one && one->size() == 1 && one->real(0) == 1;
  return matches && std::ranges::all_of(node.subgraphs(), has_rank) ? std::optional(size->front()) : std::nullopt;
}

/// The dynamic sizes on which the rank of the node's result depends.
Shape deciding_sizes(const Node& node) {
  if (const std::optional<Dim> size = tested_size(node)) return {*size};
  const bool squeezes_all = node.is("Squeeze") && !node.input(1) && node.attributes.empty();
  if (!squeezes_all || !node.input(0) || !node.output() || node.output()->facts.shape) return {};
  Shape sizes;
  for (const Dim& size : node.input(0)->facts.shape.value_or(Shape{})) {
    if (!size.is_static() && std::ranges::count(sizes, size) == 0) sizes.push_back(size);
  }
  return sizes;
}

/// Which of the sizes are 1, the likeliest first: `squeeze(d)` is meant to remove its axis, and `squeeze()` the static
/// ones.
std::vector<Shape> readings_of(const Node& node, const Shape& sizes) {
  if (node.is("If")) return {sizes, {}};
  std::vector<Shape> readings = {{}};
  for (const Dim& size : sizes) readings.push_back({size});
  if (sizes.size() > 1) readings.push_back(sizes);
  return readings;
}

/// Writes into the node that just these dynamic sizes are 1.
void settle_rank(Node& node, const Shape& ones) {
  Graph& graph = node.graph();
  if (node.is("If")) {
    node.set_input(0, &graph.add_initializer(Tensor::of_ints(DataType::Bool, {}, {ones.empty() ? 0 : 1})));
    return;
  }
  const Shape& shape = node.input(0)->facts.shape.value();
  Ints axes = axes_from(0, std::ssize(shape));
  std::erase_if(axes,
                [&](std::int64_t axis) { return shape[axis] != 1 && std::ranges::count(ones, shape[axis]) == 0; });
  constexpr int kAxesAreInputFrom = 13;
  if (axes.empty()) {
    node.op = "Identity";
  } else if (node.opset < kAxesAreInputFrom) {
    node.set({"axes", axes});
  } else {
    node.set_input(1, &graph.add_initializer(Tensor::list(axes)));
  }
}

/// Whether all that reads the value is a Reshape to sizes of its own.
bool rank_is_unread(const Value& value) {
  return std::ranges::all_of(value.uses(), [](const Use& use) {
    const Value* sizes = use.node->is("Reshape") && use.index == 0 ? use.node->input(1) : nullptr;
    return sizes && sizes->facts.constant && std::ranges::count(sizes->facts.constant->integers(), 0) == 0;
  });
}

/// Settles the refused nodes in running order, and goes back on a choice that the rest of the model contradicts.
class RankSearch {
 public:
  explicit RankSearch(PassContext& context) : context_(context), graph_(*context.model.graph) {}

  bool run() {
    tolerated_ = contradictions();
    return settle_next() && !context_.rewritten.empty();
  }

 private:
  /// Nodes that cannot run, and outputs of another rank than the declared one.
  std::ptrdiff_t contradictions() {
    std::ptrdiff_t count = 0;
    analyse(context_.model, [&](Node& node) { count += infer(node) ? 1 : 0; });
    return count + std::ranges::count_if(graph_.outputs(), [](const Value* y) {
             return y->facts.shape && y->declared && y->declared->shape &&
                    y->declared->shape->size() != y->facts.shape->size();
           });
  }

  bool is_batch(const Dim& size) const {
    return std::ranges::any_of(fed_inputs(graph_),
                               [&](const Value* x) { return x->facts.rank() > 0 && x->facts.shape->front() == size; });
  }

  bool settle_next() {
    const auto open = std::ranges::find_if(graph_.nodes(), [&](const Node& node) {
      return !deciding_sizes(node).empty() && is_refused(node, context_.setting.target);
    });
    if (open == graph_.nodes().end()) return true;
    Node& node = *open;
    const auto op = node.op;
    const std::vector<Value*> inputs = node.inputs();
    const Attributes attributes = node.attributes;
    const std::size_t readings = readings_of(node, deciding_sizes(node)).size();
    const bool is_exact = node.is("Squeeze") && rank_is_unread(*node.output());
    for (std::size_t i = 0; i < readings && --budget_ > 0 && (is_exact || !context_.setting.exact); ++i) {
      // Each analysis makes new symbols for the sizes that have no name.
      const Shape sizes = deciding_sizes(node);
      const Shape ones = readings_of(node, sizes)[i];
      const bool fixes_batch = std::ranges::any_of(ones, [&](const Dim& size) { return is_batch(size); });
      const Note note = assumption(node, sizes, ones);
      settle_rank(node, ones);
      if (contradictions() <= tolerated_) {
        // A model that has been traced with a batch of 1 is still meant for others.
        if (fixes_batch) budget_ = 0;
        if (!fixes_batch && settle_next()) {
          if (!is_exact) context_.record.assumptions.push_back(note);
          context_.rewritten.push_back(node.origin);
          std::ranges::copy(erase_orphans(inputs, graph_, Reach::Model), std::back_inserter(context_.rewritten));
          return true;
        }
      }
      const std::vector<Value*> tried = node.inputs();
      node.op = op;
      node.attributes = attributes;
      node.set_inputs(inputs);
      erase_orphans(tried, graph_, Reach::Model);
      analyse(context_.model);
    }
    return false;
  }

  static Note assumption(const Node& node, const Shape& sizes, const Shape& ones) {
    std::vector<std::string> claims;
    for (const Dim& size : sizes) {
      const std::string name = size.name().empty() ? "a dynamic size" : cat("the size ", quote(size.name()));
      claims.push_back(cat(name, std::ranges::count(ones, size) > 0 ? " is 1" : " is not 1"));
    }
    return {"fixed-rank", cat(join(claims), " where ", quote(label(node)), " squeezes"), node.output()->name};
  }

  PassContext& context_;
  Graph& graph_;
  std::ptrdiff_t tolerated_ = 0;
  int budget_ = 200;
};

bool open_rank(PassContext& context) {
  if (context.lowered) return RankSearch(context).run();
  context.wants_second_turn = std::ranges::any_of(context.model.graph->nodes(), [](const Node& node) {
    return node.is("If") || (node.is("Squeeze") && !node.input(1) && node.attributes.empty());
  });
  return false;
}

}  // namespace

extern const Rule kOpenRank = {
    .name = "open-rank",
    .ops = "If Squeeze",
    .fidelity = Fidelity::Conditional,
    .stage = Stage::Model,
    .summary = "Gives a squeeze of dynamic sizes the one rank that suits the rest of the model.",
    .details = R"(
    Squeeze(x[B, C, 1, 1])                       ->  Squeeze(x, [2, 3])
    If(Equal(C, 1), Squeeze(x[B, C, H]), x)      ->  Squeeze(x, [1])

It assumes that a Squeeze without axes removes no dynamic size, and that PyTorch's `squeeze(d)` does. If a later node
could not run then, or an output would not have its declared rank, it assumes the opposite. It never assumes that the
first size of an input is 1. A Squeeze that is only reshaped needs no assumption.
)",
    .edit = open_rank,
};

}  // namespace onnxfit
