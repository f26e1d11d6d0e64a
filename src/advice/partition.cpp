#include "advice/partition.h"

#include <algorithm>

#include "advice/example_sizes.h"
#include "analysis/analyse.h"
#include "analysis/selection.h"
#include "graph/queries.h"
#include "job/saving.h"
#include "options/overrides.h"
#include "split/seams.h"
#include "support/text.h"
#include "support/wording.h"
#include "verify/profile.h"

namespace onnxfit {
namespace {

/// A part can be refused for what was no obstacle in the whole, such as an input that was a constant's size there.
constexpr int kMostTries = 12;

bool needs_repair(const Obstacle& obstacle) {
  const Finding& finding = obstacle.finding;
  return finding.code == "invalid-node" || (finding.node && !aten_operator(*finding.node).empty());
}

/// What an invalid node or a call of a function gives is known only in the rewritten model.
void analyse_with_hindsight(Model& model, const Fitted& fitted) {
  const ValueIndex twins = index_values(*fitted.model.graph);
  analyse(model, [&](Node& node) {
    infer(node);
    for (Value* output : node.outputs()) {
      if (!output || (output->facts.type != DataType::Undefined && output->facts.shape)) continue;
      const auto twin = twins.find(output->name);
      if (twin == twins.end() || output->facts.container != twin->second->facts.container) continue;
      if (output->facts.type == DataType::Undefined) output->facts.type = twin->second->facts.type;
      if (!output->facts.shape) output->facts.shape = twin->second->facts.shape;
      output->facts.sized_by_data = twin->second->facts.sized_by_data;
    }
  });
}

struct Estimate {
  Workload load;
  bool is_known;
};

Estimate estimate_at(const Graph& graph, const KnownSizes& sizes = {}) {
  return {estimate_workload(graph, sizes), !work_rests_on_guesses(graph, sizes)};
}

/// At plausible sizes of the inputs, so that the sizes within keep their proportions. Where much hangs on sizes that do
/// not follow from those, a job that may run the model takes them from a run.
Estimate estimate_work(const Job& job, const Model& whole, const Fitted& fitted) {
  Estimate estimate;
  if (const std::vector<NamedShape> sizes = example_sizes(whole); sizes.empty()) {
    estimate = estimate_at(*whole.graph);
  } else {
    Model sized = job.load_edited();
    fix_sizes(sized, sizes, {});
    analyse_with_hindsight(sized, fitted);
    estimate = estimate_at(*sized.graph);
  }
  if (estimate.is_known || job.output.empty() || !job.options.verify) return estimate;
  job.trace("running the model, to see the sizes that depend on the data");
  const Graph* meant_for = job.loaded ? job.loaded->model.graph.get() : nullptr;
  const KnownSizes seen = verify::sizes_in_run(whole, meant_for, job.options.verification);
  return seen.empty() ? estimate : estimate_at(*whole.graph, seen);
}

Fitted fit_piece(Job job, const Model& whole, const Piece& piece) {
  job.trace(cat("trying the part from ", first_few(names_of(piece.ends.inputs)), " to ",
                first_few(names_of(piece.ends.outputs))));
  job.options.shapes.clear();
  job.options.dims.clear();
  job.options.pad_outputs = false;
  job.source = [&] {
    Model part = extract(whole, piece.ends);
    separate_measures(part);
    return part;
  };
  return job.attempt();
}

std::map<std::string, DataType> retyped_ends(const Ends& ends, const Graph& rewritten) {
  std::map<std::string, DataType> retyped;
  const auto compare = [&](const Values& before, const std::vector<Value*>& after) {
    std::unordered_map<std::string_view, DataType> types;
    for (const Value* value : before) types[value->name] = value->facts.type;
    for (const Value* value : after) {
      const DataType type = types.at(value->name);
      if (type != value->facts.type && type != DataType::Undefined) retyped[value->name] = value->facts.type;
    }
  };
  compare(ends.inputs, fed_inputs(rewritten));
  compare(ends.outputs, rewritten.outputs());
  return retyped;
}

}  // namespace

Job host_job(Job job, Targets& targets) {
  job.targets = &targets;
  job.options.target = targets.related("onnxruntime-1.7").later_versions().back();
  job.options.opset.reset();
  job.options.allow_retype = job.options.pad_outputs = false;
  return job;
}

std::optional<Partition> find_partition(const Job& job, const Fitted& fitted, double least_share) {
  // An exporter's invalid node may be beyond repair for the target, and not for the host.
  Targets hosts{Options()};
  std::optional<Fitted> for_host;
  if (std::ranges::any_of(fitted.obstacles, needs_repair)) for_host = host_job(job, hosts).attempt();
  const Fitted& repaired = for_host ? *for_host : fitted;

  Model whole = job.load_edited();
  share_measures(*whole.graph);
  analyse_with_hindsight(whole, repaired);
  declare_static_outputs(whole);
  const auto [load, work_known] = estimate_work(job, whole, repaired);
  Restrictions restrictions(whole, fitted, job.target());
  if (for_host) restrictions.keep_repairs_whole(*whole.graph, *for_host);
  for (int tries = 0; tries < kMostTries; ++tries) {
    std::vector<Piece> pieces = divide(*whole.graph, load, restrictions);
    const auto chosen = std::ranges::find(pieces, Side::Target, &Piece::side);
    if (chosen == pieces.end() || chosen->share < least_share) break;
    Ends all;
    for (const Piece& piece : pieces) {
      std::ranges::copy(piece.ends.inputs, std::back_inserter(all.inputs));
      std::ranges::copy(piece.ends.outputs, std::back_inserter(all.outputs));
    }
    declare_ends(all);
    Fitted part = fit_piece(job, whole, *chosen);
    if (part.obstacles.empty()) {
      std::map<std::string, DataType> retyped = retyped_ends(chosen->ends, *part.model.graph);
      return Partition{std::move(whole), std::move(pieces), std::move(part), std::move(retyped), work_known};
    }
    job.trace(cat("it has ", counted(part.obstacles.size(), "blocker"), ": ", part.obstacles.front().finding.message));
    if (!restrictions.learn(part)) break;
  }
  return std::nullopt;
}

Fitted fit_for_host(Job host, const Partition& partition, const Piece& piece) {
  host.options.shapes.clear();
  host.options.dims.clear();
  host.source = [&] {
    Model part = extract(partition.whole, piece.ends);
    for (const auto& [name, type] : partition.retyped) retype_end(part, name, type);
    return part;
  };
  return host.attempt();
}

bool host_takes_rest(const Job& job, const Partition& partition) {
  Targets hosts{Options()};
  const auto is_doubt = [](const Obstacle& obstacle) { return obstacle.finding.undecided; };
  return std::ranges::all_of(partition.pieces, [&](const Piece& piece) {
    return piece.side == Side::Target ||
           std::ranges::all_of(fit_for_host(host_job(job, hosts), partition, piece).obstacles, is_doubt);
  });
}

std::vector<Part> parts_of(const Partition& partition) {
  std::vector<Part> parts;
  for (const Piece& piece : partition.pieces) {
    const bool fits = piece.side == Side::Target;
    parts.push_back(
        {.fits = fits,
         .inputs = names_of(piece.ends.inputs),
         .outputs = names_of(piece.ends.outputs),
         .nodes = (fits ? outline(partition.fitted.model) : outline(extract(partition.whole, piece.ends))).nodes,
         .work = piece.share,
         .work_known = partition.work_known});
  }
  return parts;
}

}  // namespace onnxfit
