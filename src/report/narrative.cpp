#include "report/narrative.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "report/causes.h"
#include "support/percentage.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

using Kind = Block::Kind;
using Verified = Verification::Status;

/// A conditional rule can state its assumption for each of a thousand tensors.
constexpr std::size_t kMostNotesOfAKind = 5;
constexpr std::size_t kMostTensorsNamed = 6;

std::string evidence(const ModelReport& model) {
  return model.evidence_phrase.empty() ? "" : cat(" (", model.evidence_phrase, ")");
}

bool warns(const ModelReport& model, std::string_view code) {
  return std::ranges::count(model.warnings, code, &Note::code) > 0;
}

std::string quantization_loss(const ModelReport& model) {
  if (!warns(model, "quantization-lost") || !model.before || !model.after) return "";
  const std::int64_t all = model.before->quantized_layers;
  const std::int64_t lost = all - model.after->quantized_layers;
  const std::string_view was = model.status == Status::Fixable ? "would be" : "was";
  if (lost <= 0) return cat(", but some quantization ", was, " lost");
  return cat(", but INT8 ", was, " lost", lost < all ? cat(" in ", lost, " of ", all, " layers") : "");
}

std::string problems(const ModelReport& model) {
  const std::vector<Cause> all = causes(model.blockers);
  const auto fixable = std::ranges::count_if(all, [](const Cause& cause) { return cause.first().fixable; });
  if (fixable == 0) return tally(all);
  if (fixable < std::ssize(all)) return cat(tally(all), "; `convert` removes ", fixable, " of them");
  return cat(tally(all), "; `convert` removes ", fixable == 1 ? "it" : "them all", conditions(model));
}

void add_field(Page& page, std::string label, std::string text, Tone tone = Tone::Plain) {
  page.push_back({Kind::Field, std::move(text), std::move(label), tone});
}

void add_notes(Page& page, const std::string& label, const std::vector<Note>& notes, Tone tone) {
  std::map<std::string_view, std::size_t> counts;
  std::size_t left_out = 0;
  for (const Note& note : notes) {
    if (++counts[note.code] > kMostNotesOfAKind) {
      ++left_out;
    } else {
      add_field(page, label, note.message, tone);
    }
  }
  if (left_out > 0) add_field(page, label, cat("And ", left_out, " more like these; `--format json` lists all."), tone);
}

std::string change(std::int64_t before, std::int64_t after) {
  return before == after ? to_text(before) : cat(before, " -> ", after);
}

void add_rewrites(Command command, const ModelReport& model, Page& page) {
  std::vector<std::string> rules;
  rules.reserve(model.rewrites.size());
  for (const Rewrite& rewrite : model.rewrites) rules.push_back(cat(rewrite.rule, " (", rewrite.count, ")"));
  if (!rules.empty()) add_field(page, "rules", join(rules));
  if (!model.before || !model.after || command == Command::Split) return;
  add_field(page, "nodes", change(model.before->nodes, model.after->nodes));
  add_field(page, "opset", change(model.before->opset, model.after->opset));
}

void add_precision(const MixedPrecision& precision, Page& page) {
  add_field(page, precision.type,
            cat(percentage(precision.work), " of the work, with an error of ", two_digits(precision.error)));
  std::map<std::string_view, std::vector<std::string>> by_cause;
  for (const FloatNode& kept : precision.in_float32) by_cause[kept.message].push_back(kept.node);
  for (const auto& [cause, nodes] : by_cause)
    add_field(page, "float32", cat(cause, " (", counted(nodes.size(), "node"), ": ", first_few(nodes), ")"));
}

void add_verification(const Verification& verification, Page& page) {
  const std::string message = sentence(verification.message);
  if (verification.status == Verified::Failed) {
    add_field(page, "differs", message, Tone::Bad);
    if (verification.rule.empty()) return;
    add_field(page, "made by", cat("rule ", verification.rule, ", which computes ", quote(verification.tensor)),
              Tone::Bad);
  } else if (verification.status == Verified::Skipped) {
    add_field(page, "not verified", message, Tone::Caution);
  } else {
    const bool full = verification.status == Verified::Passed;
    add_field(page, full ? "verified" : "partly verified", message, full ? Tone::Good : Tone::Caution);
  }
}

void add_steps(const std::vector<Step>& steps, Page& page) {
  if (!steps.empty()) page.push_back({.kind = Kind::Item, .label = "Next"});
  for (const Step& step : steps) {
    page.push_back({Kind::Step, step.message});
    if (!step.command.empty()) page.push_back({Kind::Command, step.command});
  }
}

/// What the report is about.
std::string model_name(const ModelReport& model) {
  const bool is_part = std::ranges::find(model.notes, "part", &Note::code) != model.notes.end();
  return is_part ? "a part of " + model.path : model.path;
}

std::string split_outcome(const ModelReport& model, const std::string& target) {
  const std::string rest = cat(conditions(model), "; ", numbers(model));
  if (model.parts.size() == 1) return cat(model_name(model), " needs no cut: it fits ", target, rest);
  const Part& part = *std::ranges::find(model.parts, true, &Part::fits);
  return cat(model_name(model), " is split in ", model.parts.size(), ": ", share_of_work(part.work, part.work_known),
             " fits ", target, rest);
}

void add_parts(const ModelReport& model, Page& page) {
  const auto names = [](std::vector<std::string> tensors) {
    for (std::string& name : tensors) name = quote(name);
    return tensors.empty() ? "nothing" : first_few(tensors, kMostTensorsNamed);
  };
  for (const Part& part : model.parts) {
    page.push_back({Kind::Item,
                    cat("for ", part.fits ? model.target : "ONNX Runtime", " (", counted(part.nodes, "node"), ", ",
                        share_of_work(part.work, part.work_known), ")"),
                    part.file, part.fits ? Tone::Good : Tone::Plain});
    page.push_back({Kind::Detail, "takes " + names(part.inputs)});
    page.push_back({Kind::Detail, "gives " + names(part.outputs)});
  }
  std::vector<std::string> reasons;
  for (const Cause& cause : causes(model.blockers)) {
    const std::string reason = cause.first().op.empty() ? cause.first().code : cause.first().op;
    if (!cause.first().fixable && std::ranges::count(reasons, reason) == 0) reasons.push_back(reason);
  }
  if (!reasons.empty()) add_field(page, "cut for", cat(first_few(reasons, kMostTensorsNamed), "; `check` says why"));
}

}  // namespace

bool is_error(Status status) { return status == Status::BadInput || status == Status::Failed; }

Tone tone_of(Status status) {
  if (status == Status::Fits) return Tone::Good;
  return status == Status::Fixable ? Tone::Caution : Tone::Bad;
}

std::string conditions(const ModelReport& model) {
  const bool is_costly = model.work_ratio && warns(model, "more-work");
  return cat(model.assumptions.empty() ? "" : ", under " + counted(model.assumptions.size(), "assumption"),
             quantization_loss(model),
             is_costly ? cat(", at about ", std::llround(*model.work_ratio), " times the work") : "");
}

std::string numbers(const ModelReport& model) {
  const Verified status = model.verification.status;
  const bool steps_apart = warns(model, "rounding-dropped") || warns(model, "quantization-tie");
  if (status == Verified::Passed && model.precision)
    return cat("an error of ", two_digits(model.precision->error), " in ", model.precision->type);
  if (status == Verified::Passed) {
    return cat("same numbers on ONNX Runtime", steps_apart ? ", but for rounding to quantized levels" : "",
               warns(model, "large-half-error") ? "; not so in float16" : "");
  }
  if (status == Verified::Failed) return "not the same results on ONNX Runtime";
  return status == Verified::Partial ? "only partly verified" : "not verified";
}

namespace {

std::string plain_verdict(Command command, const ModelReport& model) {
  if (is_error(model.status)) return "error: " + model.error;
  const Verified verified = model.verification.status;
  if (command == Command::Verify) return cat(model.path, " and ", model.compared_with, ": ", numbers(model));
  const std::string target = model.target + evidence(model);
  const std::string name = model_name(model);
  if (model.status == Status::Mismatch) {
    return cat(name, " was not ", command == Command::Split ? "split" : "converted", " for ", model.target, ": ",
               numbers(model), verified == Verified::Failed ? "" : ", and `--require-verified` asks for a full check");
  }
  if (model.status == Status::Fixable) return cat(name, " does not fit ", target, " as it is: ", problems(model));
  if (model.status == Status::DoesNotFit) return cat(name, " does not fit ", target, ": ", problems(model));
  if (command != Command::Check && model.output.empty() && !model.failed_on.empty()) {
    return cat(name, " was not ", command == Command::Split ? "split" : "converted", ": it would fit ", target,
               conditions(model));
  }
  if (command == Command::Split) return split_outcome(model, target);
  if (command == Command::Check || !model.after) return cat(name, " fits ", target, " as it is");
  return cat(model.output, " fits ", target, conditions(model), "; ", numbers(model));
}

}  // namespace

std::string verdict(Command command, const ModelReport& model) {
  return cat(plain_verdict(command, model),
             model.failed_on.empty() ? "" : "; `--fail-on` found " + join(model.failed_on));
}

Page narrate(Command command, const ModelReport& model) {
  const bool rejected = !model.failed_on.empty();
  Page page = {
      {.kind = Kind::Heading, .text = verdict(command, model), .tone = rejected ? Tone::Bad : tone_of(model.status)}};
  if (model.status == Status::Fixable || model.status == Status::DoesNotFit) {
    for (const Cause& cause : causes(model.blockers)) describe(cause, page);
  }
  const bool written = !model.output.empty();
  if (written && command == Command::Split) {
    add_parts(model, page);
  } else if (written && model.status == Status::DoesNotFit) {
    add_field(page, "wrote", model.output + ", a best effort that does not fit", Tone::Caution);
  } else if (written) {
    add_field(page, "wrote", model.output + (model.after ? ", from " + model.path : ", unchanged"));
  }
  const bool carried_out = written || model.status == Status::Mismatch || (rejected && command != Command::Check);
  if (carried_out) add_rewrites(command, model, page);
  if (carried_out && model.precision) add_precision(*model.precision, page);
  if (carried_out || model.status == Status::Fixable) {
    add_notes(page, carried_out ? "assumes" : "would assume", model.assumptions, Tone::Caution);
    add_notes(page, carried_out ? "changed" : "would change", model.interface_changes, Tone::Caution);
  }
  if (carried_out || (command == Command::Verify && !is_error(model.status))) {
    add_verification(model.verification, page);
  }
  add_notes(page, "warning", model.warnings, Tone::Caution);
  add_notes(page, "note", model.notes, Tone::Plain);
  add_steps(model.next_steps, page);
  return page;
}

}  // namespace onnxfit
