#include "graph/graph.h"

#include <gmock/gmock.h>

#include <cmath>

#include "support/text.h"

namespace onnxfit {
namespace {

using testing::ElementsAre;

Value& apply(Graph& graph, const std::string& op, std::vector<Value*> inputs) {
  Node& node = graph.add_node(Op::named(op), 13);
  node.set_inputs(std::move(inputs));
  return node.add_output();
}

TEST(Graph, ReplacingAValueMovesReadersAndOutputs) {
  Graph graph;
  Value& x = graph.add_input("x");
  Value& copy = apply(graph, "Identity", {&x});
  Value& square = apply(graph, "Mul", {&copy, &copy});
  graph.sink().set_inputs({&square, &copy});

  replace_uses(copy, x);
  graph.erase(*copy.producer());

  EXPECT_THAT(square.producer()->inputs(), ElementsAre(&x, &x));
  EXPECT_THAT(graph.outputs(), ElementsAre(&square, &x));
  EXPECT_TRUE(x.is_graph_output());
  EXPECT_EQ(x.uses().size(), 3);
}

TEST(Graph, ADroppedPatchLeavesNoUses) {
  Graph graph;
  Value& x = graph.add_input("x");
  {
    Graph patch;
    patch.sink().set_inputs({&apply(patch, "Relu", {&x}), &x});
  }
  EXPECT_TRUE(x.uses().empty());
  EXPECT_FALSE(x.is_graph_output());
}

TEST(Graph, ASplicedPatchKeepsRunningOrder) {
  Graph graph;
  Value& x = graph.add_input("x");
  Value& last = apply(graph, "Exp", {&x});
  Graph patch;
  Value& first = apply(patch, "Neg", {&x});

  graph.splice(*last.producer(), patch);

  EXPECT_EQ(&graph.nodes().front(), first.producer());
  EXPECT_EQ(&first.graph(), &graph);
}

TEST(Dim, ComputesWithSymbols) {
  const Dim batch = Dim::named("batch");
  const Dim length = Dim::named("length");
  EXPECT_EQ((batch + 1) * length - length, length * batch);
  EXPECT_EQ((batch * length * 8).divided_by(batch * 2), length * 4);
  EXPECT_EQ((batch + 1).divided_by(2), std::nullopt);
  EXPECT_EQ(to_text(batch * 2 + 1), "2*batch+1");
  EXPECT_NE(Dim::unknown(), Dim::unknown());
}

TEST(Dim, OverflowIsNotANumber) { EXPECT_FALSE((Dim(1LL << 62) * 4).is_static()); }

TEST(Tensor, ConvertsAsCastDoes) {
  EXPECT_THAT(Tensor::of_reals(DataType::Float16, {3}, {2049, 65519, 65520})->reals(),
              ElementsAre(2048, 65504, INFINITY));
  EXPECT_THAT(Tensor::of_reals(DataType::BFloat16, {2}, {257, 259})->reals(), ElementsAre(256, 260));
  EXPECT_THAT(Tensor::of_reals(DataType::Int32, {2}, {-1.9, 1.9})->integers(), ElementsAre(-1, 1));
  EXPECT_THAT(Tensor::of_ints(DataType::Int8, {1}, {200})->integers(), ElementsAre(-56));
  EXPECT_THAT(Tensor::of_reals(DataType::Bool, {3}, {-0.0, 0.5, NAN})->integers(), ElementsAre(0, 1, 1));
}

TEST(DataType, KnowsWhichTypesHoldOthers) {
  EXPECT_TRUE(holds_every(DataType::Float, DataType::Int16));
  EXPECT_FALSE(holds_every(DataType::Float, DataType::Int32));
  EXPECT_FALSE(holds_every(DataType::Int64, DataType::UInt64));
  EXPECT_FALSE(holds_every(DataType::Float16, DataType::BFloat16));
  EXPECT_FALSE(holds_every(DataType::Int64, DataType::Float16));
}

}  // namespace
}  // namespace onnxfit
