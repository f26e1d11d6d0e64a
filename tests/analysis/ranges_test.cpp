// The range that is inferred from the inputs' ranges alone must hold what the op computes from the inputs themselves.
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "analysis/analyse.h"
#include "support/text.h"

namespace onnxfit {
namespace {

constexpr std::array kTypes = {DataType::Int8,    DataType::UInt8,    DataType::Int32, DataType::UInt32,
                               DataType::Float16, DataType::BFloat16, DataType::Float};

/// Small enough that no int32 result overflows, and large enough that narrower ones do.
TensorPtr random_operand(std::mt19937& random, DataType type) {
  constexpr std::array kScales = {1e-5, 1.0, 3.0, 200.0, 1000.0};
  const double scale = kScales[random() % kScales.size()];
  const double centre = static_cast<int>(random() % 3) - 1;
  std::vector<double> values(3);
  for (double& value : values) value = scale * (centre + static_cast<double>(random() % 2001) / 1000 - 1);
  if (is_float(type) && random() % 8 == 0) values[0] *= INFINITY;
  return Tensor::of_reals(type, {3}, values);
}

/// Returns whether the op is defined for the operands that were drawn.
bool check_range(std::mt19937& random, const std::string& op, int arity) {
  const DataType type = kTypes[random() % kTypes.size()];
  Graph graph;
  Node& node = graph.add_node(Op::named(op), 18);
  for (int i = 0; i < arity; ++i) node.set_input(i, &graph.add_initializer(random_operand(random, type)));
  if (op == "Cast") node.set({"to", kTypes[random() % kTypes.size()]});
  if (op == "Mod") node.set({"fmod", is_float(type) || random() % 2 == 0});
  const Value& result = node.add_output();
  const std::optional<std::vector<TensorPtr>> computed = evaluate(node, 100);
  if (!computed) return false;

  std::string operands;
  for (Value* input : node.inputs()) {
    operands += to_text(input->facts.constant->reals());
    input->facts = {.type = type, .shape = input->facts.shape, .range = input->facts.range};
  }
  infer(node);
  const Range range = result.facts.range;
  for (const double value : computed->front()->reals()) {
    EXPECT_FALSE(value < range.min || value > range.max) << cat(op, " of ", type, operands, " gives ", result.facts,
                                                                " ", value, ", outside ", range.min, " to ", range.max);
  }
  return true;
}

TEST(Ranges, HoldWhatIsComputed) {
  const std::array<std::string_view, 2> by_arity = {
      "Abs Neg Relu Sign Floor Ceil Round Cast Exp Sqrt Sigmoid ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd "
      "ArgMax",
      "Add Sub Mul Div Mod Min Max"};
  std::mt19937 random(1);
  for (const int arity : {1, 2}) {
    for (const std::string& op : split(by_arity[arity - 1], ' ')) {
      int checked = 0;
      for (int trial = 0; trial < 400; ++trial) checked += check_range(random, op, arity);
      EXPECT_GT(checked, 100) << op;
    }
  }
}

}  // namespace
}  // namespace onnxfit
