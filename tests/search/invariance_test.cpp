// Neither the caches nor the order in which a file lists its nodes may change what becomes of a real export.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <random>
#include <set>

#include "io/load.h"
#include "passes/rules.h"
#include "rewrite/fit.h"
#include "support/text.h"
#include "target/target.h"

namespace onnxfit {
namespace {

/// Puts the main graph's nodes in another order in which they can run.
void shuffle_nodes(Graph& graph, std::mt19937& random) {
  std::vector<Node*> waiting;
  for (Node& node : graph.nodes()) waiting.push_back(&node);
  std::set<const Node*> placed = {nullptr};
  const auto is_ready = [&](const Node* node) {
    // What a subgraph reads is not among the inputs, so its node waits for all that came before it.
    if (!node->subgraphs().empty()) return node == waiting.front();
    return std::ranges::all_of(node->inputs(), [&](const Value* x) { return !x || placed.contains(x->producer()); });
  };
  while (!waiting.empty()) {
    const auto next = waiting.begin() + random() % waiting.size();
    if (!is_ready(*next)) continue;
    graph.nodes().splice(graph.nodes().end(), graph.nodes(),
                         std::ranges::find(graph.nodes(), *next, [](Node& node) { return &node; }));
    placed.insert(*next);
    waiting.erase(next);
  }
}

/// The verdict, the assumptions, and how many nodes of each op there are.
std::string outcome_of(const Fitted& fitted) {
  std::multiset<std::string> lines;
  for (const Obstacle& obstacle : fitted.obstacles) lines.insert(obstacle.finding.code + ": " + obstacle.why);
  for (const Note& note : fitted.assumptions) lines.insert(note.code);
  std::map<std::string, int> counts;
  for_each_node(std::as_const(*fitted.model.graph), [&](const Node& node) { ++counts[to_text(node.op)]; });
  for (const auto& [op, count] : counts) lines.insert(cat(count, " ", op));
  return join(lines, "\n");
}

void expect_invariance(const std::function<Model()>& load, const Target& target) {
  const auto shuffled = [&] {
    std::mt19937 random(1);
    Model model = load();
    shuffle_nodes(*model.graph, random);
    return model;
  };
  const std::string outcome = outcome_of(fit(load, target, all_rules(), {}));
  EXPECT_EQ(outcome_of(fit(load, target.without_caches(), all_rules(), {})), outcome) << "without caches";
  EXPECT_EQ(outcome_of(fit(shuffled, target, all_rules(), {})), outcome) << "in another order";
}

TEST(Invariance, HoldsForTheExports) {
  int count = 0;
  for (const char* name : {"tensorrt-7.2", "onnxruntime-1.7"}) {
    const Target target = Target::find(name);
    for (const auto& entry : std::filesystem::recursive_directory_iterator("tests/exports")) {
      if (entry.path().filename() != "model.onnx") continue;
      SCOPED_TRACE(cat(entry.path().string(), " for ", name));
      expect_invariance([&] { return load_model(entry.path()); }, target);
      ++count;
    }
  }
  EXPECT_GT(count, 100);
}

TEST(Invariance, HoldsForNodesThatDifferOnlyDeepInALargeConstant) {
  std::vector<std::string> finite(300, "1");
  std::vector<std::string> infinite = finite;
  infinite[7] = "inf";
  const Target target = Target::parse("title = 'Tiny'\nopsets = '13'\nops = ['Add', 'Sub', 'Mul', 'Cast']\n");
  for (const char* nodes :
       {"y = Where(c, x, good) z = Where(c, x, bad)", "z = Where(c, x, bad) y = Where(c, x, good)"}) {
    const std::string text = cat("<ir_version: 8, opset_import: [\"\" : 13]> g (bool[300] c, float[300] x) => ",
                                 "(float[300] y, float[300] z) <float[300] good = {", join(finite),
                                 "}, float[300] bad = {", join(infinite), "}> {", nodes, "}");
    const Fitted fitted = fit([&] { return parse_model_text(text); }, target, all_rules(), {});
    ASSERT_EQ(fitted.obstacles.size(), 1) << nodes;  // An infinity would leak through a blend.
    EXPECT_EQ(fitted.obstacles[0].finding.node->output()->name, "z");
  }
}

}  // namespace
}  // namespace onnxfit
