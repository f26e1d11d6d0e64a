#include "pipeline/cost.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

#include "ops/registry.h"
#include "split/work.h"
#include "support/text.h"
#include "verify/profile.h"

namespace onnxfit {
namespace {

constexpr double kSeveralTimes = 3;
/// Less than this takes a few microseconds, however many times the original's work it is.
constexpr double kLeastAddedWork = 1e5;
/// At nominal sizes, a ratio above this is worth the time that it takes to work out real ones.
constexpr double kSuspectRatio = 1.5;

struct Cost {
  double before = 0;
  double after = 0;
  std::map<std::string_view, double> by_rule;

  double ratio() const { return before > 0 ? after / before : 1; }
};

/// A plugin's op may hide any amount of work, and so may a node whose results are not known.
bool has_price(const Node& node) {
  const auto is_unknown = [](const Value* output) { return output && !output->facts.shape; };
  return (node.op.domain().empty() || inference::definition_of(node.op).work) &&
         std::ranges::none_of(node.outputs(), is_unknown);
}

Cost compare_work(const Graph& original, const KnownSizes& sizes, const Graph& result, const KnownSizes& result_sizes) {
  Cost cost;
  std::unordered_set<int> unpriced;  // By origin. What stands in the place of such a node is its price.
  const std::vector<double> before = work_of_nodes(original, sizes);
  for (auto work = before.begin(); const Node& node : original.nodes()) {
    if (has_price(node)) {
      cost.before += *work;
    } else {
      unpriced.insert(node.origin);
    }
    ++work;
  }
  const std::vector<double> after = work_of_nodes(result, result_sizes);
  for (auto work = after.begin(); const Node& node : result.nodes()) {
    cost.after += *work;
    if (unpriced.contains(node.origin)) {
      cost.before += *work;
    } else if (!node.made_by.empty()) {
      cost.by_rule[node.made_by] += *work;
    }
    ++work;
  }
  return cost;
}

bool has_same_inputs(const Graph& original, const Graph& result) {
  return std::ranges::equal(fed_inputs(original), fed_inputs(result),
                            [](const Value* a, const Value* b) { return a->facts.dims() == b->facts.dims(); });
}

}  // namespace

void note_cost(const Model& original, const Model& result, ModelReport& report) {
  Cost cost = compare_work(*original.graph, {}, *result.graph, {});
  if (cost.ratio() > kSuspectRatio || !has_same_inputs(*original.graph, *result.graph)) {
    const std::vector<verify::Extent> inputs = verify::usual_extents(original, result);
    cost = compare_work(*original.graph, verify::sizes_at(original, inputs), *result.graph,
                        verify::sizes_at(result, inputs));
  }
  report.work_ratio = std::round(cost.ratio() * 100) / 100;
  if (cost.ratio() < kSeveralTimes || cost.after - cost.before < kLeastAddedWork) return;
  const auto heaviest = std::ranges::max_element(cost.by_rule, {}, [](const auto& rule) { return rule.second; });
  report.warnings.push_back(
      {"more-work",
       cat("The result does about ", std::llround(cost.ratio()),
           " times the work of the original, going by its shapes.",
           heaviest == cost.by_rule.end() ? "" : cat(" The largest part comes from rule ", heaviest->first, "."))});
}

}  // namespace onnxfit
