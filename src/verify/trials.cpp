#include "verify/trials.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "io/naming.h"
#include "support/text.h"
#include "verify/inputs.h"

namespace onnxfit::verify {
namespace {

constexpr std::int64_t kMostInputElements = std::int64_t{1} << 26;
constexpr std::int64_t kEnoughBytes = 1 << 29;  // Trials are kept for the second model, so large ones must be few.
constexpr std::size_t kMostInputsNamed = 4;

bool is_affordable(const Sizes& sizes) {
  std::int64_t left = kMostInputElements;
  for (const Ints& dims : sizes.of_ports) {
    left -= std::min(element_count(dims).value_or(left + 1), left + 1);
    if (left < 0) return false;
  }
  return true;
}

std::int64_t byte_size(const Data& data) {
  std::int64_t bytes = 0;
  for (const auto& [name, datum] : data) {
    for (const TensorPtr& item : datum.items) bytes += item->byte_size();
  }
  return bytes;
}

class Search {
 public:
  Search(const Task& task, const Ports& ports, Runner& runner)
      : task_(task),
        ports_(ports),
        runner_(runner),
        planner_(ports, *task.original.graph),
        maker_(ports, *task.original.graph, *task.rewritten.graph, task.assumptions, task.options.seed) {}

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
  bool is_hopeless() const { return !trials_.failed.empty() && (trials_.too_large() || !runner_.loaded()); }
  void give_up(Fault fault, std::string why) { trials_.failed.push_back({.result = {fault, std::move(why)}}); }

  bool attempt(std::string label, Data inputs) {
    RunResult result = runner_.run(inputs);
    const bool ok = result.ok();
    if (ok) kept_bytes_ += byte_size(inputs) + byte_size(result.outputs);
    if (!ok && !trials_.failed.empty()) inputs.clear();
    (ok ? trials_.ran : trials_.failed).push_back({std::move(label), std::move(inputs), std::move(result)});
    return ok;
  }

  void run_given(const DataSet& set, bool can_complete) {
    if (is_hopeless()) return;
    Data inputs = set.inputs;
    if (ports_.size() > task_.inputs.size() && can_complete) {
      const Sizes sizes = planner_.choose({}, SizeVariant::First);
      if (is_affordable(sizes)) inputs.merge(maker_.make(sizes, Style::Plain));
    }
    if (attempt(set.name, std::move(inputs))) return;
    trials_.warnings.push_back(
        {"data-skipped", cat(set.name, " was not used to compare the models, since it does not run: ",
                             trials_.failed.back().result.message)});
  }

  bool attempt(const Sizes& sizes, Style style) {
    if (is_hopeless() || kept_bytes_ > kEnoughBytes) return false;
    if (!is_affordable(sizes)) {
      give_up(Fault::TooLarge, cat("its inputs would have more than ", kMostInputElements, " elements"));
      return false;
    }
    std::vector<std::string> shapes;
    for (std::size_t i = 0; i < std::min(ports_.size(), kMostInputsNamed); ++i) {
      shapes.push_back(cat(quote(ports_[i].name()), " ", sizes.of_ports[i]));
    }
    if (ports_.size() > kMostInputsNamed) shapes.emplace_back("...");
    return attempt(cat("generated inputs (", join(shapes), ")"), maker_.make(sizes, style));
  }

  /// Sizes at which the model ran, with their plans: two, unless it runs at fewer.
  std::vector<std::pair<SizePlan, Sizes>> find_sizes(std::initializer_list<Style> styles) {
    std::vector<std::pair<SizePlan, Sizes>> found;
    std::set<std::vector<Ints>> tried;
    for (const SizePlan& plan : size_plans()) {
      for (const SizeVariant variant : {SizeVariant::First, SizeVariant::Second}) {
        Sizes sizes = planner_.choose(plan, variant);
        if (found.size() == 2 || !tried.insert(sizes.of_ports).second) continue;
        const bool ran = std::ranges::any_of(styles, [&](Style style) { return attempt(sizes, style); });
        if (ran) found.emplace_back(plan, std::move(sizes));
      }
    }
    return found;
  }

  void run_generated() {
    auto found = find_sizes({Style::Plain});
    if (found.empty()) {
      found = find_sizes({Style::Small, Style::Zeros});
      if (found.empty()) return;
      warn("the model ran only on small numbers; --data can give it real inputs");
    }
    if (found.size() == 1 && planner_.has_dynamic_sizes()) warn("the model ran at only one size of its dynamic axes");
    if (ports_.empty()) return;

    const auto& [plan, sizes] = found.front();
    attempt(found.back().second, Style::Edges);
    if (found.size() == 1) attempt(sizes, Style::Plain);
    attempt(sizes, Style::Edges);
    if (maker_.made_masks()) {
      attempt(sizes, Style::AllFalse);
      attempt(sizes, Style::AllTrue);
    }
    const Sizes ones = planner_.choose(plan, SizeVariant::Ones);
    if (ones.of_ports != sizes.of_ports) attempt(ones, Style::Plain);
  }

  void warn(std::string message) { trials_.warnings.push_back({"weak-evidence", std::move(message)}); }

  const Task& task_;
  const Ports& ports_;
  Runner& runner_;
  SizePlanner planner_;
  InputMaker maker_;
  Trials trials_;
  std::int64_t kept_bytes_ = 0;
};

/// What is dull about the output, or "" if nothing is.
std::string dullness(const std::vector<Trial>& trials, const std::string& name) {
  std::optional<double> only;
  bool any = false;
  for (const Trial& trial : trials) {
    const auto output = trial.result.outputs.find(name);
    if (output == trial.result.outputs.end() || output->second.kind == Datum::Kind::Opaque) return "";
    for (const TensorPtr& tensor : output->second.items) {
      if (!is_plain(tensor->type())) return "";
      for (std::int64_t i = 0; i < tensor->size(); ++i) {
        any = true;
        if (std::isnan(tensor->real(i))) continue;
        if (only && *only != tensor->real(i)) return "";
        only = tensor->real(i);
      }
    }
  }
  return !any ? "empty" : only ? cat("all ", *only) : "all NaN";
}

}  // namespace

Trials run_trials(const Task& task, const Ports& ports, Runner& runner) { return Search(task, ports, runner).run(); }

std::vector<Note> weak_evidence(const std::vector<Trial>& trials, const std::vector<const Value*>& outputs) {
  std::vector<Note> notes;
  for (const Value* output : outputs) {
    const std::string dull = output->facts.from_data ? dullness(trials, output->name) : "";
    if (dull.empty()) continue;
    notes.push_back({"weak-evidence",
                     cat(quote(output->name), " was ", dull, " on every input, so its agreeing says little"),
                     output->name});
  }
  return notes;
}

}  // namespace onnxfit::verify
