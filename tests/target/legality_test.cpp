// What the checker finds, against small targets that are written here.
#include "target/legality.h"

#include <gmock/gmock.h>

#include "io/load.h"
#include "io/save.h"
#include "onnxfit/error.h"
#include "support/text.h"

namespace onnxfit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;
using testing::UnorderedElementsAre;

Model model_of(std::string_view graph, int opset = 13) {
  return parse_model_text(cat("<ir_version: 8, opset_import: [\"\": ", opset, ", \"my\": 1]>\ng ", graph));
}

/// Also reviews against the target's printed form, which must find the same.
std::vector<Finding> findings(Model& model, std::string_view target_text) {
  const Target target = Target::parse(target_text);
  const std::vector<Finding> again = review_model(model, Target::parse(target.to_toml()));
  std::vector<Finding> found = review_model(model, target);
  EXPECT_TRUE(std::ranges::equal(found, again, {}, &Finding::message, &Finding::message));
  return found;
}

std::vector<std::string> codes_of(const std::vector<Finding>& found) {
  std::vector<std::string> list;
  std::ranges::transform(found, std::back_inserter(list), &Finding::code);
  return list;
}

std::vector<std::string> codes(std::string_view graph, std::string_view target, int opset = 13) {
  Model model = model_of(graph, opset);
  return codes_of(findings(model, target));
}

std::string with_limit(std::string_view lines) {
  return cat("ops = ['*']\nplugins = ['Plug']\n[[limit]]\nid = 'hit'\nmessage = 'No {op}.'\n", lines);
}

constexpr std::string_view kAll = "ops = ['*']\n";
constexpr std::string_view kRelu = "(float[2] x) => (float[2] y) { y = Relu(x) }";
constexpr std::string_view kPad = R"((float[n, 3, 4] x) => (float[n, 4, 6] y) <int64[6] pads = {0, 0, 1, 0, 1, 1}> {
  y = Pad(x, pads) })";
constexpr std::string_view kGather = "(float[n, 3] x, int64[2] i) => (float[2, 3] y) { y = Gather(x, i) }";

/// "hit", "clear" or "unknown".
std::string outcome(std::string_view graph, std::string_view lines) {
  Model model = model_of(graph);
  const std::vector<Finding> found = findings(model, with_limit(lines));
  if (found.empty()) return "clear";
  EXPECT_EQ(found.back().code, "hit");
  return found.back().undecided ? "unknown" : "hit";
}

std::string when(std::string_view graph, std::string_view condition) {
  return outcome(graph, cat("when = \"", condition, "\""));
}

TEST(Opsets, AToleratedOneIsReadAsTheNearest) {
  const auto only = [](std::string_view target) {
    Model model = model_of("(float[2] x) => (float[2] y) { y = Relu(x) }", 14);
    return findings(model, target).back();
  };
  EXPECT_TRUE(only("ops = ['Relu 7-13']\nopsets = '7-13'\ntolerated_opsets = '7+'").avoided);
  EXPECT_EQ(only("ops = ['Relu 7-9']\nopsets = '7-13'\ntolerated_opsets = '7+'").code, "op-opset");
  EXPECT_FALSE(only("extends = 'tensorrt-8.2'\nopsets = '11'").warning);
  EXPECT_FALSE(only("all_of = ['tensorrt-8.2', 'tensorrt-8.0']").warning);
  EXPECT_TRUE(only("all_of = ['tensorrt-8.2', 'tensorrt-8.6']").warning);
}

TEST(Conditions, ThatHold) {
  for (const char* condition : {
           "1 + 2 * 3 == 7 and -7 // 2 == -4 and -7 % 2 == 1 and 7 / 2 == 3.5 and 5 - 2 - 1 == 2",
           "op == 'Pad' and opset == 13 and input_count == 2 and len(outputs) == 1",
           "attr.mode == 'constant' and not written.mode and 'on' in attr.mode and attr.mode[-1] == 't'",
           "in0.type in floats and in0.type == 'float32' and in1.type not in ['int32']",
           "in0.shape[1:] == [3, 4] and in0.shape[-1] == 4 and in0.shape[:0] == [] and in0.shape[7] == none",
           "in0.shape[0] == out0.shape[0] and in0.shape[0] >= 0 and in0.shape[0] + 1 > 0",
           "not static(in0.shape[0]) and static(in0.shape[1:]) and not in0.static",
           "param.pads == in1.values and sum(param.pads) == 3 and in1.min == 0 and in1.max == 1 and in1.size == 6",
           "count(p in param.pads: p > 0) == 3 and all(i in range(2): any(p in param.pads: p == i))",
           "in1.stored and in1.build_time and in0.is_input and out0.is_output and in0.readers == ['Pad']",
           "out0.producer == 'Pad' and out0.operands[0] == in0",
           "not in2.present and in2.rank == none and not (in2.rank < 9) and default(in2.value, 5) == 5",
           "all(v in in2.values: false) and not any(v in in2.values: true)",
           "axis(-1, in0.rank) == 2 and min(4, 2, 3) == 2 and max([1, 5]) == 5 and abs(-2) == 2 and floor(1.5) == 1",
           "product(in0.shape[1:]) == 12 and split('a,,b', ',') == ['a', '', 'b'] and (1 if false else 2) == 2",
       }) {
    EXPECT_EQ(when(kPad, condition), "hit") << condition;
    EXPECT_EQ(when(kPad, cat("not (", condition, ")")), "clear") << condition;
  }
}

TEST(Conditions, AreUnknownOnlyWhereTheResultDependsOnIt) {
  EXPECT_EQ(when(kPad, "in0.shape[0] > 1"), "unknown");
  EXPECT_EQ(when(kPad, "not (in0.shape[0] > 1)"), "unknown");
  EXPECT_EQ(when(kPad, "in0.shape[0] > 1 and opset < 9"), "clear");
  EXPECT_EQ(when(kPad, "in0.shape[0] > 1 or opset > 9"), "hit");
  EXPECT_EQ(when(kPad, "any(d in in0.shape: d == 4)"), "hit");
  EXPECT_EQ(when(kPad, "any(d in in0.shape: d == 5)"), "unknown");
  EXPECT_EQ(when(kPad, "count(d in in0.shape: d == 4) > 2"), "clear");
  EXPECT_EQ(when(kPad, "surely(in0.min < 0)"), "clear");
  EXPECT_EQ(when(kPad, "op + 1 > 0"), "unknown");
  EXPECT_EQ(when(kPad, "any(all in [range(9000)]: any(a in all: len(all) < a))"), "unknown");
}

TEST(Conditions, ReadFloatsAsTheyWereWritten) {
  EXPECT_EQ(when("(float[2] x) => (float[2] y) { y = Elu <alpha = 0.0001> (x) }", "attr.alpha == 1e-4"), "hit");
}

/// The second node differs from the first, which passes, in just what the limit asks about.
TEST(Limits, AreNotSettledByAnEarlierNodeThatLooksAlike) {
  constexpr std::string_view kFrame = R"((float[2] x, float[2] z, float[n] u, float[m] v) => (float[2] out)
    <int64[1] one = {1}, int64[1] minus = {-1}, float[2] w = {1, 2}> {
    abs = Abs(x)  neg = Neg(x)
  )";
  const std::pair<const char*, const char*> cases[] = {
      {"ops = ['Gather']\nnon_negative = 'in1'", "a = Gather(x, one)  b = Gather(x, minus)"},
      {"ops = ['Gather']\nwhen = 'in1.value < 0'", "a = Gather(x, one)  b = Gather(x, minus)"},
      {"ops = ['Squeeze']\nwhen = 'param.axes == [-1]'", "r = Flatten(x)  a = Squeeze(r, one)  b = Squeeze(r, minus)"},
      {"ops = ['Exp']\nwhen = \"in0.producer == 'Neg'\"", "a = Exp(abs)  b = Exp(neg)"},
      {"ops = ['Exp']\nwhen = \"'Log' in out0.readers\"", "a = Exp(x)  b = Exp(x)  c = Log(b)"},
      {"ops = ['Exp']\nwhen = 'in0.stored'", "a = Exp(abs)  b = Exp(w)"},
      {"ops = ['Exp']\nwhen = 'in0.is_input'", "a = Exp(abs)  b = Exp(x)"},
      {"ops = ['Add']\nwhen = 'in0 == in1'", "a = Add(x, z)  b = Add(x, x)"},
      {"ops = ['Add']\nwhen = 'in0.shape != in1.shape'", "p = Abs(u)  q = Abs(v)  a = Add(u, p)  b = Add(u, q)"},
      {"ops = ['Elu']\nwhen = 'attr.alpha > 1'", "a = Elu <alpha = 0.5> (x)  b = Elu <alpha = 2.0> (x)"},
  };
  for (const auto& [limit, nodes] : cases) {
    Model model = model_of(cat(kFrame, "\n", nodes, "  out = Relu(x) }"));
    const std::vector<Finding> found = findings(model, with_limit(limit));
    ASSERT_THAT(codes_of(found), ElementsAre("hit")) << limit;
    EXPECT_EQ(label(*found[0].node), "b") << limit;
  }
}

TEST(Limits, PlainKeysSayWhatMustHold) {
  const std::pair<const char*, const char*> met_and_unmet[] = {
      {"types = { in0 = 'floats' }", "types = { in = 'floats' }"},
      {"not_types = { in1-4 = 'float' }", "not_types = { out = 'float' }"},
      {"stored = ['in1', 'in2']", "stored = 'in0'"},
      {"not_stored = 'in0'", "not_stored = 'in'"},
      {"build_time = 'in1'", "build_time = 'out0'"},
      {"static_shape = 'in1'", "static_shape = 'in'"},
      {"rank = { in0 = '3-5', in1 = 1 }", "rank = { out = '4+' }"},
      {"attributes = { mode = ['edge', 'constant'] }", "attributes = { mode = 'edge' }"},
      {"not_written = 'mode'", "written = 'mode'"},
      {"present = 'in0-1'", "present = 'in1-2'"},
      {"absent = ['in2', 'out1']", "absent = 'in1'"},
      {"not_feeding_shape = 'out'", "not_feeding_shape = 'in1'"},
      {"stored = 'in0'\nwhen = 'opset < 13'", "stored = 'in0'\nwhen = 'opset >= 13'"},
      {"except_ops = ['Pad']", "ops = ['Relu', 'Pad']"},
      {"on = 'initializer'\nrank = { value = 1 }", "on = 'output'\nwhen = 'value.rank == 3'"},
  };
  for (const auto& [met, unmet] : met_and_unmet) {
    EXPECT_EQ(outcome(kPad, met), "clear") << met;
    EXPECT_EQ(outcome(kPad, unmet), "hit") << unmet;
  }
}

TEST(Limits, AnUnknownFactBlocksAndIsNamed) {
  Model model = model_of("(float[2] x) => (float[] y) { t = my.Plug(x)  y = Relu(t) }");
  const std::vector<Finding> found = findings(model, with_limit("rank = { in = '0-8', out = '0-8' }"));
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].message, "No Relu. Whether that applies here depends on the rank of input 0, which is not known.");
  EXPECT_FALSE(found[0].warning || found[0].dynamic_size);
}

TEST(Limits, SayWhetherADynamicSizeIsInTheWay) {
  Model model = model_of(kPad);
  EXPECT_TRUE(findings(model, with_limit("static_shape = 'in0'")).at(0).dynamic_size);
  EXPECT_TRUE(findings(model, with_limit("when = 'in0.shape[0] > 1'")).at(0).dynamic_size);
  EXPECT_FALSE(findings(model, with_limit("stored = 'in0'")).at(0).dynamic_size);
}

TEST(Limits, OneThatDependsOnDataWarnsTheUserAndBlocksARule) {
  const std::string target = with_limit("kind = 'run-time'\nops = ['Gather']\nnon_negative = 'in1'");
  Model model = model_of(kGather);
  EXPECT_TRUE(findings(model, target).at(0).warning);
  model.graph->nodes().front().made_by = "some-rule";
  EXPECT_FALSE(findings(model, target).at(0).warning);
  model.graph->inputs[1]->promised = {.min = 0};
  EXPECT_THAT(findings(model, target), IsEmpty());

  Model certain = model_of("(float[3] x) => (float y) <int64 i = {-1}> { y = Gather(x, i) }");
  const Finding finding = findings(certain, target).at(0);
  EXPECT_TRUE(!finding.warning && finding.silently_wrong);
}

TEST(Limits, APlainWarningNeverBlocks) {
  Model model = model_of(kPad);
  model.graph->nodes().front().made_by = "some-rule";
  EXPECT_TRUE(findings(model, with_limit("kind = 'warning'")).at(0).warning);
  EXPECT_THAT(findings(model, with_limit("kind = 'warning'\nwhen = 'in0.min < 0'")), IsEmpty());
}

TEST(Ops, MustBeListedForTheOpset) {
  EXPECT_THAT(codes(kRelu, "ops = ['Relu']"), IsEmpty());
  EXPECT_THAT(codes(kRelu, "ops = ['Add']"), ElementsAre("unsupported-op"));
  EXPECT_THAT(codes(kRelu, "ops = ['Relu 6-12']"), ElementsAre("op-opset"));
  EXPECT_THAT(codes(kRelu, "ops = ['Relu 6-12']\nopsets = '7-11'"), ElementsAre("opset"));
  EXPECT_THAT(codes(kRelu, "ops = ['Add']\nopsets = '7-11'"), ElementsAre("opset", "unsupported-op"));
  EXPECT_THAT(codes("(float[2] x) => (float[2] y) { y = my.Relu(x) }", kAll), ElementsAre("unsupported-op"));
}

TEST(Ops, MustMatchOneKernelInEveryType) {
  const auto target = [](const char* kernels) { return cat("kernels.Gather = [", kernels, "]"); };
  EXPECT_THAT(codes(kGather, target("{ in0 = 'int32' }, { in0 = 'float', in1 = 'signed' }")), IsEmpty());
  EXPECT_THAT(codes(kGather, target("{ in0 = 'int32' }, { opsets = '1-12', in0 = 'float' }")), ElementsAre("op-type"));
  EXPECT_THAT(codes(kGather, target("{ in = 'float' }, { in = 'int64' }")), ElementsAre("op-type"));
}

TEST(Ops, MustBeValidOnnx) {
  for (const char* graph : {
           "(float[2] x) => (float[2] y) { y = Relu <alpha = 1.0> (x) }",
           "(float[2] x) => (float[2] y) { y = HardSwish(x) }",
           "(float[2] x, float[3] z) => (float[2] y) { y = Add(x, z) }",
           "(int64[2] i, float[2] v) => (float[2, n] y) <int64 depth = {-1}> { y = OneHot(i, depth, v) }",
           "(float[2] x) => (float[2] y) { y = ai.onnx.ml.Binarizer(x) }",
           R"((bool c, float[2] x, float[3] z) => (float[2] y) { y = If(c) <
              then_branch = a () => (float[2] t) { t = Add(x, z) },
              else_branch = b () => (float[2] e) { e = Relu(x) }> })",
       }) {
    EXPECT_THAT(codes(graph, "ops = ['*', 'ai.onnx.ml::*']"), ElementsAre("invalid-node")) << graph;
  }
}

TEST(Ops, APluginIsTakenInAnyDomainButDoesNotExcuseAStandardOp) {
  const std::string_view target = "plugins = ['Plug', 'Relu']";
  EXPECT_THAT(codes("(float[2] x) => (float[2] y) { t = Plug(x)  u = my.Plug(t)  y = other.Plug(u) }", target),
              IsEmpty());
  EXPECT_THAT(codes("(bool[2] x) => (bool[2] y) { y = Relu(x) }", target), ElementsAre("invalid-node"));
}

TEST(Ops, TheUserOverrulesTheTable) {
  Model model = model_of("(float[2] x) => (float[2] y) { t = Relu(x)  u = Abs <odd = 1> (t)  y = my.Nms(u) }");
  const Target plain = Target::parse("ops = ['Relu']");
  Target target = plain;
  target.allow("Abs");
  target.allow("my::Nms");
  target.deny("Relu");
  EXPECT_THAT(codes_of(review_model(model, target)), ElementsAre("denied-op"));
  EXPECT_THAT(codes_of(review_model(model, plain)), ElementsAre("invalid-node", "unsupported-op", "unsupported-op"));
  EXPECT_THAT([&] { target.deny("Rleu"); }, testing::ThrowsMessage<InputError>(HasSubstr("Relu")));
}

TEST(Ops, ACallAnswersForItsFunctionsBody) {
  constexpr std::string_view kCall = R"((float[2] x) => (float[2] y) { t = my.F(x)  y = Relu(t) }
    <domain: "my", opset_import: ["": 13]> F (a) => (b) { b = Erf(a) })";
  EXPECT_THAT(codes(kCall, "ops = ['Erf']\nkernels.Relu = { in0 = 'float' }"), IsEmpty());
  EXPECT_THAT(codes(kCall, "ops = ['Relu']"), ElementsAre("unsupported-op"));
  EXPECT_THAT(codes(kCall, cat(kAll, "model.functions = false")), ElementsAre("functions"));
}

TEST(Types, AnAbsentOneBelongsToItsNodesAndToTheFrame) {
  Model model = model_of(kRelu);
  const std::vector<Finding> found = findings(model, cat(kAll, "types.only = 'int32'"));
  ASSERT_THAT(codes_of(found), ElementsAre("input-type", "output-type", "unsupported-type"));
  EXPECT_EQ(found[0].value->name, "x");
  EXPECT_EQ(found[2].node->op.name(), "Relu");
  EXPECT_THAT(codes(kRelu, cat(kAll, "types.not_output = 'float'")), ElementsAre("output-type"));
}

TEST(Types, AConstantThatCannotBeStoredBelongsToItsReaders) {
  Model model = model_of("(bool x) => (bool y) <bool a = {1}, bool unused = {0}> { t = And(x, a)  y = Or(t, a) }");
  const std::vector<Finding> found = findings(model, cat(kAll, "types.not_stored = 'bool'"));
  ASSERT_THAT(codes_of(found), ElementsAre("initializer-type", "initializer-type", "initializer-type"));
  EXPECT_TRUE(!found[0].node && found[0].value->name == "unused");
  EXPECT_EQ(found[2].node->op.name(), "Or");
}

TEST(Types, ClampingIsHarmlessOnlyToABound) {
  constexpr std::string_view kSlice = R"((float[4] x) => (float[3] y)
    <int64[1] a = {1}, int64[1] b = {9223372036854775807}> { y = Slice(x, a, b) })";
  const auto add = [](const char* k) { return cat("(int64 x) => (int64 y) <int64 k = {", k, "}> { y = Add(x, k) }"); };
  const std::string clamps = cat(kAll, "types.narrowed.int64.to = 'int32'\n");
  EXPECT_THAT(codes(kSlice, clamps), IsEmpty());
  EXPECT_THAT(codes(kSlice, clamps + "types.narrowed.int64.out_of_range = 'refused'"),
              ElementsAre("initializer-range"));
  EXPECT_THAT(codes(add("2147483647"), clamps), IsEmpty());
  EXPECT_THAT(codes(add("2147483648"), clamps), ElementsAre("initializer-range"));
}

TEST(Frame, OpsetsAndTheIrVersion) {
  EXPECT_THAT(codes(kRelu, cat(kAll, "ir_versions = '3-7'\ndomains.my = '2+'")),
              UnorderedElementsAre("ir-version", "domain-opset"));
  Model future = model_of(kRelu, 99);
  const std::vector<Finding> found = findings(future, kAll);
  ASSERT_THAT(codes_of(found), ElementsAre("unknown-opset"));
  EXPECT_THAT(found[0].message, HasSubstr("--assume-known-opset"));
}

TEST(Frame, HowTheFileIsWritten) {
  Model halves = model_of(kRelu);
  halves.typed_halves = true;
  EXPECT_THAT(findings(halves, kAll), IsEmpty());
  EXPECT_THAT(codes_of(findings(halves, cat(kAll, "model.typed_halves = false"))), ElementsAre("typed-halves"));
  EXPECT_THAT(codes("(float x) => (float y) { y = Abs(t)  t = Relu(x) }", kAll), ElementsAre("node-order"));
}

TEST(Frame, EachFeatureCanBeRefused) {
  const std::pair<std::string, std::string_view> features[] = {
      {"dynamic_dimensions", kPad},
      {"unnamed_dimensions", "(float[?] x) => (float[?] y) { y = Relu(x) }"},
      {"missing_shapes", "(float[2] x) => (float[] y) { y = Relu(x) }"},
      {"stored_outputs", "() => (float y) { y = Constant <value_float = 1.0> () }"},
      {"input_outputs", "(float[2] x) => (float[2] x) {}"},
      {"omitted_inputs", "(float[2] x, float m) => (float[2] y) { y = Clip(x, , m) }"},
      {"repeated_node_names", "(float[2] x) => (float[2] y) { [a] t = Relu(x)  [a] y = Relu(t) }"},
      {"quantized_names", "(float[2] x) => (float[2] y) { t_quantized = Relu(x)  y = Relu(t_quantized) }"},
      {"sequences", "(seq(float[2]) x) => (int64 y) { y = SequenceLength(x) }"},
      {"subgraphs", R"((bool c, float[2] x) => (float[2] y) { y = If(c) <
         then_branch = a () => (float[2] t) { t = Abs(x) }, else_branch = b () => (float[2] e) { e = Relu(x) }> })"},
  };
  for (auto [key, graph] : features) {
    const std::string target = cat(kAll, "model.", key, " = false");
    std::ranges::replace(key, '_', '-');
    EXPECT_THAT(codes(graph, kAll), IsEmpty()) << key;
    EXPECT_THAT(codes(graph, target), testing::Contains(key));
    EXPECT_THAT(codes(kRelu, target), IsEmpty()) << key;
  }
}

std::optional<std::string> official(std::string_view graph, std::string_view target = kAll) {
  const StagedModel file = StagedModel::write(model_of(graph), testing::TempDir() + "onnxfit-official.onnx");
  const auto fault = official_check(file.path(), Target::parse(target), Inspection::Whole);
  EXPECT_EQ(official_check(file.path(), Target::parse(target), Inspection::NodeByNode).has_value(), fault.has_value());
  return fault;
}

TEST(OfficialCheck, InfersShapesAndExcusesOnlyWhatTheTargetTakes) {
  EXPECT_EQ(official(kPad), std::nullopt);
  EXPECT_THAT(official("(float[2] x) => (float[3] y) { y = Relu(x) }"), Optional(HasSubstr("differ")));
  constexpr std::string_view kPlugins = "(float[2] x) => (float[2] y) { t = Plug(x)  y = other.Plug(t) }";
  EXPECT_THAT(official(kPlugins), Optional(HasSubstr("Plug")));
  EXPECT_EQ(official(kPlugins, "plugins = ['Plug']"), std::nullopt);
  EXPECT_EQ(official("(float[1, 2, 3, 4] x) => (float[1, 2, 3, 4] y) { y = MeanVarianceNormalization(x) }"),
            std::nullopt);
}

TEST(OfficialCheck, FollowsShapesAndConstantsPastManySubgraphs) {
  const auto graph = [](std::string_view result, std::string_view midway = "Neg") {
    std::string nodes = "rows = Constant <value = int64[2] {2, -1}> ()\n";
    for (int i = 0; i < 200; ++i) {
      nodes += cat("x", i + 1, " = If(c) <then_branch = a () => (float[?] t) { t = ", i == 100 ? midway : "Neg", "(x",
                   i, ") }, else_branch = b () => (float[?] e) { e = Add(x", i, ", w) }>\n");
    }
    return cat("(bool c, float[6] x0) => (", result, " y) <float[1] w = {1}> {", nodes, "y = Reshape(x200, rows) }");
  };
  EXPECT_EQ(official(graph("float[2, 3]")), std::nullopt);
  EXPECT_THAT(official(graph("float[2, 4]")), Optional(HasSubstr("differ")));
  EXPECT_THAT(official(graph("float[2, 3]", "Not")), Optional(HasSubstr("Not")));
}

TEST(OfficialCheck, TakesLargeTensorsUnread) {
  const std::string zeros = join(std::vector<int>(2000, 0));
  const auto graph = [&](int size) {
    return cat("(float[1] x) => (float[", size, "] y) <float[2000] w = {", zeros, "}> { y = Add(x, w) }");
  };
  EXPECT_EQ(official(graph(2000)), std::nullopt);
  EXPECT_NE(official(graph(1999)), std::nullopt);
}

}  // namespace
}  // namespace onnxfit
