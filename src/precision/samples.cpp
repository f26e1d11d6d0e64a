#include "precision/samples.h"

#include <algorithm>
#include <cmath>

#include "rewrite/builder.h"
#include "verify/copier.h"
#include "verify/cut.h"
#include "verify/data_sets.h"
#include "verify/part.h"
#include "verify/profile.h"

namespace onnxfit::precision {
namespace {

constexpr int kGeneratedSets = 2;

bool holds_halves(const Value* value) { return value && is_half(value->facts.type); }

/// Has each node compute in float32 between casts. The Identity keeps ONNX Runtime from merging two of those.
void round_after_every_node(Graph& graph, int /*opset*/) {
  for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
    Node& node = *next++;
    Node* after = next == graph.nodes().end() ? nullptr : &*next;
    // Widening a whole table for a few of its rows would only take time.
    const bool widens = !node.is("Cast Gather Identity") && node.subgraphs().empty() &&
                        std::ranges::any_of(node.inputs(), holds_halves);
    for (std::size_t i = 0; widens && i < node.inputs().size(); ++i) {
      if (holds_halves(node.input(i)))
        node.set_input(i, verify::add_op(graph, &node, "Cast", {node.input(i)}, {{"to", DataType::Float}}));
    }
    for (Value* output : node.outputs()) {
      if (!holds_halves(output)) continue;
      const std::vector<Use> readers(output->uses().begin(), output->uses().end());
      Value* half = widens ? verify::add_op(graph, after, "Cast", {output}, {{"to", output->facts.type}}) : output;
      Value* kept = verify::add_op(graph, after, "Identity", {half});
      kept->facts = output->facts;
      std::swap(kept->name, output->name);
      std::swap(kept->declared, output->declared);
      for (const Use& use : readers) use.node->set_input(use.index, kept);
    }
  }
}

double error_between(const Tensor& expected, const Tensor& actual) {
  if (expected == actual) return 0;
  if (expected.dims() != actual.dims() || !is_plain(expected.type())) return INFINITY;
  const std::vector<double> wanted = expected.reals();
  const std::vector<double> given = actual.reals();
  double size = 0;
  double distance = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (!std::isfinite(wanted[i]) && (wanted[i] == given[i] || (std::isnan(wanted[i]) && std::isnan(given[i]))))
      continue;
    size += wanted[i] * wanted[i];
    distance += (given[i] - wanted[i]) * (given[i] - wanted[i]);
  }
  const double error = distance == 0 ? 0 : std::sqrt(distance / size);
  return std::isnan(error) ? INFINITY : error;
}

}  // namespace

Samples take_samples(const Model& model, const Graph& meant_for, const VerifyOptions& options) {
  if (const std::vector<verify::Hole> holes = verify::unrepeatable_nodes(model); !holes.empty())
    throw Unmeasurable(cat("its ", holes.front().node->op, " cannot be compared, since ", holes.front().why));
  Samples samples{.generated = options.data.empty()};
  if (!samples.generated) {
    const verify::Ports ports = verify::pair_inputs(meant_for, *model.graph);
    for (verify::DataSet& set : verify::load_data_sets(options.data, ports, meant_for, samples.warnings))
      samples.sets.push_back({std::move(set.inputs)});
    if (samples.sets.empty()) throw Unmeasurable("no set of `--data` suits it");
  }
  for (int i = 0; samples.generated && i < kGeneratedSets; ++i) {
    std::optional<Data> inputs = verify::plausible_inputs(model, options.seed + i);
    if (!inputs) throw Unmeasurable("no inputs can be made for it; `--data` can give some");
    samples.sets.push_back({std::move(*inputs)});
  }
  verify::Runner runner(verify::whole(model));
  for (Sample& sample : samples.sets) {
    RunResult result = runner.run(sample.inputs);
    runner.culprit(result.message);
    const bool blames_inputs = result.fault == Fault::BadRun && samples.generated;
    if (!result.ok())
      throw Unmeasurable(cat(result.message, blames_inputs ? "; `--data` can give it real inputs" : ""));
    sample.outputs = std::move(result.outputs);
  }
  return samples;
}

double error_of(const Model& mixed, const Samples& samples) {
  verify::Runner runner(verify::whole(mixed), round_after_every_node);
  double largest = 0;
  for (const Sample& sample : samples.sets) {
    RunResult result = runner.run(sample.inputs);
    runner.culprit(result.message);
    if (!runner.loaded() || result.fault == Fault::TooLarge) throw Unmeasurable(result.message);
    for (const auto& [name, expected] : sample.outputs) {
      const auto actual = result.outputs.find(name);
      if (actual == result.outputs.end() || actual->second.items.size() != expected.items.size()) return INFINITY;
      for (std::size_t i = 0; i < expected.items.size(); ++i)
        largest = std::max(largest, error_between(*expected.items[i], *actual->second.items[i]));
    }
  }
  return largest;
}

}  // namespace onnxfit::precision
