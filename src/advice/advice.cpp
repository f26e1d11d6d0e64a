#include "advice/advice.h"

#include <algorithm>
#include <set>

#include "advice/advised_sizes.h"
#include "advice/advised_values.h"
#include "advice/partition.h"
#include "analysis/selection.h"
#include "job/blockers.h"
#include "opset/schema.h"
#include "rewrite/bounding.h"
#include "support/percentage.h"
#include "support/text.h"
#include "support/wording.h"
#include "target/habits.h"

namespace onnxfit {
namespace {

constexpr std::size_t kMostTensorsNamed = 6;
constexpr std::int64_t kExampleRows = 300;
constexpr const char* kHostTitle = "ONNX Runtime";
/// A cut that keeps less of the work on the target is not worth a second model and a second runtime.
constexpr double kLeastShare = 0.1;
/// Where other options make the whole model fit, a cut is worth mentioning only if it keeps this much on the target.
constexpr double kShareBesideOptions = 0.5;

constexpr double kMostCausesLeft = 0.8;

/// A change to the options that might help.
struct Remedy {
  std::string words;   ///< "with `--allow-retype`"
  std::string caveat;  ///< What the user gives up by it.
  std::function<void(Options&)> apply;
};

/// Every backend takes float, so only other types are worth changing.
bool could_retype(const Job& job, const Model& model) {
  const auto is_other = [](const Value* value) { return value->facts.type != DataType::Float; };
  return !job.options.allow_retype && (std::ranges::any_of(fed_inputs(*model.graph), is_other) ||
                                       std::ranges::any_of(model.graph->outputs(), is_other));
}

std::optional<Remedy> fixed_sizes(const Job& job) {
  std::vector<std::string> shapes;
  for (const NamedShape& shape : advised_sizes(job)) shapes.push_back(to_text(shape));
  if (shapes.empty()) return std::nullopt;
  return Remedy{"with fixed input sizes", " Put in the sizes that you will use.", [shapes](Options& options) {
                  options.shapes.insert(options.shapes.end(), shapes.begin(), shapes.end());
                }};
}

Remedy fixed_value(const NamedValue& value) {
  return {cat("with a fixed value for ", quote(value.name)),
          cat(" Put in the ", quote(value.name), " that you will use: it is then no longer an input."),
          [text = to_text(value)](Options& options) { options.values.push_back(text); }};
}

bool is_stuck_on_sizes(const Fitted& fitted) {
  return std::ranges::any_of(fitted.obstacles, [](const Obstacle& obstacle) { return has_size_from_data(obstacle); });
}

/// What the user asked for on purpose comes first, since the search below gives up the earlier ones first.
std::vector<Remedy> remedies(const Job& job, const Model& original, const Fitted& fitted) {
  const Options& given = job.options;
  std::vector<Remedy> all;
  if (given.opset) all.push_back({"without `--opset`", "", [](Options& options) { options.opset.reset(); }});
  if (!given.disabled_rules.empty()) {
    all.push_back({"without `--disable-rule`", "", [](Options& options) { options.disabled_rules.clear(); }});
  }
  if (given.exact) {
    all.push_back({"without `--exact`", " It then approximates or assumes something, and says what.",
                   [](Options& options) { options.exact = false; }});
  }
  if (!given.assume_known_opset && original.opset() > newest_opset()) {
    all.push_back({"with `--assume-known-opset`", cat(" That reads it as opset ", newest_opset(), "."),
                   [](Options& options) { options.assume_known_opset = true; }});
  }
  if (is_stuck_on_sizes(fitted) && !given.max_rows) {
    all.push_back({"with `--max-rows`", " Put in the most rows that you expect: any further ones are dropped.",
                   [](Options& options) { options.max_rows = kExampleRows; }});
  }
  // The values go before the sizes are worked out, since each branch may need other sizes.
  Job with_values = job;
  std::vector<Remedy> values;
  for (const NamedValue& value : advised_values(job, original, fitted)) {
    values.emplace_back(fixed_value(value)).apply(with_values.options);
  }
  if (std::optional<Remedy> sizes = fixed_sizes(with_values)) all.push_back(std::move(*sizes));
  all.insert(all.end(), values.begin(), values.end());
  if (could_retype(job, original)) {
    all.push_back({"with `--allow-retype`", " An input or output then changes its element type.",
                   [](Options& options) { options.allow_retype = true; }});
  }
  if (is_stuck_on_sizes(fitted) && !given.pad_outputs && !job.splits)
    all.push_back({"with `--pad-outputs`", "", [](Options& options) { options.pad_outputs = true; }});
  return all;
}

/// What fixed sizes cost the user, in sentences that each start with a space.
std::string price_of_bounds(const Fitted& fitted) {
  std::string price;
  for (const std::string_view code : {"output-padded", "output-added", "nms-in-turns"}) {
    for (const std::vector<Note>* notes : {&fitted.interface_changes, &fitted.warnings}) {
      if (const auto note = std::ranges::find(*notes, code, &Note::code); note != notes->end())
        price += " " + note->message;
    }
  }
  return price;
}

Job with(Job job, const std::vector<Remedy>& remedies) {
  for (const Remedy& remedy : remedies) remedy.apply(job.options);
  job.is_trial = true;
  return job;
}

/// What stands in a model's way.
struct Remainder {
  explicit Remainder(const Fitted& fitted) : blockers(fitted.obstacles.size()), price(price_of_bounds(fitted)) {
    std::set<std::pair<std::string_view, std::string_view>> distinct;
    for (const Obstacle& obstacle : fitted.obstacles) {
      const Finding& finding = obstacle.finding;
      distinct.emplace(finding.code, finding.node ? finding.node->op.name() : std::string_view());
    }
    causes = distinct.size();
  }

  /// Fewer nodes of each cause bring the user no closer, since every cause still needs its own way out.
  bool is_less_than(const Remainder& other) const { return causes < other.causes && blockers < other.blockers; }

  std::size_t blockers;
  std::size_t causes;
  std::string price;
};

/// Tries all remedies at once, since some help only together, and then does without each that makes no difference.
std::optional<Step> other_options(const Job& job, const Model& original, const Fitted& fitted) {
  std::vector<Remedy> chosen = remedies(job, original, fitted);
  if (chosen.empty()) return std::nullopt;
  const Remainder now(fitted);
  const Fitted with_all = with(job, chosen).attempt();
  Remainder left(with_all);
  // The opset that served best with all of them will do to tell which are needed.
  const auto attempt_with = [&](const std::vector<Remedy>& remedies) {
    Job trial = with(job, remedies);
    if (!trial.options.opset && with_all.changed) trial.options.opset = with_all.model.opset();
    return trial.attempt();
  };
  // One cause fewer among dozens is no step forward.
  if (!left.is_less_than(now) || static_cast<double>(left.causes) > kMostCausesLeft * static_cast<double>(now.causes))
    return std::nullopt;
  for (std::size_t i = 0; i < chosen.size() && chosen.size() > 1;) {
    std::vector<Remedy> fewer = chosen;
    fewer.erase(fewer.begin() + i);
    if (const Remainder without(attempt_with(fewer)); without.is_less_than(now) && !left.is_less_than(without)) {
      chosen = std::move(fewer);
      left = without;
    } else {
      ++i;
    }
  }
  std::vector<std::string> words;
  std::string caveats;
  for (const Remedy& remedy : chosen) {
    words.push_back(remedy.words);
    caveats += remedy.caveat;
  }
  caveats += left.price;
  const std::string how = join(words, " and ");
  const std::string command = with(job, chosen).command();
  if (left.blockers == 0) return Step{"options", cat("It fits ", how, ".", caveats), command};
  return Step{
      "options-help",
      cat("It comes closer ", how, ": ", counted(left.blockers, "blocker"), " left of ", now.blockers, ".", caveats),
      command};
}

std::optional<Step> fits_version(Job job, const std::string& version) {
  job.options.target = job.targets->related(version).name();
  job.options.rules = job.user_rules->files();  // A built-in target does not bring those of the user's target file.
  job.output.clear();
  job.splits = false;
  job.is_trial = true;
  if (job.options.opset && !job.target().takes_opset(*job.options.opset)) job.options.opset.reset();
  const Fitted fitted = job.attempt();
  if (!fitted.obstacles.empty()) return std::nullopt;
  if (!fitted.changed) return Step{"later-version", cat("If you can upgrade: it fits ", version, " as it is.")};
  return Step{"later-version", cat("If you can upgrade: it fits ", version, " after `convert`."), job.command()};
}

/// Tries the first version that takes every node that stays, or else the newest. If that works, an earlier one may too,
/// with rules that it makes possible, and bisection finds it.
std::optional<Step> later_version(const Job& job, const std::vector<Blocker>& blockers) {
  const std::vector<std::string> versions = job.target().later_versions();
  if (versions.empty()) return std::nullopt;
  auto high = versions.begin();
  for (const Blocker& blocker : blockers) {
    if (blocker.fixable || blocker.follows >= 0) continue;
    high = std::max(high, std::find(versions.begin(), versions.end() - 1, blocker.accepted_from));
  }
  std::optional<Step> earliest = fits_version(job, *high);
  for (auto low = versions.begin(); earliest && low < high;) {
    const auto middle = low + (high - low) / 2;
    if (std::optional<Step> step = fits_version(job, *middle)) {
      earliest = std::move(step);
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return earliest;
}

/// The indices of the nodes that `convert` cannot get rid of.
std::set<int> stuck_nodes(const std::vector<Blocker>& blockers) {
  std::set<int> stuck;
  for (const Blocker& blocker : blockers) {
    if (!blocker.fixable) stuck.insert(blocker.node_index);
  }
  return stuck;
}

std::optional<Step> fixed_size_selection(const Model& original, const std::set<int>& stuck) {
  std::optional<Step> step;
  for_each_node(*original.graph, [&](const Node& node) {
    if (step || !node.output()) return;
    const std::optional<Selection> selection = as_selection(*node.output());
    const auto is_stuck = [&](const Node* part) { return stuck.contains(part->origin); };
    if (!selection || std::ranges::none_of(selection->nodes, is_stuck)) return;
    step = Step{"fixed-size-selection",
                cat("The model picks the elements of ", quote(selection->data->name), " where ",
                    quote(plain_mask(selection->mask)->name),
                    " is true, as `x[mask]` does. Export it so that sizes stay fixed: return the tensor and the mask, "
                    "and pick on the host; or use `torch.where(mask, x, 0)` if zeros will do.")};
  });
  return step;
}

std::optional<Step> cut(Job job, const Fitted& fitted, double least_share, std::vector<Part>& parts) {
  const std::optional<Partition> found = job.splits ? std::nullopt : find_partition(job, fitted, least_share);
  if (!found || !host_takes_rest(job, *found)) return std::nullopt;
  parts = parts_of(*found);
  std::vector<std::string> tensors;
  std::unordered_set<const Value*> seen;
  std::vector<std::string> rest;
  std::string share;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Piece& piece = found->pieces[i];
    for (const Value* input : piece.ends.inputs) {
      if (input->producer() && seen.insert(input).second) tensors.push_back(quote(input->name));
    }
    if (piece.side == Side::Target) {
      share = share_of_work(piece.share, parts[i].work_known);
    } else {
      rest.push_back(cat(counted(parts[i].nodes, "node"), piece.side == Side::Before ? " before it" : " after it"));
    }
  }
  const std::string where = tensors.empty() ? "" : " at " + first_few(tensors, kMostTensorsNamed);
  const std::string runner =
      job.target().info().title.starts_with(kHostTitle) ? cat("a recent ", kHostTitle) : kHostTitle;
  const std::string host = rest.empty() ? "" : cat(", and ", runner, " runs the ", join(rest, " and the "));
  job.splits = true;
  job.output = default_output(job.path, job.target().name());
  job.output.resize(job.output.rfind('.'));
  return Step{"cut",
              cat("Cut the model", where, ": ", share, " stays on ", job.target().info().title, host, ".",
                  found->work_known
                      ? ""
                      : " That share depends on the data; `split` measures it in a run, and may then cut elsewhere."),
              job.command()};
}

/// Ops that the standard lacks can be plugins anywhere, and standard ones where the backend looks plugins up by name.
std::optional<Step> plugin(const Job& job, const std::vector<Blocker>& blockers) {
  const Target& target = job.target();
  std::set<std::string> options;
  for (const Blocker& blocker : blockers) {
    if (blocker.fixable || blocker.op.empty() || target.has_op(Op::named(blocker.op, blocker.domain))) continue;
    // No plugin cures what an exporter left broken, or left to PyTorch.
    if (blocker.op == "ATen" || blocker.code == "invalid-node") return std::nullopt;
    if (op_exists(Op::named(blocker.op, blocker.domain)) && !habits_of(target).plugins_for_ops) continue;
    if (std::ranges::count(job.options.deny_ops, blocker.op) > 0) continue;
    options.insert(
        cat("`--allow-op ", shell_word(cat(blocker.domain, blocker.domain.empty() ? "" : "::", blocker.op)), "`"));
  }
  if (options.empty()) return std::nullopt;
  return Step{"plugin", cat("If you have ", options.size() == 1 ? "a plugin" : "plugins", " of your own",
                            ", say so with ", first_few({options.begin(), options.end()}), ".")};
}

std::optional<Step> own_rule(const Job& job, const std::vector<Blocker>& blockers) {
  std::set<std::string> ops;
  for (const Blocker& blocker : blockers) {
    if (blocker.fixable || blocker.code != "unsupported-op" || blocker.op == "ATen") continue;
    const Op op = Op::named(blocker.op, blocker.domain);
    const auto is_for_it = [&](const UserRule& rule) { return rule.function().op.name() == op.name(); };
    if (!op_exists(op) && std::ranges::none_of(job.user_rules->all(), is_for_it)) ops.emplace(op.qualified());
  }
  if (ops.empty()) return std::nullopt;
  return Step{"own-rule", cat("If you can write ", first_few({ops.begin(), ops.end()}),
                              " in standard ops, give that as a rule of your own with `--rules FILE`.")};
}

/// The first tensor without a type or a rank that a plugin hands to another node.
std::optional<Step> declare_tensor(const Model& original, const Fitted& fitted, const std::set<int>& stuck) {
  const auto is_undecided = [](const Obstacle& obstacle) { return obstacle.finding.undecided; };
  if (std::ranges::none_of(fitted.obstacles, is_undecided)) return std::nullopt;
  const std::unordered_set<int> kept = kept_nodes(fitted);
  std::optional<Step> step;
  for_each_node(*original.graph, [&](const Node& node) {
    if (step || op_exists(node.op) || !kept.contains(node.origin) || stuck.contains(node.origin)) return;
    for (const Value* output : node.outputs()) {
      if (!output || (output->facts.type != DataType::Undefined && output->facts.shape)) continue;
      if (std::ranges::all_of(output->uses(), [](const Use& use) { return use.node->is_sink(); })) continue;
      step = Step{"declare-tensor", cat("Say what ", node.op, " gives, with `--tensor ",
                                        shell_word(output->name + ":TYPE:SIZES"), "`, as in NAME:float:1x100x4.")};
      return;
    }
  });
  return step;
}

}  // namespace

std::vector<Step> ways_to_fit(const Job& job, const Model& original, const Fitted& fitted,
                              const std::vector<Blocker>& blockers, std::vector<Part>& parts) {
  const std::optional<Step> options = other_options(job, original, fitted);
  // Padding has a price, so the other ways are worth knowing too.
  if (options && options->code == "options" && !is_stuck_on_sizes(fitted)) {
    const std::optional<Step> instead = cut(job, fitted, kShareBesideOptions, parts);
    return instead ? std::vector{*options, *instead} : std::vector{*options};
  }
  const std::set<int> stuck = stuck_nodes(blockers);
  // Any other advice would rest on what is not known yet.
  if (std::optional<Step> declare = declare_tensor(original, fitted, stuck)) return {*declare};
  std::vector<Step> steps;
  for (const std::optional<Step>& step :
       {options, cut(job, fitted, kLeastShare, parts), fixed_size_selection(original, stuck),
        later_version(job, blockers), plugin(job, blockers), own_rule(job, blockers)}) {
    if (step) steps.push_back(*step);
  }
  return steps;
}

std::optional<Step> way_to_fit_whole(const Job& job, const Model& original, const Fitted& fitted) {
  Job converting = job;
  converting.splits = false;
  converting.output.clear();
  std::optional<Step> step = other_options(converting, original, fitted);
  return step && step->code == "options" ? step : std::nullopt;
}

std::vector<Step> ways_to_assume_less(const Job& job, const Model& original, const Fitted& fitted) {
  if (fitted.assumptions.empty() || !could_retype(job, original)) return {};
  Job retyping = job;
  retyping.options.allow_retype = true;
  const Fitted other = retyping.attempt();
  if (!other.obstacles.empty() || other.assumptions.size() >= fitted.assumptions.size()) return {};
  return {{"retype",
           cat("With `--allow-retype`, which changes the element type of an input or output, it needs ",
               other.assumptions.empty() ? "no assumption." : "fewer assumptions."),
           retyping.command()}};
}

std::vector<Step> ways_to_suppress_faster(const Job& job, const Fitted& fitted) {
  static constexpr std::int64_t kUsualCandidates = 1000;
  const auto takes_turns = [](const Fitted& each) {
    return std::ranges::count(each.warnings, "nms-in-turns", &Note::code) > 0;
  };
  const bool has_plugin = job.target().has_op("BatchedNMS_TRT") || job.target().has_op("EfficientNMS_TRT");
  if (!takes_turns(fitted) || !has_plugin || job.options.max_rows || job.options.exact) return {};
  const Job limited = with(job, {{.apply = [](Options& options) { options.max_rows = kUsualCandidates; }}});
  if (const Fitted other = limited.attempt(); !other.obstacles.empty() || takes_turns(other)) return {};
  return {{"nms-plugin",
           cat("If at most ", kUsualCandidates, " boxes pass the score threshold, ", job.target().info().title,
               "'s own NMS plugin can do that in one step:"),
           limited.command()}};
}

std::vector<Step> ways_to_verify(const Job& job, const Verification& verification) {
  if (verification.status != Verification::Status::Failed) {
    return {
        {"data", "Give inputs and the outputs that you expect with `--data DIR`, or do without `--require-verified`."}};
  }
  std::vector<Step> steps;
  if (!verification.rule.empty()) {
    Job without = job;
    without.options.disabled_rules.push_back(verification.rule);
    // `split` leaves to ONNX Runtime whatever does not fit.
    if (job.splits || without.attempt().obstacles.empty()) {
      steps.push_back({"disable-rule", "Try it without that rule:", without.command()});
    }
  }
  steps.push_back({"tolerance", "If the difference is small enough for you, allow it with `--rtol` and `--atol`."});
  return steps;
}

}  // namespace onnxfit
