// load -> rewrite all -> cut -> rewrite each part -> stage -> check -> verify the chain -> commit
#include "splitter/split.h"

#include <algorithm>

#include "advice/advice.h"
#include "advice/loading.h"
#include "advice/partition.h"
#include "advice/trtexec.h"
#include "drawing/drawing.h"
#include "io/file.h"
#include "io/load.h"
#include "job/blockers.h"
#include "job/saving.h"
#include "job/target_notes.h"
#include "options/overrides.h"
#include "pipeline/cost.h"
#include "pipeline/flow.h"
#include "pipeline/plan.h"
#include "pipeline/stand_ins.h"
#include "rewrite/patch.h"
#include "split/seams.h"
#include "splitter/split_folder.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

/// With less of the work on the target, it is worth looking for options that make a cut needless.
constexpr double kGoodShare = 0.5;

class Splitting {
 public:
  Splitting(const Job& job, SplitFolder& folder, ModelReport& report)
      : job_(job), folder_(folder), report_(report), original_(job.load()) {}

  void run() {
    check_names(job_, original_, report_);
    job_.loaded = std::make_shared<const Loaded>(Loaded{original_, job_.options});
    report_.before = outline(original_);
    std::vector<Finding> findings = review_model(original_, job_.target());
    std::erase_if(findings, std::mem_fn(&Finding::warning));
    Fitted fitted = job_.attempt();
    report_.blockers = explain(job_, original_, findings, fitted);
    report_.status = Status::Fits;
    if (fitted.obstacles.empty()) {
      const Graph& graph = *fitted.model.graph;
      report_.parts = {
          {.fits = true, .inputs = names_of(fed_inputs(graph)), .outputs = names_of(graph.outputs()), .work = 1}};
      if (!fitted.rewrites.empty()) note_cost(original_, fitted.model, report_);
      stage_for_target(std::move(fitted));
    } else {
      cut(fitted);
    }
    Overrides(job_.options).pin_values(original_);
    if (report_.status == Status::Fits) verify_chain();
    require_unchanged(original_.sources);
    if (report_.status == Status::Fits && !fails_on(job_, report_)) commit();
    if (job_.options.draw) report_.drawing = draw(original_, report_);
  }

 private:
  void cut(const Fitted& fitted) {
    std::optional<Partition> partition = find_partition(job_, fitted);
    if (!partition) {
      report_.status = Status::DoesNotFit;
      report_.notes.push_back({"no-cut", "No part that does any arithmetic was found to fit, so nothing was split."});
      report_.next_steps = ways_to_fit(job_, original_, fitted, report_.blockers, report_.parts);
      return;
    }
    report_.parts = parts_of(*partition);
    if (std::ranges::find(report_.parts, true, &Part::fits)->work < kGoodShare) {
      if (std::optional<Step> step = way_to_fit_whole(job_, original_, fitted)) report_.next_steps.push_back(*step);
    }
    std::ranges::copy_if(
        fitted.interface_changes, std::back_inserter(report_.interface_changes),
        [](const Note& change) { return change.code == "fixed-shape" || change.code == "fixed-value"; });
    std::ranges::copy_if(fitted.assumptions, std::back_inserter(report_.assumptions),
                         [](const Note& assumption) { return assumption.code == "known-opset"; });
    for (const Piece& piece : partition->pieces) {
      piece.side == Side::Target ? stage_for_target(std::move(partition->fitted)) : stage_for_host(*partition, piece);
    }
  }

  void stage_for_target(Fitted fitted) {
    add_notes(report_.warnings, target_warnings(job_, fitted));
    note_narrowed_types(job_, fitted.model, report_);
    report_.after = outline(fitted.model);
    fitted.model.path = stage(job_, Side::Target, fitted);
    Job engine = job_;
    engine.output = folder_.path_of(Side::Target);
    engine_step_ = trtexec_step(engine, fitted.model, nullptr);
    if (!engine_step_) engine_step_ = loading_step(engine);
    models_.push_back(std::move(fitted.model));
  }

  void stage_for_host(const Partition& partition, const Piece& piece) {
    const Job host = host_job(job_, hosts_);
    Fitted fitted = fit_for_host(host, partition, piece);
    std::vector<Finding> beyond_host;
    for (const Obstacle& obstacle : fitted.obstacles) {
      const Finding& finding = obstacle.finding;
      if (finding.code == "invalid-node") {
        refuse({to_blocker(finding)}, "No cut can help, since every part has to be valid ONNX.");
      } else if (!finding.undecided) {
        beyond_host.push_back(finding);
      }
    }
    for (const Note& note : summarize_warnings(beyond_host)) {
      report_.warnings.push_back(
          {"host-refuses", cat(folder_.path_of(piece.side), " needs code of your own. ", note.message)});
    }
    stage(host, piece.side, fitted);
    models_.push_back(std::move(fitted.model));
  }

  /// Returns where the file is for now.
  std::string stage(const Job& job, Side side, Fitted& fitted) {
    for (const auto& [rule, count] : fitted.rewrites) {
      const auto known = std::ranges::find(report_.rewrites, rule, &Rewrite::rule);
      (known == report_.rewrites.end() ? report_.rewrites.emplace_back(rule) : *known).count += count;
    }
    add_notes(report_.assumptions, fitted.assumptions);
    add_notes(report_.warnings, fitted.warnings);
    add_notes(report_.interface_changes, fitted.interface_changes);
    report_.parts[models_.size()].nodes = outline(fitted.model).nodes;
    sides_.push_back(side);

    sign(fitted.model, job.target(), fitted.assumptions);
    job_.trace("writing " + folder_.path_of(side));
    const std::string saved = paths_.emplace_back(folder_.add(side, fitted.model));
    if (fitted.obstacles.empty()) {
      refuse(faults_of_saved(job, saved), cat("This showed only in the last check, of ", folder_.path_of(side), "."));
    }
    return saved;
  }

  void refuse(std::vector<Blocker> blockers, const std::string& reason) {
    for (Blocker& blocker : blockers) {
      blocker.after_rewriting = true;
      blocker.reason = reason;
      report_.blockers.push_back(std::move(blocker));
      report_.status = Status::DoesNotFit;
    }
  }

  void verify_chain() {
    if (!job_.options.verify) {
      report_.verification.message = "`--no-verify` was given.";
      return;
    }
    job_.trace("running the parts in a chain on ONNX Runtime");
    std::vector<Model> files;
    std::ranges::transform(paths_, std::back_inserter(files), load_model);
    const Model joined = join_parts(std::move(models_), names_of(original_.graph->outputs()));
    const VerifyOptions& options = job_.options.verification;
    record(verify_with_definitions(original_, joined, *job_.user_rules, options, report_.assumptions, files), options,
           report_);
    if (report_.status == Status::Mismatch) report_.next_steps = ways_to_verify(job_, report_.verification);
  }

  void commit() {
    for (std::size_t i = 0; i < sides_.size(); ++i) report_.parts[i].file = folder_.path_of(sides_[i]);
    folder_.commit(report_, original_);
    report_.output = job_.output;
    if (engine_step_) report_.next_steps.push_back(*engine_step_);
  }

  Job job_;
  SplitFolder& folder_;
  ModelReport& report_;
  Model original_;
  Targets hosts_{Options()};
  std::optional<Step> engine_step_;
  // Of each part that is staged.
  std::vector<Side> sides_;
  std::vector<std::string> paths_;
  std::vector<Model> models_;
};

}  // namespace

Report split(const std::string& path, const std::string& folder, const Options& options, const Listener& listener) {
  const std::vector<std::string> targets = expand_targets(options.target);
  if (targets.size() > 1) throw InputError(cat("--target ", options.target, ": split takes one target at a time"));
  Options for_one = options;
  for_one.target = targets.front();
  Planner planner(listener);
  Job job = planner.job(for_one);
  job.path = path;
  job.output = folder;
  job.splits = true;
  SplitFolder parts(job);
  ModelReport report = report_on(job, [&](ModelReport& entry) { Splitting(job, parts, entry).run(); });
  add_notes(report.warnings, parts.leftovers());
  return {Command::Split, version(), {std::move(report)}};
}

}  // namespace onnxfit
