// There are two borders: ahead of the target's piece and behind it. Each node has a variable for each, which is true if
// the node lies past that border. A node lies no earlier than those that it reads from, and a refused one lies past
// both borders or past neither. The work between the borders is the gain, and a tensor that crosses one is a cost.
#include "split/division.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "split/min_cut.h"
#include "split/roles.h"

namespace onnxfit {
namespace {

using Role = Roles::Role;
using Sides = std::vector<Side>;

// These are shares of the model's work.
constexpr double kCostOfTensor = 0.002;
constexpr double kCostOfLargestSize = 0.008;
/// The most that the target gives up for a neater cut.
constexpr double kMostGivenUp = 0.01;

constexpr double kFactorIfAwkward = 2;
constexpr double kUnitsInAllWork = 0x1p36;

constexpr int kAhead = 0;
constexpr int kBehind = 1;

/// The variable that is true if the role's node lies past the border.
int past(std::size_t role, int border) { return static_cast<int>(2 * role) + border; }

std::int64_t units(double share) { return static_cast<std::int64_t>(share * kUnitsInAllWork); }

class Division {
 public:
  Division(const Graph& graph, const Workload& load, const Restrictions& restrictions)
      : graph_(graph), load_(load), restrictions_(restrictions), roles_(graph, restrictions) {
    for (const Role& role : roles_.all()) total_work_ += work_of(role);
    for (const auto& [name, bytes] : load.bytes) largest_bytes_ = std::max(largest_bytes_, bytes);
  }

  std::vector<Piece> pieces() const {
    if (total_work_ <= 0) return {};
    const Sides sides = choose();
    bool computes = false;
    for (std::size_t i = 0; i < sides.size(); ++i) {
      const Role& role = roles_.all()[i];
      computes = computes || (sides[i] == Side::Target && !role.repeated && !is_movement(*role.node));
    }
    return computes ? assemble(sides) : std::vector<Piece>();
  }

 private:
  double work_of(const Role& role) const { return role.repeated ? 0 : load_.work.at(role.node->origin); }

  double share_of(Side side, const Sides& sides) const {
    double work = 0;
    for (std::size_t i = 0; i < sides.size(); ++i) work += sides[i] == side ? work_of(roles_.all()[i]) : 0;
    return work / total_work_;
  }

  double cost_of(const Value& value) const {
    const double cost = kCostOfTensor + kCostOfLargestSize * load_.bytes.at(value.name) / largest_bytes_;
    return restrictions_.is_awkward(value) ? kFactorIfAwkward * cost : cost;
  }

  Sides choose() const {
    const MinCut network = build_network();
    const std::vector<bool> fullest = network.best(0);
    const double most = share_of(Side::Target, sides_of(fullest));
    // The best cut gives up no more work than the fullest one costs, so the costs are scaled down to what may go.
    const double weight = most * kMostGivenUp * kUnitsInAllWork / std::max(network.cost_of(fullest), 1.0);
    return sides_of(network.best(std::min(weight, 1.0)));
  }

  Sides sides_of(const std::vector<bool>& chosen) const {
    Sides sides(roles_.all().size());
    for (std::size_t i = 0; i < sides.size(); ++i) {
      sides[i] = chosen[past(i, kBehind)] ? Side::After : chosen[past(i, kAhead)] ? Side::Target : Side::Before;
    }
    return sides;
  }

  MinCut build_network() const {
    const std::vector<Role>& roles = roles_.all();
    MinCut network;
    for (std::size_t i = 0; i < 2 * roles.size(); ++i) network.add();

    // For each border, whether anything past it needs the value.
    std::unordered_map<const Value*, std::array<int, 2>> needs;
    const auto needed_past = [&](const Value* value, int border) {
      const auto [entry, is_new] = needs.try_emplace(value);
      if (is_new) entry->second = {network.add(), network.add()};
      return entry->second[border];
    };
    for (std::size_t i = roles.size(); i-- > 0;) {
      const Role& role = roles[i];
      const double urgency = restrictions_.needs_target(*role.node) ? 1 : 0;
      const std::int64_t gain = role.refused ? 0 : units(work_of(role) / total_work_ + urgency);
      network.gain(past(i, kAhead), gain);
      network.gain(past(i, kBehind), -gain);
      network.imply(past(i, kBehind), past(i, kAhead));
      if (role.refused && !role.repeated) network.imply(past(i, kAhead), past(i, kBehind));

      for (const int border : {kAhead, kBehind}) {
        for (const Value* value : role.reads) {
          if (!value->producer()) continue;  // Every part can have the model's inputs.
          network.imply(past(roles_.source_of(*value), border), past(i, border));
          if (role.repeated) continue;
          if (value->uses().size() == 1) {
            needs[value][border] = past(i, border);
          } else {
            network.imply(past(i, border), needed_past(value, border));
          }
        }
        for (const Value* output : role.node->outputs()) {
          if (!needs.contains(output)) continue;
          const int needed = needed_past(output, border);
          if (role.repeated) {
            const bool can_replace = border == kBehind && can_pass_measure(role);
            const std::int64_t cost = can_replace ? units(kCostOfTensor) : MinCut::kNever;
            for (const Value* value : role.reads) network.imply(needed, needed_past(value, border), cost);
          } else if (!(border == kAhead ? roles_.can_enter(*output) : can_leave(*output))) {
            network.imply(needed, past(i, border));
          } else if (border == kAhead || !output->is_graph_output()) {
            network.imply(needed, past(i, border), units(cost_of(*output)));
          }
        }
      }
    }
    return network;
  }

  /// An output of the model is declared, but the piece that reads it needs a rank too.
  bool can_leave(const Value& value) const { return restrictions_.can_leave(value) && value.facts.shape; }

  /// Whether the node gives the sizes of a computed tensor, and those can go to the last piece in its place.
  bool can_pass_measure(const Role& role) const {
    if (!measures(*role.node) || role.refused || role.reads.empty() || !role.reads[0]->producer()) return false;
    return !roles_.all()[roles_.source_of(*role.reads[0])].repeated && can_leave(*role.node->output());
  }

  /// What a piece needs from outside, each with the side that computes it. The model's inputs count as Before.
  std::unordered_map<const Value*, Side> needs_of(Side side, const Sides& sides) const {
    std::unordered_map<const Value*, Side> found;
    std::unordered_set<const Value*> wanted;
    const auto want = [&](const Value* value) {
      if (!value->producer()) {
        found.emplace(value, Side::Before);
      } else if (const std::size_t source = roles_.source_of(*value);
                 !roles_.all()[source].repeated && sides[source] != side) {
        found.emplace(value, sides[source]);
      }
      wanted.insert(value);
    };
    std::vector<const Role*> measurements;
    for (std::size_t i = sides.size(); i-- > 0;) {
      const Role& role = roles_.all()[i];
      const auto is_wanted = [&](const Value* value) { return wanted.contains(value); };
      if (role.repeated ? std::ranges::none_of(role.node->outputs(), is_wanted) : sides[i] != side) continue;
      if (role.repeated && side == Side::After && can_pass_measure(role)) {
        measurements.push_back(&role);
      } else {
        std::ranges::for_each(role.reads, want);
      }
    }
    for (const Role* role : measurements) {
      const Value& measured = *role->reads[0];
      const Side home = sides[roles_.source_of(measured)];
      if (home == side || wanted.contains(&measured) || (measured.is_graph_output() && can_leave(measured))) {
        want(&measured);
      } else {
        found.emplace(role->node->output(), home);
      }
    }
    return found;
  }

  std::vector<Piece> assemble(const Sides& sides) const {
    std::vector<Piece> pieces;
    std::vector<std::unordered_map<const Value*, Side>> needs;
    for (const Side side : {Side::Before, Side::Target, Side::After}) {
      pieces.push_back({.side = side, .share = share_of(side, sides)});
      needs.push_back(needs_of(side, sides));
    }
    std::unordered_set<const Value*> given_out;
    const auto give_out = [&](const Value* value, Side side) {
      if (given_out.insert(value).second) pieces[static_cast<int>(side)].ends.outputs.push_back(value);
    };
    // The last piece hands on an output that is a constant or an input.
    for (const Value* output : graph_.outputs()) {
      const bool is_computed = output->producer() && !output->facts.constant;
      give_out(output, is_computed ? sides[roles_.source_of(*output)] : Side::After);
      if (output->kind() == Value::Kind::Input) needs.back().emplace(output, Side::Before);
    }
    const auto pass = [&](const Value* value) {
      for (std::size_t i = 0; i < pieces.size(); ++i) {
        const auto need = needs[i].find(value);
        if (need == needs[i].end()) continue;
        pieces[i].ends.inputs.push_back(value);
        if (value->producer()) give_out(value, need->second);
      }
    };
    std::ranges::for_each(graph_.inputs, pass);
    for (const Role& role : roles_.all()) std::ranges::for_each(role.node->outputs(), pass);
    std::erase_if(pieces, [](const Piece& piece) { return piece.ends.outputs.empty(); });
    return pieces;
  }

  const Graph& graph_;
  const Workload& load_;
  const Restrictions& restrictions_;
  Roles roles_;
  double total_work_ = 0;
  double largest_bytes_ = 1;
};

}  // namespace

std::vector<Piece> divide(const Graph& graph, const Workload& load, const Restrictions& restrictions) {
  return Division(graph, load, restrictions).pieces();
}

}  // namespace onnxfit
