#include "report/causes.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

using Kind = Block::Kind;

constexpr std::size_t kMostReasons = 3;

/// Strings in the order in which they first came.
class Distinct {
 public:
  void add(const std::string& item) {
    if (!item.empty() && seen_.insert(item).second) items_.push_back(item);
  }
  const std::vector<std::string>& items() const { return items_; }

 private:
  std::set<std::string> seen_;
  std::vector<std::string> items_;
};

/// A node's index, or else a tensor's name.
using Site = std::pair<int, std::string_view>;

Site site(const Blocker& blocker) {
  return blocker.op.empty() ? Site(-1, blocker.tensor) : Site(blocker.node_index, "");
}

std::string place(const Blocker& blocker) {
  if (blocker.op.empty()) return blocker.tensor;
  return blocker.graph_path.empty() ? blocker.node : cat(blocker.node, " in ", join(blocker.graph_path, " > "));
}

/// "(4 nodes: a, b, c, ...)"
std::string places(const Cause& cause) {
  const Blocker& first = cause.first();
  if (first.op.empty() && first.tensor.empty()) return "";
  std::vector<std::string> names;
  std::set<Site> seen;
  for (const Blocker* blocker : cause.blockers) {
    if (seen.insert(site(*blocker)).second) names.push_back(place(*blocker));
  }
  return cat("(", counted(names.size(), first.op.empty() ? "tensor" : "node"), ": ", first_few(names), ")");
}

void add_details(const Distinct& lines, Tone tone, Page& page) {
  for (std::size_t i = 0; i < std::min(lines.items().size(), kMostReasons); ++i) {
    page.push_back({.kind = Kind::Detail, .text = lines.items()[i], .tone = tone});
  }
}

void describe_fix(const Cause& cause, Page& page) {
  Distinct rules;
  Distinct ways;
  Distinct assumptions;
  for (const Blocker* blocker : cause.blockers) {
    for (const std::string& rule : blocker->rules) rules.add(rule);
    if (blocker->rules.empty()) ways.add(sentence(blocker->reason));
    for (const Note& note : blocker->assumptions) assumptions.add("That assumes: " + sentence(note.message));
  }
  if (const auto& names = rules.items(); !names.empty()) {
    page.push_back({.kind = Kind::Detail,
                    .text = cat("`convert` rewrites it (", names.size() == 1 ? "rule " : "rules ", join(names), ")."),
                    .tone = Tone::Good});
  }
  add_details(ways, Tone::Good, page);
  add_details(assumptions, Tone::Caution, page);
}

void describe_obstacle(const Cause& cause, Page& page) {
  Distinct reasons;
  for (const Blocker* blocker : cause.blockers) reasons.add(sentence(blocker->reason));
  add_details(reasons, Tone::Bad, page);
}

void describe_followers(const Cause& cause, Page& page) {
  const bool lie_before = cause.first().code == "size-from-data";
  std::set<int> nodes;
  Distinct ops;
  for (const Blocker* blocker : cause.followers) {
    nodes.insert(blocker->node_index);
    ops.add(blocker->op);
  }
  if (nodes.empty()) return;
  if (lie_before) {
    page.push_back({Kind::Detail, cat(counted(nodes.size(), "node"), " (", first_few(ops.items()),
                                      ") are refused only because of that.")});
    return;
  }
  page.push_back({Kind::Detail, cat("What it gives is unknown, so ", counted(nodes.size(), "node"), " after it (",
                                    first_few(ops.items()), ") cannot be judged while it is there.")});
}

void describe_faults(const Cause& cause, Page& page) {
  std::set<std::string_view> said;
  for (const Blocker* blocker : cause.blockers) {
    if (!said.insert(blocker->message).second) continue;
    std::string text = cat(blocker->after_rewriting ? "After the other rewrites: " : "", blocker->message);
    if (!text.ends_with('.')) text += '.';
    if (blocker->silently_wrong) text += " It gives no error, only wrong results.";
    const bool is_last = blocker->message == cause.blockers.back()->message;
    if (is_last && !blocker->accepted_from.empty()) text += cat(" First accepted by ", blocker->accepted_from, ".");
    page.push_back({Kind::Detail, text});
  }
}

/// One cause for each message.
std::vector<Cause> by_message(const std::vector<Blocker>& blockers) {
  using Text = std::string_view;
  std::map<std::tuple<Text, Text, Text, Text, Text, bool, bool>, std::size_t> positions;
  std::map<int, std::size_t> position_of_node;
  std::map<int, std::size_t> effects_of_node;  // The position of the cause that a node's blockers follow from.
  std::vector<Cause> grouped;
  for (const Blocker& each : blockers) {
    if (const auto leader = position_of_node.find(each.follows); leader != position_of_node.end()) {
      grouped[leader->second].followers.push_back(&each);
      effects_of_node.try_emplace(each.node_index, leader->second);
      continue;
    }
    // What follows from a mere effect goes under that one's cause.
    if (const auto leader = effects_of_node.find(each.follows); leader != effects_of_node.end()) {
      grouped[leader->second].followers.push_back(&each);
      continue;
    }
    const auto [position, is_new] = positions.try_emplace(
        {each.op, each.domain, each.code, each.message, each.accepted_from, each.fixable, each.after_rewriting},
        grouped.size());
    if (is_new) grouped.emplace_back();
    grouped[position->second].blockers.push_back(&each);
    if (each.node_index >= 0) position_of_node.try_emplace(each.node_index, position->second);
  }
  return grouped;
}

}  // namespace

std::vector<Cause> causes(const std::vector<Blocker>& blockers) {
  // Several faults of the very same nodes are one problem.
  std::map<std::tuple<std::set<Site>, std::string_view, bool>, std::size_t> positions;
  std::vector<Cause> merged;
  for (const Cause& cause : by_message(blockers)) {
    std::set<Site> sites;
    for (const Blocker* blocker : cause.blockers) sites.insert(site(*blocker));
    const auto [position, is_new] =
        positions.try_emplace({std::move(sites), cause.first().accepted_from, cause.first().fixable}, merged.size());
    Cause& into = is_new ? merged.emplace_back() : merged[position->second];
    into.blockers.insert(into.blockers.end(), cause.blockers.begin(), cause.blockers.end());
    into.followers.insert(into.followers.end(), cause.followers.begin(), cause.followers.end());
  }
  std::ranges::stable_sort(merged, {}, [](const Cause& cause) {
    return std::pair(cause.first().fixable, cause.first().fixable ? 0 : -std::ssize(cause.followers));
  });
  return merged;
}

std::string subject(const Cause& cause) {
  const Blocker& first = cause.first();
  if (first.op.empty()) return first.tensor.empty() ? "The model" : "Tensors";
  return first.domain.empty() ? first.op : cat(first.domain, "::", first.op);
}

std::string tally(const std::vector<Cause>& causes) {
  std::set<int> nodes;
  for (const Cause& cause : causes) {
    for (const Blocker* blocker : cause.blockers) {
      if (!blocker->op.empty()) nodes.insert(blocker->node_index);
    }
  }
  return counted(causes.size(), "problem") + (nodes.empty() ? "" : " in " + counted(nodes.size(), "node"));
}

void describe(const Cause& cause, Page& page) {
  const Blocker& first = cause.first();
  page.push_back({Kind::Item, places(cause), subject(cause), first.fixable ? Tone::Caution : Tone::Bad});
  describe_faults(cause, page);
  if (first.fixable) {
    describe_fix(cause, page);
  } else {
    describe_obstacle(cause, page);
  }
  describe_followers(cause, page);
}

}  // namespace onnxfit
