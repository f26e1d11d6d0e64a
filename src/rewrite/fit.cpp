#include "rewrite/fit.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "analysis/analyse.h"
#include "opset/schema.h"
#include "rewrite/driver.h"
#include "rewrite/frame.h"
#include "rewrite/pass.h"
#include "rewrite/tidy.h"

namespace onnxfit {
namespace {

bool blocks(const Finding& finding) { return !finding.warning; }

bool is_caution(const Finding& finding) { return finding.warning && (!finding.node || finding.node->made_by.empty()); }

void drop_repeats(std::vector<Note>& notes) {
  std::set<std::tuple<std::string, std::string, std::string>> seen;
  std::erase_if(notes, [&](const Note& note) { return !seen.emplace(note.code, note.message, note.tensor).second; });
}

/// One go at a fresh model, for one opset.
class Attempt {
 public:
  Attempt(Model model, const Setting& setting, const RuleBook& rules, const FitOptions& options)
      : fitted_{std::move(model)}, setting_(setting), rules_(rules), driver_(fitted_, setting, rules, options.trace) {}

  /// With `troubled`, inputs and outputs may be retyped for the sake of those nodes.
  Fitted run(const std::set<int>* troubled) && {
    Model& model = fitted_.model;
    fitted_.interface_changes = freeze_initializers(model);
    RuleBook waiting = rules_;
    edit_model(waiting, troubled, false);
    driver_.run();
    if (edit_model(waiting, troubled, true)) driver_.run();
    stamp(model, setting_.opset, setting_.target);
    share_duplicates(*model.graph, setting_.target);
    assign_names(*model.graph);
    std::ranges::move(mend_interface(model, setting_.target), std::back_inserter(fitted_.interface_changes));
    for (const auto notes :
         {&Fitted::assumptions, &Fitted::warnings, &Fitted::fp16_hazards, &Fitted::interface_changes}) {
      drop_repeats(fitted_.*notes);
    }
    list_obstacles();
    fitted_.changed = true;
    return std::move(fitted_);
  }

 private:
  /// Leaves in `rules` those that want another turn. Returns whether any changed the model.
  bool edit_model(RuleBook& rules, const std::set<int>* troubled, bool lowered) {
    const std::set<int> none;
    bool analysed = false;
    bool changed = false;
    for (const Rule* rule : std::exchange(rules, {})) {
      if (rule->stage != Stage::Model) continue;
      if (!std::exchange(analysed, true)) analyse(fitted_.model);
      PassContext context{fitted_.model, setting_, troubled != nullptr, troubled ? *troubled : none, rules_, lowered};
      const bool edited = rule->edit(context);
      if (context.wants_second_turn) rules.push_back(rule);
      if (!edited) continue;
      changed = true;
      analysed = false;
      context.record.rules.push_back(rule);
      driver_.record(context.record, context.rewritten);
      std::ranges::move(context.interface_changes, std::back_inserter(fitted_.interface_changes));
    }
    return changed;
  }

  void list_obstacles() {
    std::set<const Node*> listed;
    for (Finding& finding : review_model(fitted_.model, setting_.target)) {
      if (is_caution(finding)) fitted_.cautions.push_back(finding);
      if (!blocks(finding)) continue;
      listed.insert(finding.node);
      std::string why = finding.node ? driver_.why(*finding.node) : "";
      fitted_.obstacles.push_back({std::move(finding), std::move(why)});
    }
    for_each_node(*fitted_.model.graph, [&](Node& node) {
      if (!node.domain.empty() || node.opset == setting_.opset || listed.contains(&node)) return;
      if (auto finding = spell(node, setting_.opset, Reach::OwnGraph))
        fitted_.obstacles.push_back({std::move(*finding), driver_.why(node)});
    });
  }

  Fitted fitted_;
  const Setting& setting_;
  const RuleBook& rules_;
  Driver driver_;
};

/// The model's own opset first, so that what the target accepts stays as it is.
std::vector<int> opsets_to_try(int own, const Target& target, const FitOptions& options) {
  if (options.opset) return {*options.opset};
  std::vector<int> opsets = target.preferred_opsets();
  std::erase(opsets, own);
  if (target.takes_opset(own)) opsets.insert(opsets.begin(), own);
  return opsets;
}

std::set<int> troubled_nodes(const Fitted& fitted) {
  std::set<int> origins;
  for (const Obstacle& obstacle : fitted.obstacles) {
    if (obstacle.finding.node) origins.insert(obstacle.finding.node->origin);
  }
  for (const auto& [origin, trace] : fitted.traces) {
    if (!trace.assumptions.empty()) origins.insert(origin);
  }
  return origins;
}

bool is_better(const Fitted& a, const Fitted& b) {
  if (a.obstacles.size() != b.obstacles.size()) return a.obstacles.size() < b.obstacles.size();
  return a.obstacles.empty() && a.assumptions.size() < b.assumptions.size();
}

/// The result for a model that needs no rewriting, or whose opset is too new to be understood.
std::optional<Fitted> as_it_is(Model& model, const Target& target, const FitOptions& options) {
  const bool unknown = model.opset() > newest_opset();
  if (!unknown && (options.opset.value_or(model.opset()) != model.opset() ||
                   std::ranges::any_of(review_frame(model, target), blocks))) {
    return std::nullopt;
  }
  std::vector<Obstacle> obstacles;
  std::vector<Finding> cautions;
  for (Finding& finding : review_model(model, target)) {
    if (finding.avoided && !unknown) return std::nullopt;
    if (is_caution(finding)) cautions.push_back(finding);
    if (blocks(finding)) obstacles.push_back({std::move(finding), ""});
  }
  if (!unknown && !obstacles.empty()) return std::nullopt;
  return Fitted{.model = std::move(model), .obstacles = std::move(obstacles), .cautions = std::move(cautions)};
}

}  // namespace

Fitted fit(const std::function<Model()>& load, const Target& target, const RuleBook& rules, const FitOptions& options) {
  std::optional<Model> first = load();
  if (auto fitted = as_it_is(*first, target, options)) return std::move(*fitted);

  RuleBook enabled = rules;
  std::erase_if(enabled, [&](const Rule* rule) { return std::ranges::count(options.disabled_rules, rule->name) > 0; });
  const std::vector<int> opsets = opsets_to_try(first->opset(), target, options);
  const int favourite = options.opset.value_or(target.preferred_opsets().at(0));
  std::optional<Fitted> best;
  const auto attempt = [&](int opset, const std::set<int>* troubled) {
    if (options.trace) options.trace(cat("Trying opset ", opset, troubled ? ", with retyping" : ""));
    const Setting setting{target, opset, options.exact};
    Model model = first ? *std::exchange(first, std::nullopt) : load();
    Fitted fitted = Attempt(std::move(model), setting, enabled, options).run(troubled);
    std::set<int> trouble = troubled_nodes(fitted);
    // Of two failures, that in the opset which suits the target best has the truest reasons.
    const bool clearer =
        best && opset == favourite && !troubled && !best->obstacles.empty() && !is_better(*best, fitted);
    if (!best || clearer || is_better(fitted, *best)) best = std::move(fitted);
    return trouble;
  };

  std::map<int, std::set<int>> troubled;
  for (const int opset : opsets) {
    troubled[opset] = attempt(opset, nullptr);
    // The model's own opset may fit only under assumptions that the target's favourite does without.
    const bool may_improve = !best->assumptions.empty() && !troubled.contains(favourite);
    if (best->obstacles.empty() && !may_improve) break;
  }
  // Retyping is worth it if that makes the model fit, or spares it an assumption.
  for (const int opset : opsets) {
    const bool flawless = best->obstacles.empty() && best->assumptions.empty();
    if (!options.allow_retype || flawless || !troubled.contains(opset)) break;
    attempt(opset, &troubled[opset]);
  }
  return std::move(best.value());
}

}  // namespace onnxfit
