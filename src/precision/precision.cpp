#include "precision/precision.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/analyse.h"
#include "opset/schema.h"
#include "precision/masks.h"
#include "precision/placement.h"
#include "precision/sensitivity.h"
#include "split/work.h"
#include "support/percentage.h"
#include "support/text.h"
#include "support/wording.h"
#include "verify/profile.h"

namespace onnxfit::precision {
namespace {

/// The samples get only this share of the allowed error, since other inputs will have more.
constexpr double kMargin = 0.7;
constexpr int kMostRounds = 12;

/// A count, where a time would make the result depend on the machine. A large model gets fewer.
int most_measurements(const std::vector<double>& work, const Samples& samples) {
  constexpr double kWorkInAll = 1e12;
  const double each = std::accumulate(work.begin(), work.end(), 1.0) * static_cast<double>(samples.sets.size());
  return static_cast<int>(std::clamp(kWorkInAll / each, 32.0, 128.0));
}

/// That of each node, at the sizes of a sample.
std::vector<double> work_on(const Sample& sample, const Model& model) {
  std::vector<verify::Extent> inputs;
  for (const auto& [name, datum] : sample.inputs) {
    if (datum.tensor()) inputs.push_back({.name = name, .usual = datum.tensor()->dims()});
  }
  return work_of_nodes(*model.graph, verify::sizes_at(model, inputs));
}

/// The model with its masks clamped, if it has any and that changes no sample.
std::optional<Model> with_clamped_masks(const Model& model, const Samples& samples, DataType type) {
  constexpr double kNoise = 1e-6;
  Model copy = clone(model);
  if (!clamp_masks(*copy.graph, type)) return std::nullopt;
  analyse_again(copy);
  return error_of(copy, samples) <= kNoise ? std::optional(std::move(copy)) : std::nullopt;
}

Mixed mix_by_measuring(const Model& model, const Samples& samples, const Request& request) {
  const auto tell = [&](const std::string& line) {
    if (request.trace) request.trace(line);
  };
  Placement placement(*model.graph, request.type, request.target, measure_magnitudes(model, samples));
  const std::vector<double> work = work_on(samples.sets.front(), model);
  Halver halver(model, request.type);
  const double goal = kMargin * request.most_error;
  NodeFlags in_half = placement.in_half();
  const auto measure = [&](Sensitivity::Nodes nodes) {
    NodeFlags only(work.size());
    for (const std::size_t node : nodes) only[node] = true;
    const double error = error_of(halver.halve(only), samples);
    tell(cat("  nodes ", nodes.front(), " to ", nodes.back(), " alone: an error of ", two_digits(error)));
    return error;
  };

  std::optional<Sensitivity> sensitivity;
  for (int round = 0;; ++round) {
    Model mixed = halver.halve(in_half);
    const auto count = std::ranges::count(in_half, true);
    const double error = count == 0 ? 0 : error_of(mixed, samples);
    tell(cat(counted(count, "node"), " in ", request.type, ": an error of ", two_digits(error)));
    if (error <= goal) {
      MixedPrecision report = placement.describe(in_half, work);
      report.error = error;
      return {std::move(mixed), std::move(report)};
    }
    if (!sensitivity)
      sensitivity.emplace(placement.rounding(in_half), work, error, measure, most_measurements(work, samples));
    // Each miss shows that the estimate is too hopeful, so the next aims lower.
    std::vector<std::size_t> worst = sensitivity->take_worst(std::pow(0.9, round + 1) * goal / error);
    for (std::size_t i = 0; i < in_half.size() && (worst.empty() || round >= kMostRounds); ++i) {
      if (in_half[i]) placement.keep(i, Cause::Accuracy);
    }
    for (const std::size_t node : worst) placement.keep(node, Cause::Accuracy);
    in_half = placement.in_half();
  }
}

}  // namespace

Mixed mix(const Model& model, const Samples& samples, const Request& request) {
  const std::optional<Model> clamped = request.exact ? std::nullopt : with_clamped_masks(model, samples, request.type);
  Mixed mixed = mix_by_measuring(clamped ? *clamped : model, samples, request);
  if (clamped) {
    mixed.assumptions.push_back({"mask-clamped", cat("no mask hides all scores of a Softmax's row, and so adding ",
                                                     kMaskedScore, " to a score is enough to hide it")});
  }
  return mixed;
}

Rehearsal rehearse(const Model& model, const Samples& samples, DataType type, double most_error) {
  // NPUs store a mask's -3.4e38 as a finite number too.
  const std::optional<Model> clamped = with_clamped_masks(model, samples, type);
  const Model& source = clamped ? *clamped : model;
  const Target standard = Target::find(cat("opset-", newest_opset()));
  NodeFlags in_half;
  for (const Node& node : std::as_const(*source.graph).nodes())
    in_half.push_back(node.subgraphs().empty() && !node.is("Constant") && can_halve(node, type, standard));
  Rehearsal rehearsal{error_of(Halver(source, type).halve(in_half), samples)};
  if (rehearsal.error <= most_error) return rehearsal;

  const Placement placement(*source.graph, type, standard, measure_magnitudes(source, samples));
  rehearsal.out_of_range = placement.describe(placement.in_half(), std::vector<double>(in_half.size(), 1)).in_float32;
  std::erase_if(rehearsal.out_of_range,
                [](const FloatNode& node) { return node.code != "overflow" && node.code != "vanishes"; });
  return rehearsal;
}

std::vector<Note> overflows(const Model& model, const Samples& samples, DataType type) {
  const Magnitudes magnitudes = measure_magnitudes(model, samples);
  const double largest = finite_range(type).max;
  std::vector<Note> over;
  std::vector<Note> near;
  const auto judge = [&](const Value* value) {
    if (!holds_floats(value) || value->uses().empty() || magnitudes.at(value->name) * kHeadroom <= largest) return;
    const double magnitude = magnitudes.at(value->name);
    const Node* node = value->is_stored() ? nullptr : value->producer();
    const std::string from =
        node ? cat(", from ", node->op, node->made_by.empty() ? "" : cat(" of rule ", node->made_by), ",") : "";
    const std::string what = cat(quote(value->name), from, " reaches ", two_digits(magnitude));
    if (magnitude > largest) {
      over.push_back({"half-overflow", cat(what, ", which overflows ", type, "."), value->name});
    } else {
      near.push_back({"near-half-overflow", cat(what, ", which is near the end of ", type, "."), value->name});
    }
  };
  std::ranges::for_each(fed_inputs(*model.graph), judge);
  std::ranges::for_each(model.graph->initializers(), judge);
  bool has_subgraphs = false;
  for (const Node& node : std::as_const(*model.graph).nodes()) {
    std::ranges::for_each(node.outputs(), judge);
    has_subgraphs = has_subgraphs || !node.subgraphs().empty();
  }
  over.insert(over.end(), near.begin(), near.end());
  if (has_subgraphs) over.push_back({"not-measured", "The tensors inside its subgraphs were not measured."});
  return over;
}

}  // namespace onnxfit::precision
