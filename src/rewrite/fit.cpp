#include "rewrite/fit.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>
#include <utility>

#include "analysis/analyse.h"
#include "graph/queries.h"
#include "opset/schema.h"
#include "rewrite/beliefs.h"
#include "rewrite/bounding.h"
#include "rewrite/driver.h"
#include "rewrite/frame.h"
#include "rewrite/pass.h"
#include "rewrite/simplifier.h"
#include "rewrite/tidy.h"

namespace onnxfit {
namespace {

bool is_caution(const Finding& finding) { return finding.warning && (!finding.node || finding.node->made_by.empty()); }

void drop_repeats(std::vector<Note>& notes) {
  std::set<std::tuple<std::string, std::string, std::string>> seen;
  std::erase_if(notes, [&](const Note& note) { return !seen.emplace(note.code, note.message, note.tensor).second; });
}

/// One go at a fresh model, for one opset.
class Attempt {
 public:
  Attempt(Model model, const FitSetting& setting, const RuleBook& rules, const FitOptions& options)
      : fitted_{std::move(model)},
        setting_(setting),
        rules_(rules),
        options_(options),
        driver_(fitted_, setting, rules, options.trace) {}

  /// With `flawed`, inputs and outputs may be retyped for the sake of those nodes. `simplifies` says whether the
  /// simplifier may run, and is cleared unless it changes something.
  Fitted run(const std::set<int>* flawed, Bounding* bounding, bool& simplifies) && {
    bounding_ = bounding;
    Model& model = fitted_.model;
    fitted_.interface_changes = freeze_initializers(model);
    for_each_node(*model.graph, [](Node& node) {
      node.opaque = is_opaque(node);
      node.analysed = node.analysed && !node.opaque;
    });
    RuleBook waiting = rules_;
    edit_model(waiting, flawed, false);
    driver_.run();
    if (edit_model(waiting, flawed, true)) driver_.run();
    simplifies = simplifies && simplify();
    stamp(model, setting_.opset, setting_.target);
    share_duplicates(*model.graph, setting_.target);
    assign_names(*model.graph);
    std::ranges::move(mend_interface(model, setting_.target), std::back_inserter(fitted_.interface_changes));
    for (const auto notes :
         {&Fitted::assumptions, &Fitted::warnings, &Fitted::fp16_hazards, &Fitted::interface_changes}) {
      drop_repeats(fitted_.*notes);
    }
    believe(model);
    list_obstacles();
    fitted_.changed = true;
    return std::move(fitted_);
  }

 private:
  bool simplify() {
    bool is_legal = true;
    if (driver_.is_stuck())
      for_each_node(*fitted_.model.graph, [&](const Node& node) { is_legal &= !is_refused(node, setting_.target); });
    Simplifier simplifier(fitted_.model, setting_, rules_, options_, driver_);
    const bool changed = is_legal && simplifier.run();
    fitted_.wanted_opsets = simplifier.wanted_opsets();
    if (changed) driver_.run();
    return changed;
  }

  /// Leaves in `rules` those that want another turn. Returns whether any changed the model.
  bool edit_model(RuleBook& rules, const std::set<int>* flawed, bool lowered) {
    const std::set<int> none;
    bool analysed = false;
    bool changed = false;
    for (const Rule* rule : std::exchange(rules, {})) {
      if (rule->stage != Stage::Model) continue;
      if (!std::exchange(analysed, true)) analyse_again(fitted_.model);
      PassContext context{fitted_.model, setting_, flawed != nullptr, flawed ? *flawed : none, rules_, lowered};
      context.bounding = bounding_;
      const bool edited = rule->edit(context);
      if (context.wants_second_turn) rules.push_back(rule);
      if (!edited) continue;
      changed = true;
      analysed = false;
      forget_analysis(*fitted_.model.graph);
      context.record.rules.push_back(rule);
      driver_.record(context.record, context.rewritten);
      std::ranges::move(context.interface_changes, std::back_inserter(fitted_.interface_changes));
    }
    return changed;
  }

  void list_obstacles() {
    std::set<const Node*> listed;
    for (Finding& finding : review_model_again(fitted_.model, setting_.target)) {
      if (is_caution(finding)) fitted_.cautions.push_back(finding);
      if (finding.warning) continue;
      listed.insert(finding.node);
      std::string why = finding.node ? driver_.why(*finding.node) : "";
      fitted_.obstacles.push_back({std::move(finding), std::move(why)});
    }
    for_each_node(*fitted_.model.graph, [&](Node& node) {
      if (!node.op.domain().empty() || node.opset == setting_.opset || listed.contains(&node)) return;
      if (auto finding = spell(node, setting_.opset, Reach::OwnGraph))
        fitted_.obstacles.push_back({std::move(*finding), driver_.why(node)});
    });
  }

  Fitted fitted_;
  const FitSetting& setting_;
  const RuleBook& rules_;
  const FitOptions& options_;
  Driver driver_;
  Bounding* bounding_ = nullptr;
};

/// The model's own opset first, so that what the target accepts stays as it is.
std::vector<int> opsets_to_try(int own, const Target& target, const FitOptions& options) {
  if (options.opset) return {*options.opset};
  std::vector<int> opsets = target.preferred_opsets();
  std::erase(opsets, own);
  if (target.takes_opset(own)) opsets.insert(opsets.begin(), own);
  if (const int wished = options.wished_opset.value_or(0); wished > own && target.takes_opset(wished)) {
    std::erase(opsets, wished);
    opsets.insert(opsets.begin(), wished);
  }
  return opsets;
}

std::set<int> flawed_nodes(const Fitted& fitted) {
  std::set<int> origins;
  for (const Obstacle& obstacle : fitted.obstacles) {
    if (obstacle.finding.node) origins.insert(obstacle.finding.node->origin);
  }
  for (const auto& [origin, trace] : fitted.traces) {
    if (!trace.assumptions.empty()) origins.insert(origin);
  }
  return origins;
}

/// What another opset may spare a model that fits: assumptions, and then the loss of its quantization.
std::pair<std::size_t, bool> drawbacks(const Fitted& fitted) {
  return {fitted.assumptions.size(), std::ranges::count(fitted.warnings, "quantization-lost", &Note::code) > 0};
}

bool is_better(const Fitted& a, const Fitted& b) {
  if (a.obstacles.size() != b.obstacles.size()) return a.obstacles.size() < b.obstacles.size();
  return a.obstacles.empty() && drawbacks(a) < drawbacks(b);
}

/// The model without any rewriting, and what stands against it.
Fitted as_it_is(Model model, const Target& target, const std::vector<Finding>* known) {
  Fitted fitted{std::move(model)};
  std::vector<Finding> findings = known ? *known : review_model_again(fitted.model, target);
  for (Finding& finding : findings) {
    if (is_caution(finding)) fitted.cautions.push_back(finding);
    if (!finding.warning) fitted.obstacles.push_back({std::move(finding), ""});
  }
  return fitted;
}

/// Makes attempts at one model, and keeps the best.
class Fitter {
 public:
  Fitter(const std::function<Model()>& load, Fitted untouched, const Target& target, RuleBook rules,
         const FitOptions& options)
      : load_(load),
        target_(target),
        rules_(std::move(rules)),
        options_(options),
        beliefs_(beliefs_about(untouched.model)) {
    std::erase_if(rules_, [&](const Rule* rule) { return std::ranges::count(options.disabled_rules, rule->name) > 0; });
    learn_blockers(untouched);
    spare_ = std::move(untouched.model);
  }

  Fitted run() && {
    const std::vector<int> opsets = opsets_to_try(spare_->opset(), target_, options_);
    const int favourite = options_.opset.value_or(target_.preferred_opsets().at(0));
    std::map<int, std::set<int>> flawed;
    for (const int opset : opsets) {
      Fitted fitted = attempt({opset});
      flawed[opset] = flawed_nodes(fitted);
      // Of two failures, that in the opset which suits the target best has the truest reasons.
      const bool clearer = best_ && opset == favourite && !best_->obstacles.empty() && !is_better(*best_, fitted);
      if (!best_ || clearer || is_better(fitted, *best_)) keep(std::move(fitted), {opset});
      // The model's own opset may fit only with drawbacks that the target's favourite does without.
      const bool may_improve = drawbacks(*best_) != drawbacks({}) && !flawed.contains(favourite);
      if (best_->obstacles.empty() && (!may_improve || options_.first_fit)) break;
    }
    // Retyping is worth it if that makes the model fit, or spares it an assumption.
    for (const int opset : opsets) {
      const bool flawless = best_->obstacles.empty() && (best_->assumptions.empty() || options_.first_fit);
      if (!options_.allow_retype || flawless || !flawed.contains(opset)) break;
      const Plan plan{opset, &flawed[opset]};
      if (Fitted fitted = attempt(plan); is_better(fitted, *best_)) keep(std::move(fitted), plan);
    }
    if (flaws(*best_) != Flaws{} && !beliefs_.empty() && !options_.exact) try_beliefs();
    if (options_.simplify && !options_.opset && best_->obstacles.empty()) try_later_opsets();
    return std::move(*best_);
  }

 private:
  struct Plan {
    int opset = 0;
    const std::set<int>* retype_for = nullptr;  ///< The nodes for whose sake inputs and outputs may be retyped.
    std::vector<Note> beliefs;
  };

  /// The obstacles, and the assumptions other than beliefs. A belief is the lesser evil, since the file suggests it.
  using Flaws = std::pair<std::size_t, std::size_t>;
  Flaws flaws(const Fitted& fitted) const {
    const auto is_other = [&](const Note& note) { return std::ranges::count(beliefs_, note) == 0; };
    const bool counts_assumptions = fitted.obstacles.empty() && !options_.first_fit;
    return {fitted.obstacles.size(), counts_assumptions ? std::ranges::count_if(fitted.assumptions, is_other) : 0};
  }

  /// A spelled-out LayerNormalization is worth the opset that has the op.
  void try_later_opsets() {
    const std::set<int> wanted = best_->wanted_opsets;
    for (const int opset : std::views::reverse(wanted)) {
      if (!target_.takes_opset(opset)) continue;
      Plan plan = plan_;
      plan.opset = opset;
      Fitted fitted = attempt(plan);
      const bool is_simpler = count_nodes(*fitted.model.graph) < count_nodes(*best_->model.graph);
      if (is_simpler && !is_better(*best_, fitted)) return keep(std::move(fitted), plan);
    }
  }

  /// Tries all beliefs at once, since some help only together, and then does without each that makes no difference.
  void try_beliefs() {
    Plan plan = plan_;
    plan.beliefs = beliefs_;
    Fitted believing = attempt(plan);
    if (flaws(believing) >= flaws(*best_)) return;
    keep(std::move(believing), plan);
    if (options_.first_fit) return;
    for (const Note& belief : beliefs_) {
      plan = plan_;
      std::erase(plan.beliefs, belief);
      if (plan.beliefs.empty()) return;
      if (Fitted fitted = attempt(plan); flaws(fitted) <= flaws(*best_)) keep(std::move(fitted), plan);
    }
  }

  Fitted attempt(const Plan& plan) {
    return with_bounds(options_, bounded_, [&](Bounding* bounding) { return attempt(plan, bounding); });
  }

  Fitted attempt(const Plan& plan, Bounding* bounding, bool simplifies = true) {
    if (options_.trace) {
      options_.trace(cat("Trying opset ", plan.opset, plan.retype_for ? ", with retyping" : "",
                         bounding ? ", with bounds" : "",
                         plan.beliefs.empty() ? "" : cat(", with ", counted(plan.beliefs.size(), "belief"))));
    }
    const bool doubts = plan.beliefs.size() < beliefs_.size();
    const FitSetting setting{target_, plan.opset, options_.exact, doubts ? &blockers_ : nullptr};
    Model model = spare_ ? *std::exchange(spare_, std::nullopt) : load_();
    doubt(model, plan.beliefs);
    Fitted fitted = Attempt(std::move(model), setting, rules_, options_).run(plan.retype_for, bounding, simplifies);
    // A limit can be about more than a node's neighbours, and simplifying must never cost the fit.
    const auto is_at_node = [](const Obstacle& obstacle) { return obstacle.finding.node != nullptr; };
    if (simplifies && std::ranges::any_of(fitted.obstacles, is_at_node)) return attempt(plan, bounding, false);
    add_notes(fitted.assumptions, plan.beliefs);
    // In another opset, or with other types, a node may have a blocker that was put down to the doubt.
    return doubts && learn_blockers(fitted) ? attempt(plan, bounding) : std::move(fitted);
  }

  /// Returns whether any is new that doubt could have caused.
  bool learn_blockers(const Fitted& fitted) {
    bool learned = false;
    for (const Obstacle& obstacle : fitted.obstacles) {
      const Finding& finding = obstacle.finding;
      if (finding.node && finding.node->made_by.empty() && (finding.undecided || finding.dynamic_size))
        learned |= blockers_.emplace(finding.node->origin, finding.code).second;
    }
    return learned;
  }

  void keep(Fitted fitted, const Plan& plan) {
    best_ = std::move(fitted);
    plan_ = plan;
  }

  const std::function<Model()>& load_;
  const Target& target_;
  RuleBook rules_;
  const FitOptions& options_;
  std::vector<Note> beliefs_;
  std::set<std::pair<int, std::string>> blockers_;
  std::set<int> bounded_;       // The origins of the nodes that an earlier attempt could remove only with bounds.
  std::optional<Model> spare_;  // A copy that no attempt has used yet.
  std::optional<Fitted> best_;
  Plan plan_;
};

}  // namespace

Fitted fit(const std::function<Model()>& load, const Target& target, const RuleBook& rules, const FitOptions& options) {
  Model model = load();
  const int opset = model.opset();
  // The caller's findings point into its own copy, so they will do only for a model that is going to be rewritten.
  Fitted untouched = as_it_is(std::move(model), target, opset > newest_opset() ? nullptr : options.blockers);
  const bool will_do = untouched.obstacles.empty() && std::ranges::none_of(untouched.cautions, &Finding::avoided) &&
                       !has_outputs_to_pad(untouched.model, options);
  // An opset that is too new to be understood cannot be rewritten either.
  if (opset > newest_opset()) return untouched;
  const bool may_stay = will_do && options.opset.value_or(opset) == opset && !(options.wished_opset > opset);
  if (may_stay && !options.simplify && !options.sizes_fixed) return untouched;
  Fitted fitted = Fitter(load, std::move(untouched), target, rules, options).run();
  const bool is_gain = !fitted.rewrites.empty() && fitted.obstacles.empty() && fitted.assumptions.empty();
  return may_stay && !is_gain ? as_it_is(load(), target, nullptr) : std::move(fitted);
}

}  // namespace onnxfit
