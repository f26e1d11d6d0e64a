#include "opset/schema.h"

#include <gmock/gmock.h>

#include <set>

#include "ops/traits.h"
#include "opset/changelog.h"
#include "opset/functions.h"
#include "opset/signature.h"
#include "tests/opset/one_node.h"

namespace onnxfit {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

std::string violation(int opset, std::string_view inputs, std::string_view node) {
  return schema_violation(first_node(one_node(opset, inputs, node))).value_or("");
}

TEST(Schema, KnowsVersionsAndNames) {
  EXPECT_EQ(op_version("Squeeze", 12), 11);
  EXPECT_EQ(op_version("Gelu", 19), 0);
  EXPECT_EQ(op_version("Upsample", 10), 0);
  EXPECT_EQ(op_version("ai.onnx.ml::ZipMap", 3), 1);
  EXPECT_TRUE(op_exists("Upsample"));
  EXPECT_FALSE(op_exists(Op::named("ZipMap")));
  EXPECT_THAT(attribute_names("Split"), ElementsAre("axis", "num_outputs", "split"));
  EXPECT_THAT(input_names("Pad"), Contains("constant_value"));
  EXPECT_THAT(output_names("MaxPool"), ElementsAre("Indices", "Y"));
}

TEST(Schema, GivesTheIrVersionOfEachOpset) {
  for (const auto& [opset, ir] : {std::pair(7, 4), {10, 5}, {11, 6}, {14, 7}, {18, 8}, {20, 9}, {22, 10}, {25, 13}}) {
    EXPECT_EQ(ir_version_for(opset), ir) << opset;
  }
}

TEST(Schema, ReadsParametersWhereverTheVersionHasThem) {
  const Model old = one_node(11, "float[2] x", "y = ReduceSum<axes=[0]>(x)");
  EXPECT_EQ(parameter_ints(first_node(old), "axes"), Ints{0});
  EXPECT_EQ(*attribute_or_default(first_node(old), "keepdims"), Attribute("keepdims", 1));
  EXPECT_EQ(input_index(first_node(old), "axes"), std::nullopt);

  const Model slice = one_node(13, "float[2] x, int32[1] s = {1}, int32[1] e", "y = Slice(x, s, e)");
  EXPECT_EQ(parameter_ints(first_node(slice), "starts"), Ints{1});
  EXPECT_EQ(parameter_ints(first_node(slice), "ends"), std::nullopt);
  EXPECT_EQ(parameter_ints(first_node(slice), "steps"), std::nullopt);
  EXPECT_EQ(input_index(first_node(slice), "steps"), 4);
  EXPECT_EQ(input_name(first_node(slice), 2), "ends");
}

TEST(Schema, TellsWhatIsRandom) {
  const auto random = [](std::string_view node) {
    return is_random(first_node(one_node(13, "float[2] x, bool c, bool no = {0}", node)));
  };
  EXPECT_TRUE(random("y = RandomNormalLike(x)"));
  EXPECT_TRUE(random("y = Dropout(x, , c)"));
  EXPECT_FALSE(random("y = Dropout(x, , no)"));
  const std::string branch = "y = If<then_branch = a () => (p) { p = Neg(x) }, else_branch = b () => (q) { q = ";
  EXPECT_TRUE(random(branch + "RandomUniformLike(x) }>(c)"));
  EXPECT_FALSE(random(branch + "Abs(x) }>(c)"));
}

TEST(Violation, OfForm) {
  const std::string_view x = "float[2] x";
  EXPECT_EQ(violation(13, x, "y = Add(x)"), "it must have 2 inputs, not 1");
  EXPECT_EQ(violation(11, x, "y = Squeeze(x, x)"), "at opset 11 it must have 1 input, not 2");
  EXPECT_EQ(violation(13, x, R"(y = Add(x, ""))"), "its input 'B' is missing");
  EXPECT_EQ(violation(13, x, "y = Sum(x, , x)"), "its input 1 is missing");
  EXPECT_EQ(violation(13, x, "y, m = BatchNormalization(x, x, x, x, x)"), "it must have 1 or 5 outputs, not 2");
  EXPECT_EQ(violation(13, x, "y = Concat(x, x)"), "its attribute 'axis' is missing");
  EXPECT_EQ(violation(13, x, "y = Concat<axis=[0]>(x, x)"), "its attribute 'axis' must be an integer");
  EXPECT_EQ(violation(13, x, "y = Concat<axis=0, axis=0>(x, x)"), "it has the attribute 'axis' twice");
  EXPECT_EQ(violation(13, x, "y = Squeeze<axes=[0]>(x)"), "at opset 13 it has no attribute 'axes'");
  EXPECT_EQ(violation(13, x, "y = Clip(x, , x)"), "");
}

TEST(Violation, OfTypes) {
  const std::string_view all = "float[2] x, int64[2] i, bool[2] b, seq(float[2]) s";
  EXPECT_EQ(violation(11, all, "y = ScatterND(x, b, x)"), "its indices cannot be bool");
  EXPECT_EQ(violation(11, all, "y = Max(i, i)"), "at opset 11 it does not take int64");
  EXPECT_EQ(violation(12, all, "y = Max(i, i)"), "");
  EXPECT_EQ(violation(13, all, "y = Add(x, i)"),
            "its input 'A' and input 'B' must have the same type, but are float and int64");
  EXPECT_EQ(violation(13, all, "y = Identity(s)"), "at opset 13 it does not take seq(float)");
  EXPECT_EQ(violation(14, all, "y = Identity(s)"), "");

  const Model cast = one_node(9, all, "y = Cast<to=16>(x)");
  first_node(cast).output()->facts.type = DataType::BFloat16;
  EXPECT_EQ(schema_violation(first_node(cast)), "at opset 9 it cannot produce bfloat16");
}

std::vector<std::string> ops_of(const Change& change) {
  std::vector<std::string> ops = op_names();
  std::erase_if(ops, [&](const std::string& op) { return !change.ops.contains(Op::named(op)); });
  return ops;
}

TEST(Registry, HasEveryOpOfTheStandard) {
  for (const std::string& op : op_names()) EXPECT_LT(Op::named(op).id(), Op::kRegistered) << op;
}

TEST(Registry, KeepsUnknownOpsApart) {
  EXPECT_EQ(Op::named("Novel", "toy"), Op::named("Novel", "toy"));
  EXPECT_NE(Op::named("Gelu", "toy"), Op::named("Gelu"));
  EXPECT_NE(Op::named("com.microsoft::Gelu"), Op::named("Gelu", "com.microsoft"));
  EXPECT_EQ(Op::named("Novel", "toy").qualified(), "toy::Novel");
}

TEST(Changelog, ClassifiesEveryVersionOfEveryOpOnce) {
  std::multiset<std::string> listed;
  for (const Change& change : changelog()) {
    for (const std::string& op : ops_of(change)) listed.insert(cat(op, "-", change.version));
  }
  std::multiset<std::string> in_libonnx;
  for (const std::string& op : op_names()) {
    for (const Signature& later : op_history(Op::named(op)).subspan(1)) in_libonnx.insert(cat(op, "-", later.version));
  }
  EXPECT_THAT(listed, testing::ContainerEq(in_libonnx));
}

/// All of a signature but its types and the names of its inputs and outputs.
std::string form_of(const Signature& signature) {
  std::string form;
  for (const Formals& formals : {signature.inputs, signature.outputs}) {
    form += cat(formals.least, "-", formals.most, ":");
    for (const Formal& formal : formals.list) form += cat(static_cast<int>(formal.arity), " ");
  }
  for (const FormalAttribute& formal : signature.attributes) {
    form += cat(formal.name, ":", formal.kind, formal.required ? "!" : "=");
    if (formal.fallback) form += to_text(*formal.fallback);
  }
  return form;
}

TEST(Changelog, HasAStepWhereverTheFormChanged) {
  for (const Change& change : changelog()) {
    if (change.step) continue;
    for (const std::string& op : ops_of(change)) {
      EXPECT_EQ(form_of(*find_signature(Op::named(op), change.version - 1)),
                form_of(*find_signature(Op::named(op), change.version)))
          << op << "-" << change.version;
    }
  }
}

std::vector<std::string> ops_of(const Graph& graph) {
  std::vector<std::string> ops;
  for_each_node(graph, [&](const Node& node) { ops.push_back(spelled(node)); });
  return ops;
}

FunctionBody body_of_call(std::string_view call) {
  const Model model = parse_model_text(cat(R"(
    <ir_version: 10, opset_import: ["": 18, "own": 1]>
    g (float[2] x) => (y) { )",
                                           call, R"( }
    <domain: "own", opset_import: ["": 13]>
    Leak <slope: float = 0.5, side> (v, low) => (first, second) {
      clipped = Clip(v, low)
      first = LeakyRelu<alpha: float = @slope>(clipped)
      second = Softmax<axis: int = @side>(v)
    }
    <domain: "own", overload: "other", opset_import: ["": 13]>
    Leak (v) => (first) { first = Neg(v) })"));
  return local_function_body(model, first_node(model));
}

TEST(LocalFunction, BindsAttributesAndInputs) {
  const FunctionBody body = body_of_call("y = own.Leak<slope=0.25, side=0>(x, x)");
  ASSERT_TRUE(body.graph) << body.reason;
  EXPECT_THAT(ops_of(*body.graph), ElementsAre("Clip(, )", "LeakyRelu<alpha=0.25>()", "Softmax<axis=0>()"));
  const Node& clip = body.graph->nodes().front();
  EXPECT_EQ(clip.inputs(), body.graph->inputs);
  EXPECT_EQ(clip.opset, 13);
  EXPECT_EQ(to_text(clip.input(0)->facts), "float[2]");
}

TEST(LocalFunction, FillsInWhatTheCallOmits) {
  const FunctionBody body = body_of_call(R"("", y = own.Leak(x))");
  ASSERT_TRUE(body.graph) << body.reason;
  EXPECT_THAT(ops_of(*body.graph), ElementsAre("Clip(, )", "LeakyRelu<alpha=0.5>()", "Softmax()"));
  EXPECT_EQ(body.graph->nodes().front().input(1), nullptr);
  EXPECT_THAT(body.graph->outputs(), ElementsAre(nullptr, body.graph->nodes().back().output()));
}

TEST(LocalFunction, GoesByOverloadAndSaysWhatIsWrong) {
  EXPECT_THAT(ops_of(*body_of_call("y = own.Leak:other(x)").graph), ElementsAre("Neg()"));
  EXPECT_THAT(body_of_call("y = own.Leak(x, x, x)").reason, HasSubstr("only 2 inputs"));
  EXPECT_THAT(body_of_call("y = own.Flood(x)").reason, HasSubstr("does not define it"));
}

TEST(StandardFunction, HasTheDefaultsAndItsOwnOpset) {
  const Model model = one_node(13, "float[2] x", "y = Elu(x)");
  const FunctionBody body = standard_function_body(first_node(model));
  ASSERT_TRUE(body.graph) << body.reason;
  EXPECT_THAT(ops_of(*body.graph), Contains("Constant<value_float=1>()"));
  for (const Node& node : body.graph->nodes()) {
    EXPECT_EQ(node.opset, 18);
    EXPECT_EQ(schema_violation(node), std::nullopt);
  }
}

TEST(StandardFunction, FollowsTheInputsTypes) {
  const Model model = one_node(15, "float[2] x, int32 like", "y = CastLike(x, like)");
  Node& call = first_node(model);
  call.input(0)->name.clear();
  EXPECT_THAT(ops_of(*standard_function_body(call).graph), ElementsAre("Cast<to=6>()"));
  call.input(1)->facts = {};
  EXPECT_THAT(standard_function_body(call).reason, HasSubstr("must be known"));
  EXPECT_THAT(standard_function_body(first_node(one_node(13, "float x", "y = Exp(x)"))).reason,
              HasSubstr("does not define it"));
}

}  // namespace
}  // namespace onnxfit
