#include "verify/trials.h"

#include <algorithm>
#include <list>
#include <set>

#include "io/naming.h"
#include "support/text.h"
#include "verify/inputs.h"
#include "verify/nudges.h"
#include "verify/scope.h"
#include "verify/size_plans.h"

namespace onnxfit::verify {
namespace {

constexpr std::int64_t kEnoughBytes = 1 << 29;  // Trials are kept for the second model, so large ones must be few.
constexpr std::size_t kMostInputsNamed = 4;
// Bounds on the search for inputs that take a branch: in sizes that are worked out, and in runs.
constexpr int kMostNudges = 160;
constexpr int kMostProbes = 64;
constexpr int kEnoughVisits = 3;

std::int64_t byte_size(const Data& data) {
  std::int64_t bytes = 0;
  for (const auto& [name, datum] : data) {
    for (const TensorPtr& item : datum.items) bytes += item->byte_size();
  }
  return bytes;
}

/// The file's word counts only where an assumption rests on it.
Believed believed_under(const std::vector<Note>& assumptions) {
  return [&assumptions, all = assumes(assumptions, {"declared-sizes", "declared-ranks"})](const Value& value) {
    return all || std::ranges::count(assumptions, value.name, &Note::tensor) > 0 ||
           (value.is_graph_output() && assumes(assumptions, {"fixed-rank"}));
  };
}

std::set<std::string> names_assumed_equal(const std::vector<Note>& assumptions) {
  std::set<std::string> names;
  for (const Note& assumption : assumptions) {
    if (assumption.code == "equal-sizes") names.insert(assumption.tensor);
  }
  return names;
}

class Search {
 public:
  Search(const Task& task, const Ports& ports, Runner& runner, const std::vector<Part>& watched)
      : task_(task),
        ports_(ports),
        runner_(runner),
        solver_(*task.original.graph, ports, believed_under(task.assumptions)),
        maker_(ports, *task.original.graph, *task.rewritten.graph, task.assumptions, task.options.seed),
        tied_(names_assumed_equal(task.assumptions)),
        may_be_empty_(!assumes(task.assumptions, {"not-empty", "no-empty-axis"})) {
    for (const Part& part : watched) {
      const Model& other = part.model == &task.original ? task.rewritten : task.original;
      watches_.emplace_back(part, other, solver_.decisions(), task.assumptions, !watches_.empty());
      std::ranges::copy(watches_.back().branches(), std::back_inserter(trials_.branches));
    }
  }

  Trials run() {
    const auto unmakeable = std::ranges::find_if(ports_, [](const Port& port) { return !can_make(port.facts()); });
    for (const DataSet& set : task_.given) run_given(set, unmakeable == ports_.end());
    if (unmakeable == ports_.end()) {
      run_generated();
    } else {
      give_up(Fault::Unsupported,
              cat("no values can be made for ", quote(unmakeable->name()), ", ", unmakeable->facts()));
    }
    return std::move(trials_);
  }

 private:
  /// How a trial was generated.
  struct Origin {
    std::size_t trial = 0;
    SizeWish wish;
  };

  bool is_hopeless() const { return !trials_.failed.empty() && (trials_.too_large() || !runner_.loaded()); }
  void give_up(Fault fault, std::string why) { trials_.failed.push_back({.result = {fault, std::move(why)}}); }
  void warn(std::string message) { trials_.warnings.push_back({"weak-evidence", std::move(message)}); }

  bool attempt(Trial trial) {
    trial.result = runner_.run(trial.inputs);
    const bool ok = trial.result.ok();
    if (ok) {
      kept_bytes_ += byte_size(trial.inputs) + byte_size(trial.result.outputs);
      for (BranchWatch& watch : watches_) trial.taken.merge(watch.taken(trial.inputs));
      taken_.insert(trial.taken.begin(), trial.taken.end());
    }
    if (!ok && !trials_.failed.empty()) trial.inputs.clear();
    (ok ? trials_.ran : trials_.failed).push_back(std::move(trial));
    return ok;
  }

  void run_given(const DataSet& set, bool can_complete) {
    if (is_hopeless()) return;
    Data inputs = set.inputs;
    if (ports_.size() > task_.inputs.size() && can_complete) {
      const Sizes sizes = solver_.solve({planned_sizes(solver_.axes(), {}, SizeVariant::First)});
      if (is_affordable(sizes)) inputs.merge(maker_.make(sizes, Style::Plain));
    }
    if (attempt({set.name, std::move(inputs)})) return;
    trials_.warnings.push_back(
        {"data-skipped", cat(set.name, " was not used to compare the models, since it does not run: ",
                             trials_.failed.back().result.message)});
  }

  Trial::Kind kind_of(const Sizes& sizes) const {
    Trial::Kind kind = Trial::Kind::Generated;
    for (std::size_t i = 0; i < sizes.of_axes.size(); ++i) {
      const Axis& axis = solver_.axes()[i];
      if (!axis.fixed && sizes.of_axes[i] == 0) return Trial::Kind::Empty;
      if (!axis.fixed && sizes.of_axes[i] != sizes.of_axes[axis.namesake]) kind = Trial::Kind::Unequal;
    }
    return kind;
  }

  bool has_room() const { return !is_hopeless() && kept_bytes_ <= kEnoughBytes; }

  bool attempt(const Sizes& sizes, Data inputs, Data known = {}) {
    std::vector<std::string> shapes;
    for (std::size_t i = 0; i < std::min(ports_.size(), kMostInputsNamed); ++i) {
      shapes.push_back(cat(quote(ports_[i].name()), " ", sizes.of_ports[i]));
    }
    if (ports_.size() > kMostInputsNamed) shapes.emplace_back("...");
    const Trial::Kind kind = kind_of(sizes);
    if (!attempt({.label = cat("generated inputs (", join(shapes), ")"), .inputs = std::move(inputs), .kind = kind}))
      return false;
    origins_.push_back({trials_.ran.size() - 1, wish_like(sizes, sizes.of_axes)});
    origins_.back().wish.known = std::move(known);
    return true;
  }

  bool attempt(const Sizes& sizes, Style style) {
    if (!has_room()) return false;
    if (is_affordable(sizes)) return attempt(sizes, maker_.make(sizes, style));
    if (trials_.ran.empty())
      give_up(Fault::TooLarge, cat("its inputs would have more than ", kMostInputElements, " elements"));
    return false;
  }

  /// A wish for other sizes, with names tied as they are in `model`.
  SizeWish wish_like(const Sizes& model, Ints sizes) const {
    return {std::move(sizes), kind_of(model) == Trial::Kind::Unequal ? std::optional(tied_) : std::nullopt};
  }

  /// Sizes of one name are equal, unless the original cannot run that way.
  Sizes solve(const Ints& start) {
    Sizes sizes = solver_.solve({start});
    if (sizes.unmet == 0 || unequal_sizes(solver_.axes(), start, tied_).empty()) return sizes;
    Sizes untied = solver_.solve({start, tied_});
    return untied.unmet < sizes.unmet ? untied : sizes;
  }

  /// Sizes at which the model ran, with their plans: two, unless it runs at fewer.
  std::vector<std::pair<SizePlan, Sizes>> find_sizes(std::initializer_list<Style> styles) {
    std::vector<std::pair<SizePlan, Sizes>> found;
    std::set<Ints> started;
    std::set<Ints> tried;
    for (const SizePlan& plan : size_plans()) {
      Ints growth(solver_.axes().size());
      for (const SizeVariant variant : {SizeVariant::First, SizeVariant::Second}) {
        Ints start = planned_sizes(solver_.axes(), plan, variant);
        // Where the first had to grow, the second would otherwise end up at the same least size.
        std::ranges::transform(start, growth, start.begin(), std::plus());
        if (found.size() == 2 || is_hopeless() || !started.insert(start).second) continue;
        Sizes sizes = solve(start);
        for (std::size_t i = 0; i < growth.size(); ++i) {
          growth[i] = !solver_.axes()[i].fixed && sizes.of_axes[i] > start[i] + 8 ? sizes.of_axes[i] : 0;
        }
        if (!tried.insert(sizes.of_axes).second) continue;
        const bool ran = std::ranges::any_of(styles, [&](Style style) { return attempt(sizes, style); });
        if (ran) found.emplace_back(plan, std::move(sizes));
      }
    }
    return found;
  }

  void run_generated() {
    Style style = Style::Plain;
    auto found = find_sizes({style});
    if (found.empty()) {
      style = Style::Small;
      found = find_sizes({style, Style::Zeros});
      if (found.empty()) return;
      warn("the model ran only on small numbers; --data can give it real inputs");
    }
    if (found.size() == 1 && solver_.has_dynamic_sizes()) warn("the model ran at only one size of its dynamic axes");
    if (ports_.empty()) return;

    const auto& [plan, sizes] = found.front();
    attempt(found.back().second, Style::Edges);
    if (found.size() == 1) attempt(sizes, Style::Plain);
    attempt(sizes, Style::Edges);
    for (const Style further : std::set(maker_.further_styles())) attempt(sizes, further);
    vary_sizes(plan, sizes, style);
    for (BranchWatch& watch : watches_) steer(watch);
    for (const Branch& branch : trials_.branches) revisit(branch, found.back().second);
  }

  void vary_sizes(const SizePlan& plan, const Sizes& sizes, Style style) {
    std::set<Ints> tried = {sizes.of_axes};
    const auto attempt_wish = [&](const SizeWish& wish, std::optional<Trial::Kind> kind) {
      const Sizes other = solver_.solve(wish);
      if (other.unmet > sizes.unmet || (kind && kind != kind_of(other))) return;
      if (tried.insert(other.of_axes).second) attempt(other, style);
    };
    attempt_wish(wish_like(sizes, planned_sizes(solver_.axes(), plan, SizeVariant::Ones)), std::nullopt);
    // The sizes of a tensor at a cut follow from those of the inputs, in ways that are not known.
    if (ports_.size() > task_.inputs.size()) return;
    if (!may_be_empty_) return;
    for (const SizeWish& wish : empty_sizes(ports_, solver_.axes(), sizes.of_axes))
      attempt_wish(wish, Trial::Kind::Empty);
  }

  void steer(BranchWatch& watch) {
    const std::vector<Branch>& branches = watch.branches();
    for (const bool changed : {true, false}) {
      for (std::size_t i = 0; i < branches.size(); ++i) {
        const Branch& branch = branches[i];
        if (!branch.wanted || branch.changed != changed || taken_.contains(branch.graph)) continue;
        const auto reaching = std::ranges::find_if(origins_, [&](const Origin& origin) {
          return !branch.outer || trials_.ran[origin.trial].taken.contains(branches[*branch.outer].graph);
        });
        if (reaching == origins_.end()) continue;
        const Origin& origin = *reaching;
        for (const Nudge& nudge : nudges_for(*branch.node->input(0), ports_, solver_.axes())) {
          if (taken_.contains(branch.graph) || nudges_ >= kMostNudges || probes_ >= kMostProbes || !has_room()) break;
          attempt_nudge(watch, i, origin, nudge);
        }
      }
    }
  }

  /// One small input shows little of a branch. So the others change, while those that lead there stay.
  void revisit(const Branch& branch, const Sizes& other) {
    const auto takes = [&](const Origin& origin) { return trials_.ran[origin.trial].taken.contains(branch.graph); };
    const auto visits = std::ranges::count_if(origins_, takes);
    if (!branch.changed || visits == 0 || visits >= kEnoughVisits) return;
    const Origin& origin = *std::ranges::find_if(origins_, takes);
    SizeWish same = origin.wish;
    for (const std::size_t port : ports_deciding(*branch.node->input(0), ports_)) {
      same.known[ports_[port].name()] = trials_.ran[origin.trial].inputs.at(ports_[port].name());
    }
    SizeWish resized = same;
    for (std::size_t i = 0; i < other.of_axes.size(); ++i) {
      if (!same.known.contains(ports_[solver_.axes()[i].port].name())) resized.sizes[i] = other.of_axes[i];
    }
    for (const auto& [wish, style] : {std::pair(&same, Style::Edges), std::pair(&resized, Style::Plain)}) {
      const Sizes sizes = solver_.solve(*wish);
      if (!has_room() || !is_affordable(sizes) || ++probes_ > kMostProbes + kEnoughVisits) return;
      Data inputs = wish->known;
      inputs.merge(maker_.make(sizes, style));
      attempt(sizes, std::move(inputs), wish->known);
    }
  }

  /// Keeps the nudged inputs as a trial if they take a branch that no other has.
  void attempt_nudge(BranchWatch& watch, std::size_t branch, const Origin& origin, const Nudge& nudge) {
    if (nudge.axis && nudge.number == 0 && !may_be_empty_) return;
    ++nudges_;
    SizeWish wish = origin.wish;
    if (nudge.axis) {
      wish.sizes[*nudge.axis] = static_cast<std::int64_t>(nudge.number);
      wish.pinned = {*nudge.axis};
    }
    Sizes sizes = solver_.solve(wish);
    if (!is_affordable(sizes)) return;
    for (const std::size_t port : nudge.ports) {
      if (TensorPtr tensor = maker_.make_near(port, sizes, nudge.number, nudge.exact))
        wish.known[ports_[port].name()] = tensor;
    }
    // The branch that the new elements lead to may need other sizes.
    if (!nudge.ports.empty()) sizes = solver_.solve(wish);
    if (!is_affordable(sizes) || is_ruled_out(watch.branches(), branch, sizes.decisions)) return;
    Data inputs = wish.known;
    inputs.merge(sizes.of_axes == origin.wish.sizes ? Data(trials_.ran[origin.trial].inputs)
                                                    : maker_.make(sizes, Style::Plain));
    ++probes_;
    const auto is_new = [&](const Graph* graph) { return !taken_.contains(graph); };
    if (std::ranges::any_of(watch.taken(inputs), is_new)) attempt(sizes, std::move(inputs), wish.known);
  }

  const Task& task_;
  const Ports& ports_;
  Runner& runner_;
  SizeSolver solver_;
  InputMaker maker_;
  std::set<std::string> tied_;
  bool may_be_empty_;
  std::list<BranchWatch> watches_;
  Trials trials_;
  std::list<Origin> origins_;
  Taken taken_;
  std::int64_t kept_bytes_ = 0;
  int nudges_ = 0;
  int probes_ = 0;
};

}  // namespace

Trials run_trials(const Task& task, const Ports& ports, Runner& runner, const std::vector<Part>& watched) {
  return Search(task, ports, runner, watched).run();
}

}  // namespace onnxfit::verify
