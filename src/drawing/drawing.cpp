#include "drawing/drawing.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "graph/queries.h"
#include "io/naming.h"
#include "split/extract.h"
#include "split/work.h"
#include "support/percentage.h"
#include "support/text.h"

namespace onnxfit {
namespace {

/// In rising order of what a reader must not miss.
enum class Mark { Ordinary, Rewritten, Blocked };

constexpr std::size_t kLongestName = 44;
constexpr std::size_t kMostOpsListed = 4;
/// Beyond this many, the marked nodes of one kind in one part share a box.
constexpr int kMostMarkedAlike = 3;
/// Beyond this many boxes, Graphviz is slow and the picture is unreadable, so all that is alike shares a box.
constexpr std::size_t kMostBoxes = 150;
constexpr std::size_t kMostTensorsDrawn = 24;

constexpr std::string_view kCutColour = "#0b61c9";

std::string_view colours(Mark mark) {
  if (mark == Mark::Blocked) return R"(fillcolor="#f9c5c0", color="#c4281c", penwidth=2)";
  return mark == Mark::Rewritten ? R"(fillcolor="#ffe9a8", color="#b98900")"
                                 : R"(fillcolor="#ffffff", color="#777777")";
}

/// A string that Graphviz prints as it is, in which it would otherwise read escapes and entities.
std::string literal(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) {
    if (!text.empty()) text += "\\n";
    for (const char letter : printable(line)) {
      if (letter == '"' || letter == '\\') text += '\\';
      text += letter == '&' ? "&amp;" : to_text(letter);
    }
  }
  return '"' + text + '"';
}

/// Exporters put what tells names apart at their end.
std::string shortened(const std::string& name) {
  if (name.size() <= kLongestName) return name;
  std::size_t start = name.size() - kLongestName;
  while (start < name.size() && (name[start] & 0xC0) == 0x80) ++start;
  return "..." + name.substr(start);
}

/// "float[batch, ?, 4]"
std::string type_of(const Value& value) {
  const bool is_declared = value.declared && value.declared->shape && (!value.producer() || value.is_graph_output());
  Facts facts{.container = value.facts.container,
              .type = is_declared ? value.declared->type : value.facts.type,
              .shape = is_declared ? InternedShape(value.declared->shape) : value.facts.shape};
  facts.shape.replace_each(
      [](const Dim& size) { return size.is_static() || !size.name().empty() ? size : Dim::unknown(); });
  return to_text(facts);
}

struct Box {
  int part = 0;
  Mark mark = Mark::Ordinary;
  std::vector<const Node*> nodes;
};

struct Place {
  int part = -1;
  Mark mark = Mark::Ordinary;
  std::string remark;
  int box = -1;  ///< None for a node that gives only constants, or that no part needs.
};

class Drawing {
 public:
  Drawing(const Model& model, const ModelReport& report)
      : graph_(*model.graph), report_(report), index_(index_values(graph_)), load_(estimate_workload(graph_)) {
    mark_nodes();
    find_parts();
    if (!make_boxes(false)) make_boxes(true);
  }

  std::string text() {
    std::string text = cat("digraph onnxfit {\n  graph [fontname=Helvetica, labelloc=t, ranksep=0.3, label=",
                           literal({cat(report_.path, " for ", report_.target),
                                    "red: cannot fit    yellow: rewritten    blue: crosses a cut"}),
                           "];\n  node [fontname=Helvetica, fontsize=11, shape=box, style=\"filled,rounded\"];\n",
                           "  edge [color=\"#777777\"];\n");
    for (int part = 0; part < std::ssize(report_.parts); ++part) {
      text +=
          cat("  subgraph cluster_", part, " {\n    label=", literal({title(part)}), "; labeljust=l; style=filled; ",
              "color=\"", report_.parts[part].fits ? "#e2f3df" : "#ededed", "\";\n", boxes_of(part), "  }\n");
    }
    if (report_.parts.empty()) text += boxes_of(-1);
    connect();
    return cat(text, tensor_lines(), join(arrows_, ""), "}\n");
  }

 private:
  /// A node answers for those in its subgraphs.
  void mark_nodes() {
    std::unordered_map<int, Place*> by_origin;
    for (const Node& node : graph_.nodes()) {
      Place* place = by_origin[node.origin] = &places_[&node];
      for (const Graph* subgraph : node.subgraphs()) {
        for_each_node(*subgraph, [&](const Node& inner) { by_origin[inner.origin] = place; });
      }
    }
    for (const Blocker& blocker : report_.blockers) {
      if (!blocker.fixable && blocker.op.empty()) refused_.insert(blocker.tensor);
      const auto found = by_origin.find(blocker.node_index);
      const bool is_rewritten = blocker.fixable && !blocker.rules.empty();
      if (found == by_origin.end() || (!is_rewritten && (blocker.fixable || blocker.follows >= 0))) continue;
      const Mark mark = is_rewritten ? Mark::Rewritten : Mark::Blocked;
      const bool is_inside = !blocker.graph_path.empty();
      Place& place = *found->second;
      if (mark < place.mark || (mark == place.mark && !is_inside)) continue;
      place.mark = mark;
      place.remark = cat(is_inside ? shortened(blocker.op) + " inside: " : "",
                         is_rewritten ? "rule " + blocker.rules.front() : blocker.code);
    }
  }

  /// A cut can also pass through a branch that `--value` has moved into the main graph. Its tensors are not drawn.
  Values values_named(const std::vector<std::string>& names) const {
    Values values;
    for (const std::string& name : names) {
      if (index_.contains(name)) values.push_back(index_.at(name));
    }
    return values;
  }

  /// A node that several parts repeat is drawn in the first. Only the target's part is rewritten.
  void find_parts() {
    for (int part = std::ssize(report_.parts) - 1; part >= 0; --part) {
      const Part& ends = report_.parts[part];
      std::unordered_set<const Value*> seen;
      for (const Value* input : values_named(ends.inputs)) {
        if (seen.insert(input); input->producer()) crossing_.insert(input);
      }
      Values pending = values_named(ends.outputs);
      while (!pending.empty()) {
        const Value* value = pending.back();
        pending.pop_back();
        if (!seen.insert(value).second || !value->producer() || is_foregone(*value)) continue;
        places_[value->producer()].part = part;
        std::ranges::copy(reads(*value->producer()), std::back_inserter(pending));
      }
    }
    for (auto& [node, place] : places_) {
      const bool on_host = place.part >= 0 && !report_.parts[place.part].fits;
      if (on_host && place.mark == Mark::Rewritten) place.mark = Mark::Ordinary;
    }
  }

  /// The ordinary nodes that follow the same marked ones share a box. Returns whether the boxes are few enough.
  bool make_boxes(bool coarse) {
    std::map<std::tuple<int, Mark, std::string>, int> counts;
    for (const auto& [node, place] : places_) ++counts[{place.part, place.mark, to_text(node->op)}];
    std::map<std::tuple<int, Mark, std::string>, int> shared;
    boxes_.clear();
    for (const Node& node : graph_.nodes()) {
      Place& place = places_[&node];
      int latest = -1;  // Of the boxes that it reads from.
      bool reads_data = false;
      for (const Value* value : reads(node)) {
        reads_data = reads_data || value->kind() == Value::Kind::Input;
        if (value->producer()) latest = std::max(latest, box_of(*value));
      }
      const auto varies = [](const Value* value) { return value && !is_foregone(*value); };
      const bool is_constant = (latest < 0 && !reads_data) || std::ranges::none_of(node.outputs(), varies);
      const bool is_unused = place.part < 0 && !report_.parts.empty();
      if (is_unused || (is_constant && place.mark != Mark::Blocked)) continue;

      std::string key = to_text(node.op);
      if (place.mark == Mark::Ordinary) {
        if (latest >= 0 && boxes_[latest].mark == Mark::Ordinary && boxes_[latest].part == place.part) {
          boxes_[place.box = latest].nodes.push_back(&node);
          continue;
        }
        key = coarse ? "" : to_text(latest);
      } else if (!coarse && counts[{place.part, place.mark, to_text(node.op)}] <= kMostMarkedAlike) {
        key = to_text(node.origin);
      }
      const auto [entry, is_new] = shared.try_emplace({place.part, place.mark, key}, boxes_.size());
      if (is_new) boxes_.push_back({place.part, place.mark});
      boxes_[place.box = entry->second].nodes.push_back(&node);
    }
    return boxes_.size() <= kMostBoxes;
  }

  int box_of(const Value& value) const { return is_foregone(value) ? -1 : places_.at(value.producer()).box; }

  std::string title(int index) const {
    const Part& part = report_.parts[index];
    return cat(part.fits ? report_.target : "ONNX Runtime", ": ", share_of_work(part.work, part.work_known));
  }

  std::vector<std::string> lines_of(const Box& box) const {
    const Node& first = *box.nodes.front();
    if (box.mark != Mark::Ordinary || box.nodes.size() == 1) {
      std::vector lines = {shortened(to_text(first.op)),
                           box.nodes.size() == 1 ? shortened(label(first)) : counted(box.nodes.size(), "node")};
      if (box.mark != Mark::Ordinary) lines.push_back(places_.at(&first).remark);
      return lines;
    }
    std::map<std::string, std::pair<double, int>> totals;  // The work and the count of each op.
    for (const Node* node : box.nodes) {
      totals[to_text(node->op)].first += load_.work.at(node->origin);
      ++totals[to_text(node->op)].second;
    }
    std::vector<std::pair<std::string, std::pair<double, int>>> ops(totals.begin(), totals.end());
    std::ranges::stable_sort(ops, std::greater(), [](const auto& op) { return op.second; });
    std::vector<std::string> words;
    for (const auto& [op, total] : ops | std::views::take(kMostOpsListed)) {
      words.push_back(cat(total.second, " ", shortened(op)));
    }
    if (ops.size() > kMostOpsListed) words.emplace_back("...");
    return {counted(box.nodes.size(), "node"), join(words)};
  }

  std::string boxes_of(int part) const {
    std::string text;
    for (std::size_t i = 0; i < boxes_.size(); ++i) {
      if (boxes_[i].part != part) continue;
      text += cat("    n", i, " [label=", literal(lines_of(boxes_[i])), ", ", colours(boxes_[i].mark), "];\n");
    }
    return text;
  }

  /// The name of what stands for a tensor. Past the limit, one stands for all further ones of its kind.
  std::string tensor_id(const Value& value) {
    const std::string kind = crossing_.contains(&value) ? "cut" : value.producer() ? "out" : "in";
    Values& drawn = tensors_[kind];
    const auto [entry, is_new] = tensor_ids_.try_emplace(&value, cat(kind, std::min(drawn.size(), kMostTensorsDrawn)));
    if (is_new) drawn.push_back(&value);
    return entry->second;
  }

  void arrow(const std::string& from, const std::string& to, bool crosses) {
    if (from == to) return;
    arrows_.insert(cat("  ", from, " -> ", to, crosses ? cat(" [color=\"", kCutColour, "\", penwidth=2]") : "", ";\n"));
  }

  void connect() {
    const auto give_out = [&](const Value& value) {
      const std::string id = tensor_id(value);
      if (value.producer() && box_of(value) >= 0) arrow(cat("n", box_of(value)), id, crossing_.contains(&value));
      return id;
    };
    for (const Node& node : graph_.nodes()) {
      const Place& place = places_[&node];
      if (place.box < 0) continue;
      for (const Value* value : reads(node)) {
        const int box = value->producer() ? box_of(*value) : -1;
        const bool crosses = box >= 0 && boxes_[box].part != place.part && crossing_.contains(value);
        if (crosses || value->kind() == Value::Kind::Input) {
          arrow(give_out(*value), cat("n", place.box), crosses);
        } else if (box >= 0 && boxes_[box].part == place.part) {
          arrow(cat("n", box), cat("n", place.box), false);
        }
      }
    }
    // A part may get a tensor's sizes from another Shape node than the one that the model has it read.
    for (int part = 0; part < std::ssize(report_.parts); ++part) {
      const auto first = std::ranges::find(boxes_, part, &Box::part);
      for (const Value* input : values_named(report_.parts[part].inputs)) {
        if (first == boxes_.end() || !input->producer() || tensor_ids_.contains(input)) continue;
        arrow(give_out(*input), cat("n", first - boxes_.begin()), true);
      }
    }
    for (const Value* output : graph_.outputs()) give_out(*output);
  }

  std::string tensor_lines() const {
    std::string text;
    for (const auto& [kind, values] : tensors_) {
      for (std::size_t i = 0; i < std::min(values.size(), kMostTensorsDrawn + 1); ++i) {
        const Value& value = *values[i];
        std::vector lines = {shortened(value.name), type_of(value)};
        if (i == kMostTensorsDrawn) lines = {counted(values.size() - i, "more tensor")};
        std::string style(colours(refused_.contains(value.name) ? Mark::Blocked : Mark::Ordinary));
        if (kind == "cut") style = cat(R"(fillcolor="#d6e8ff", color=")", kCutColour, "\", penwidth=2");
        text += cat("  ", kind, i, " [shape=ellipse, label=", literal(lines), ", ", style, "];\n");
      }
    }
    return text;
  }

  const Graph& graph_;
  const ModelReport& report_;
  ValueIndex index_;
  Workload load_;
  std::unordered_map<const Node*, Place> places_;
  std::set<std::string> refused_;  // The inputs and outputs that the target does not take.
  std::unordered_set<const Value*> crossing_;
  std::vector<Box> boxes_;
  std::map<std::string, Values> tensors_;
  std::unordered_map<const Value*, std::string> tensor_ids_;
  std::set<std::string> arrows_;
};

}  // namespace

std::string draw(const Model& model, const ModelReport& report) { return Drawing(model, report).text(); }

}  // namespace onnxfit
