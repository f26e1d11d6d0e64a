// load -> review -> rewrite -> stage -> check -> verify -> commit
#include "pipeline/flow.h"

#include <algorithm>
#include <filesystem>

#include "advice/advice.h"
#include "advice/loading.h"
#include "advice/norms.h"
#include "advice/quantization.h"
#include "advice/trtexec.h"
#include "drawing/drawing.h"
#include "io/file.h"
#include "io/save.h"
#include "job/blockers.h"
#include "job/rule_notes.h"
#include "job/saving.h"
#include "job/target_notes.h"
#include "options/fail_on.h"
#include "options/overrides.h"
#include "options/precision_option.h"
#include "pipeline/batch.h"
#include "pipeline/cost.h"
#include "pipeline/half.h"
#include "pipeline/stand_ins.h"
#include "rewrite/bounding.h"
#include "rewrite/frame.h"
#include "support/text.h"

namespace onnxfit {
namespace {

template <typename Item>
void append(std::vector<Item>& to, const std::vector<Item>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

class Flow {
 public:
  Flow(const Job& job, ModelReport& report) : job_(job), report_(report), original_(job.load()) {}

  void run() {
    judge();
    if (report_.output.empty()) require_unchanged(original_.sources);  // Else the verdict may be about two models.
    if (job_.options.draw) report_.drawing = draw(original_, report_);
  }

 private:
  void judge() {
    check_names(job_, original_, report_);
    if (job_.in_batch) Overrides(job_.options).drop_unknown_names(original_, job_.options);
    job_.loaded = std::make_shared<const Loaded>(Loaded{original_, job_.options});
    report_.before = outline(original_);
    note_successor(job_, original_, report_);
    for (Finding& finding : review_model(original_, job_.target())) {
      (finding.warning ? warnings_ : blocking_).push_back(std::move(finding));
    }
    job_.trace(cat(job_.path, ": ", counted(blocking_.size(), "blocker"), " for ", report_.target));
    const bool may_keep = blocking_.empty() && !asked_for_changes();
    if (may_keep && !(converting() && std::ranges::any_of(warnings_, &Finding::avoided))) return keep();
    Fitted fitted = job_.attempt(&blocking_);
    require_unchanged(original_.sources);
    if (may_keep && !(fitted.obstacles.empty() && fitted.assumptions.empty())) return keep();
    if (blocking_.empty() && fitted.obstacles.empty() && !(converting() && (fitted.changed || halves()))) return keep();
    describe(fitted);
    if (halves() && !converting())
      note_overflows(job_, original_, fitted.obstacles.empty() ? fitted.model : original_, report_);
    if (converting() && halves() && fitted.obstacles.empty()) return save_in_half(fitted);
    if (converting() && (fitted.obstacles.empty() || job_.options.partial)) save(fitted);
  }

  bool converting() const { return !job_.output.empty(); }

  bool halves() const { return parse_precision(job_.options.precision).has_value(); }

  bool asked_for_changes() const {
    if (converting() && (job_.options.simplify || halves())) return true;
    if (has_outputs_to_pad(original_, {.pad_outputs = job_.options.pad_outputs})) return true;
    const Options& options = job_.options;
    return !options.shapes.empty() || !options.dims.empty() || !options.values.empty() || job_.takes_part() ||
           options.opset.value_or(original_.opset()) != original_.opset();
  }

  /// The model fits as it is.
  void keep() {
    report_.status = Status::Fits;
    append(report_.warnings, summarize_warnings(warnings_));
    note_narrowed_types(job_, original_, report_);
    note_spelled_out_norms(job_, original_, report_);
    if (!converting()) return halves() ? note_overflows(job_, original_, original_, report_) : void();
    StagedModel staged = StagedModel::copy(original_, job_.output);
    if (job_.options.verify && job_.options.verification.data.empty()) {
      report_.verification = {Verification::Status::Passed, "The model is unchanged, so nothing had to be run."};
    } else {
      compare_with(original_);
    }
    rehearse(original_);
    commit(staged, original_);
  }

  void describe(const Fitted& fitted) {
    const bool fits = fitted.obstacles.empty();
    report_.status = Status::DoesNotFit;
    if (fits) report_.status = converting() ? Status::Fits : Status::Fixable;
    report_.blockers = explain(job_, original_, blocking_, fitted);
    if (fitted.changed) report_.after = outline(fitted.model);
    for (const auto& [rule, count] : fitted.rewrites) report_.rewrites.push_back({rule, count});
    note_unused_rules(job_, report_);
    report_.assumptions = fitted.assumptions;
    report_.interface_changes = fitted.interface_changes;
    append(report_.warnings, target_warnings(job_, fitted));
    append(report_.warnings, fitted.warnings);
    if (!fits) {
      report_.next_steps = ways_to_fit(job_, original_, fitted, report_.blockers, report_.parts);
      return;
    }
    if (!fitted.rewrites.empty()) note_cost(original_, fitted.model, report_);
    note_narrowed_types(job_, fitted.model, report_);
    note_lost_quantization(job_, fitted, report_);
    if (!converting()) report_.next_steps.push_back({"convert", "Convert it:", job_.command()});
    append(report_.next_steps, ways_to_assume_less(job_, original_, fitted));
    append(report_.next_steps, ways_to_suppress_faster(job_, fitted));
    note_spelled_out_norms(job_, fitted.model, report_);
  }

  void save(Fitted& fitted) {
    // Writing and the last check can use its memory, if nothing will look at it again.
    const Options& options = job_.options;
    if (fitted.changed && !options.verify && !options.draw) original_.graph.reset();
    if (fitted.changed) sign(fitted.model, job_.target(), fitted.assumptions);
    job_.trace("writing " + job_.output);
    StagedModel staged =
        fitted.changed ? StagedModel::write(fitted.model, job_.output) : StagedModel::copy(original_, job_.output);
    fitted.model.path = staged.path();
    append(report_.warnings, unranked_inputs(fitted.model));
    if (report_.status == Status::Fits) check_saved(staged.path());
    if (report_.status == Status::DoesNotFit && !job_.options.partial) return;
    compare_with(fitted.model);
    rehearse(fitted.model);
    commit(staged, fitted.model);
  }

  /// The rewriting is verified in float32, where a wrong rule cannot pass for rounding.
  void save_in_half(Fitted& fitted) {
    std::optional<Verification> rewriting;
    fitted.model.path.clear();
    if (fitted.changed && job_.options.verify) rewriting = compare(fitted.model);
    if (rewriting && rewriting->status == Verification::Status::Failed) return conclude(*rewriting);

    if (!fitted.changed) {  // Weights that change their type can no longer be inputs too.
      append(report_.interface_changes, freeze_initializers(fitted.model));
      stamp(fitted.model, fitted.model.opset(), job_.target());
    }
    HalfConversion half(job_, original_, fitted.model, report_);
    Model& model = half.model();
    report_.after = outline(model);
    sign(model, job_.target(), report_.assumptions);
    job_.trace("writing " + job_.output);
    StagedModel staged = StagedModel::write(model, job_.output);
    check_saved(staged.path());
    if (report_.status == Status::DoesNotFit && !job_.options.partial) return;
    job_.options.verify ? conclude(half.verify(staged.path(), rewriting)) : compare_with(model);
    commit(staged, model);
  }

  void check_saved(const std::string& path) {
    const std::vector<Blocker> found = faults_of_saved(job_, path);
    if (found.empty()) return;
    append(report_.blockers, found);
    report_.status = Status::DoesNotFit;
    report_.next_steps.clear();
    if (!job_.options.partial) report_.next_steps.push_back({"partial", "To look at that file, add `--partial`."});
  }

  void compare_with(const Model& result) {
    if (job_.options.verify) return conclude(compare(result));
    report_.verification.message = "`--no-verify` was given.";
  }

  /// Verification runs in float32, which an NPU does not.
  void rehearse(const Model& result) {
    if (job_.options.verify && report_.status == Status::Fits) note_narrowing_error(job_, original_, result, report_);
  }

  Verification compare(const Model& result) {
    job_.trace("comparing the numbers on ONNX Runtime");
    Overrides(job_.options).pin_values(original_);
    return verify_with_stand_ins(original_, result, *job_.user_rules, job_.options.verification, report_.assumptions);
  }

  void conclude(Verification verification) {
    record(std::move(verification), job_.options.verification, report_);
    if (report_.status == Status::Mismatch) report_.next_steps = ways_to_verify(job_, report_.verification);
  }

  void commit(StagedModel& staged, const Model& model) {
    if (report_.status == Status::Mismatch || (fails_on(job_, report_) && !job_.options.partial)) return;
    if (report_.status == Status::Fits) {
      if (std::optional<Step> step = trtexec_step(job_, model, original_.graph.get(), report_.precision))
        report_.next_steps.push_back(*step);
      if (std::optional<Step> step = loading_step(job_)) report_.next_steps.push_back(*step);
    }
    require_unchanged(original_.sources);
    mark_output_folder(job_);
    staged.commit();
    report_.output = job_.output;
  }

  Job job_;
  ModelReport& report_;
  Model original_;
  std::vector<Finding> blocking_;
  std::vector<Finding> warnings_;
};

bool has_older_output(const Job& job) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(job.output, ignored) &&
         !std::filesystem::equivalent(job.output, job.path, ignored);
}

}  // namespace

ModelReport run(const Job& job) {
  return report_on(job, [&](ModelReport& report) {
    refuse_to_replace_input(job);
    Flow(job, report).run();
  });
}

ModelReport report_on(const Job& job, const std::function<void(ModelReport&)>& work) {
  ModelReport report{.path = job.path, .warnings = job.warnings};
  report.verification.message = job.output.empty() ? "`check` does not run the model." : "There was no model to run.";
  introduce_target(job, report);
  catching_errors(report, [&] { work(report); });
  report.failed_on = failing_codes(job.options.fail_on, report);
  if (report.output.empty() && has_older_output(job)) {
    report.warnings.push_back({"stale-output", cat(job.output, " is from an earlier run, and was left as it was.")});
  }
  return report;
}

bool fails_on(const Job& job, const ModelReport& report) { return !failing_codes(job.options.fail_on, report).empty(); }

void catching_errors(ModelReport& report, const std::function<void()>& work) {
  const auto fail = [&](Status status, const std::string& why) {
    const bool names_file = why.find(report.path) != std::string::npos ||
                            (!report.compared_with.empty() && why.starts_with(report.compared_with));
    report.status = status;
    report.error = names_file ? why : cat(report.path, ": ", why);
    report.next_steps.clear();
  };
  try {
    work();
  } catch (const InputError& error) {
    fail(Status::BadInput, error.what());
  } catch (const SystemError& error) {
    fail(Status::Failed, error.what());
  } catch (const std::bad_alloc&) {
    fail(Status::Failed, "there is too little memory for it; allow the process more");
  } catch (const std::exception& error) {
    fail(Status::Failed, cat("onnxfit failed, which is a bug: ", error.what()));
  }
}

void record(Verification verification, const VerifyOptions& options, ModelReport& report) {
  using Verified = Verification::Status;
  const bool too_little = options.required && report.status == Status::Fits && verification.status != Verified::Passed;
  if (verification.status == Verified::Failed || too_little) report.status = Status::Mismatch;
  append(report.warnings, verification.warnings);
  report.verification = std::move(verification);
}

}  // namespace onnxfit
