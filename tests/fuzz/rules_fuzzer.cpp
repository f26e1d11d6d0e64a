// A file of rules is refused, or else each of its rules can be tried on a node of its op.
#include <fstream>

#include "tests/fuzz/fuzz.h"
#include "user_rules/user_rules.h"

namespace onnxfit {

void fuzz(std::string_view input) {
  std::ofstream("input.rules", std::ios::binary) << input;
  const auto rules =
      unless_refused([] { return std::make_unique<UserRules>(std::vector<std::string>{"input.rules"}); });
  if (!rules) return;
  for (const UserRule& rule : (*rules)->all()) {
    Graph graph;
    Node& node = graph.add_node(rule.function().op, rule.opset);
    for (std::size_t i = 0; i < rule.inputs; ++i) {
      node.set_input(i, &graph.add_input(""));
      node.input(i)->facts = {.type = DataType::Float, .shape = Shape{2, 3}};
    }
    node.add_output();
    const FunctionBody body = rule.body_for(node, node);
    require(body.graph || !body.reason.empty(), "a rule that declines says why");
  }
}

}  // namespace onnxfit
