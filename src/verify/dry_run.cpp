#include "verify/dry_run.h"

#include <algorithm>

#include "analysis/analyse.h"
#include "verify/part.h"

namespace onnxfit::verify {
namespace {

// The places of the checks that follow an op's own needs.
constexpr std::size_t kFailure = std::size_t{1} << 30;
constexpr std::size_t kRanks = kFailure + 1;
constexpr std::size_t kFilled = kFailure + 2;

bool are_met(const std::vector<Check>& checks) {
  return std::ranges::all_of(checks, [](const Check& check) { return check.need.is_met(); });
}

/// A number that changes with the sizes and the small integers that a node reads.
Dim operand_digest(const Node& node) {
  std::uint64_t digest = 0;
  for (const Value* value : reads(node)) {
    for (const std::int64_t size : value->facts.dims().value_or(Ints{})) digest = digest * 31 + size;
    if (value->facts.constant) digest = digest * 31 + std::hash<double>()(value->facts.range.max);
  }
  return static_cast<std::int64_t>(digest >> 8);
}

}  // namespace

std::optional<bool> decided(const Facts& condition) {
  const TensorPtr& value = condition.constant;
  return value && value->size() == 1 && is_plain(value->type()) ? std::optional(value->real(0) != 0) : std::nullopt;
}

DryRun::DryRun(const Graph& graph, const Ports& ports, const Believed& believed) {
  for (const Port& port : ports) {
    const Facts facts{.container = port.facts().container, .type = port.facts().type};
    entries_.push_back({&copier_.add_input(*port.original, port.name(), facts)});
  }
  for (const Node& node : graph.nodes()) steps_.push_back({&copier_.copy(node, copy_, "")});
  for_each_node(graph, [&](const Node& node) {
    for (const Value* output : node.outputs()) {
      if (!output) continue;
      std::shared_ptr<const Declaration> declared = output->declared;
      if (declared && !declared->trusted && !believed(*output)) {
        declared = std::make_shared<Declaration>(declared->container, declared->type);
      }
      copier_.own(*output)->declared = std::move(declared);
    }
  });
  for (const Value* output : graph.outputs()) {
    if (output && believed(*output)) copy_.sink().set_input(copy_.outputs().size(), copier_.read(output));
  }
  link_steps();
}

void DryRun::link_steps() {
  std::unordered_map<const Value*, std::size_t> ports;
  std::unordered_map<const Node*, std::size_t> places;
  for (std::size_t port = 0; port < entries_.size(); ++port) ports[entries_[port].input] = port;
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    places[steps_[step].node] = step;
    for (const Value* value : reads(*steps_[step].node)) {
      if (const auto port = ports.find(value); port != ports.end()) {
        steps_[step].ports.push_back(port->second);
        entries_[port->second].readers.push_back(step);
      } else if (const auto source = places.find(value->producer()); source != places.end()) {
        steps_[step].sources.push_back(source->second);
        steps_[source->second].readers.push_back(step);
      }
    }
  }
}

void DryRun::feed(std::size_t port, const Shape& shape, const TensorPtr& elements) {
  Facts& facts = entries_[port].input->facts;
  if (facts.shape == shape && facts.constant == elements) return;
  facts = elements ? Facts::of(elements) : Facts{.container = facts.container, .type = facts.type, .shape = shape};
  std::vector<std::size_t> pending = entries_[port].readers;
  while (!pending.empty()) {
    const std::size_t step = pending.back();
    pending.pop_back();
    if (std::exchange(steps_[step].stale, true)) continue;
    fresh_ = std::min(fresh_, step);
    pending.insert(pending.end(), steps_[step].readers.begin(), steps_[step].readers.end());
  }
}

void DryRun::add_checks(Node& node, Check::Place& place, std::vector<Check>& checks) {
  const bool fails = infer(node).has_value();
  std::vector<Check> own;
  const auto add = [&](std::size_t index, const Need& need) {
    own.push_back({{place.step, place.inner, index}, need, &node});
  };
  for (const Need& need : needs_of(node)) add(own.size(), need);
  if (fails && are_met(own)) add(kFailure, {Need::Kind::Unknown, operand_digest(node)});
  const auto has_other_rank = [](const Value* value) {
    return value && value->declared && value->declared->shape && value->facts.shape &&
           value->declared->shape->size() != value->facts.shape->size();
  };
  if (std::ranges::any_of(node.outputs(), has_other_rank)) add(kRanks, {Need::Kind::Unknown, operand_digest(node)});
  if (const Value* result = node.output(); result && result->is_graph_output() && &node.graph() == &copy_) {
    if (result->facts.shape) add(kFilled, {Need::Kind::AtLeast, product(*result->facts.shape), 1});
  }
  work_ += 1 + std::ssize(own) / 8;
  checks.insert(checks.end(), own.begin(), own.end());

  std::map<std::string, std::vector<Check>> within;
  for (const Attribute& attribute : node.attributes) {
    const auto* subgraph = attribute.as<GraphPtr>();
    if (!subgraph) continue;
    for (Node& inner : (*subgraph)->nodes()) {
      ++place.inner;
      add_checks(inner, place, within[attribute.name]);
    }
  }
  if (node.is("If") && node.input(0)) {
    const bool suits_then = are_met(within["then_branch"]) || !are_met(within["else_branch"]);
    within.erase(decided(node.input(0)->facts).value_or(suits_then) ? "else_branch" : "then_branch");
  }
  for (const auto& [name, more] : within) checks.insert(checks.end(), more.begin(), more.end());
}

void DryRun::refresh(std::size_t step) {
  for (; fresh_ <= step; ++fresh_) {
    Step& next = steps_[fresh_];
    if (!std::exchange(next.stale, false)) continue;
    Check::Place place{.step = fresh_};
    next.checks.clear();
    add_checks(*next.node, place, next.checks);
    next.all_met = are_met(next.checks);
  }
}

std::optional<Check> DryRun::first_unmet(const std::set<Check::Place>& waived) {
  work_ += std::ssize(steps_) / 256;
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    refresh(step);
    if (steps_[step].all_met) continue;
    for (const Check& check : steps_[step].checks) {
      if (!check.need.is_met() && !waived.contains(check.place)) return check;
    }
  }
  return std::nullopt;
}

std::optional<Need> DryRun::need_at(const Check::Place& place) {
  ++work_;
  refresh(place.step);
  const std::vector<Check>& checks = steps_[place.step].checks;
  const auto found = std::ranges::find(checks, place, &Check::place);
  return found != checks.end() && found->need.is_known() ? std::optional(found->need) : std::nullopt;
}

const Facts& DryRun::facts_of(const Value& value) {
  if (!steps_.empty()) refresh(steps_.size() - 1);
  return copier_.read(&value)->facts;
}

const Node& DryRun::copy_of(const Node& node) {
  refresh(steps_.size() - 1);
  return *copier_.own(**std::ranges::find_if(node.outputs(), std::identity()))->producer();
}

std::vector<std::size_t> DryRun::ports_behind(std::size_t step) const {
  std::vector<bool> leads(step + 1);
  std::set<std::pair<std::size_t, std::size_t>, std::greater<>> by_first_reader;
  leads[step] = true;
  for (std::size_t i = step + 1; i-- > 0;) {
    if (!leads[i]) continue;
    for (const std::size_t source : steps_[i].sources) leads[source] = true;
    for (const std::size_t port : steps_[i].ports) by_first_reader.emplace(entries_[port].readers.front(), port);
  }
  std::vector<std::size_t> ports;
  ports.reserve(by_first_reader.size());
  for (const auto& [reader, port] : by_first_reader) ports.push_back(port);
  return ports;
}

}  // namespace onnxfit::verify
