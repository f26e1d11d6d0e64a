#include "passes/control/unroll.h"

#include <algorithm>

namespace onnxfit {
namespace {

constexpr std::int64_t kMostTurns = 256;
constexpr std::int64_t kMostNodes = 20000;

const Graph& body_of(const Match& node, std::int64_t turns) {
  const Graph& body = **node.node().get<GraphPtr>("body");
  if (turns > kMostTurns || turns * std::ssize(body.nodes()) > kMostNodes)
    decline(cat("it runs at least ", turns, " times"));
  return body;
}

/// A Loop's counter or condition. Its body may take either as a scalar or as a list of one.
Val as_declared(Builder& b, Val control, const Graph& body, std::size_t input) {
  const bool listed = input < body.inputs.size() && body.inputs[input]->facts.rank() == 1;
  return b.reshape(control, listed ? Sizes{1} : Sizes{});
}

/// Keeps a turn's first results as the state, and adds the others to the lists that will be stacked.
void take_results(const Vals& results, Vals& state, std::vector<Vals>& collected) {
  if (results.size() != state.size() + collected.size()) decline("its body does not have the outputs that it needs");
  std::copy_n(results.begin(), state.size(), state.begin());
  for (std::size_t i = 0; i < collected.size(); ++i) collected[i].push_back(results[state.size() + i]);
}

Replacement unroll_scan(Builder& b, const Match& node) {
  const Vals inputs = node.inputs();
  const std::int64_t count = node.integer("num_scan_inputs");
  if (count < 1 || count > std::ssize(inputs) || inputs.size() - count > node.output_count()) return {};
  Vals state(inputs.begin(), inputs.end() - count);
  const Vals scanned(inputs.end() - count, inputs.end());
  std::vector<Vals> collected(node.output_count() - state.size());
  const auto setting = [&](std::string_view name, std::size_t index) {
    const Ints values = node.ints(name, Ints{});
    return index < values.size() ? values[index] : 0;
  };

  const std::int64_t turns = scanned[0].size(setting("scan_input_axes", 0));
  for (std::int64_t turn = 0; turn < turns; ++turn) {
    Vals arguments = state;
    for (std::size_t i = 0; i < scanned.size(); ++i) {
      const std::int64_t row = setting("scan_input_directions", i) == 0 ? turn : turns - 1 - turn;
      arguments.push_back(b.gather(scanned[i], row, setting("scan_input_axes", i)));
    }
    take_results(b.inline_graph(body_of(node, turns), arguments), state, collected);
  }
  for (std::size_t i = 0; i < collected.size(); ++i) {
    if (setting("scan_output_directions", i) != 0) std::ranges::reverse(collected[i]);
    state.push_back(stack(b, collected[i], setting("scan_output_axes", i)));
  }
  return state;
}

Replacement unroll(Builder& b, const Match& node) {
  return node.op() == "Loop" ? unroll_loop(b, node) : unroll_scan(b, node);
}

}  // namespace

Val stack(Builder& b, Vals tensors, std::int64_t axis) {
  if (tensors.empty()) decline("it would stack no tensors at all");
  for (Val& tensor : tensors) tensor = b.unsqueeze(tensor, {axis});
  return b.concat(tensors, axis);
}

Vals unroll_loop(Builder& b, const Match& loop) {
  const Vals inputs = loop.inputs();
  const Val limit = loop.input(0);
  if (limit && !limit.is_constant()) decline("its number of turns is not known before the model runs");
  Vals state(inputs.begin() + std::min<std::size_t>(inputs.size(), 2), inputs.end());
  if (state.size() > loop.output_count()) decline("it has fewer outputs than it carries values");
  std::vector<Vals> collected(loop.output_count() - state.size());

  const std::int64_t turns = limit ? limit.ints().at(0) : Builder::kEnd;
  Val going = loop.input(1) ? loop.input(1) : b.scalar(1, DataType::Bool);
  for (std::int64_t turn = 0; turn < turns && !going.is(0); ++turn) {
    if (!going.is(1)) decline("whether it goes on is not known before the model runs");
    const Graph& body = body_of(loop, turn + 1);
    Vals arguments = {as_declared(b, b.scalar(turn, DataType::Int64), body, 0), as_declared(b, going, body, 1)};
    arguments.insert(arguments.end(), state.begin(), state.end());
    const Vals results = b.inline_graph(body, arguments);
    if (results.empty()) decline("its body has no condition");
    going = results[0];
    // The standard says that such a Loop ignores the body's condition. ONNX Runtime obeys it.
    if (!loop.input(1) && !going.is(1)) decline("it takes no condition, but its body computes one");
    take_results({results.begin() + 1, results.end()}, state, collected);
  }
  for (const Vals& rows : collected) state.push_back(stack(b, rows, 0));
  return state;
}

extern const Rule kUnroll = {
    .name = "unroll",
    .ops = "Loop Scan",
    .summary = "Copies the body of a Loop or Scan once for each turn.",
    .details = R"(
The number of turns must be known, and at most 256; the copies may hold at most 20,000 nodes. A Loop's condition may end
it, as `i < n` does in TensorFlow's loops, but must not depend on the data.
)",
    .rewrite = unroll,
};

}  // namespace onnxfit
