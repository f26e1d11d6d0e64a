#include <cmath>

#include "tests/verify/pair.h"
#include "verify/compare.h"
#include "verify/session.h"

namespace onnxfit {
namespace {

using Finds = PairTest;
using Accepts = PairTest;
using InParts = PairTest;
using Survives = PairTest;

const std::string kUnary = "(float[n, 6] x) => (float[n, 6] y)";

std::string constant(const std::string& name, const std::string& tensor) {
  return cat(name, " = Constant<value = ", tensor, ">()\n");
}

TEST_F(Finds, TheFirstTensorThatDiffersAndItsRule) {
  const Verification found = check(kUnary, "t = Abs(x) y = Tanh(t)", "[by_a] t = Relu(x) y = Tanh(t)");
  EXPECT_THAT(found, has_status(Status::Failed));
  EXPECT_EQ(found.tensor, "t");
  EXPECT_EQ(found.rule, "test-rule");
}

TEST_F(Finds, AGatherThatIsWrongForNegativeIndicesUnlessThatIsAssumed) {
  const std::string signature = "(float[n, 3] x, int64[k] i) => (float[k, 3] y)";
  const std::string wrong = "[by_a] j = Abs(i) [by_b] y = Gather(x, j)";
  EXPECT_THAT(check(signature, "y = Gather(x, i)", wrong), has_status(Status::Failed));

  assumptions = {{"non-negative-indices", "no index is negative", "i"}};
  const Verification assumed = check(signature, "y = Gather(x, i)", wrong);
  EXPECT_THAT(assumed, has_status(Status::Passed));
  EXPECT_THAT(assumed.message, HasSubstr("not verified"));
}

TEST_F(Finds, AWrappedGatherThatIsWrongInTheMiddleOfItsTable) {
  const std::string numbers = constant("zero", "int64 {0}") + constant("n", "int64 {5}") + constant("two", "int64 {2}");
  const std::string wrap = "below = Less(i, zero) moved = Add(i, n) j = Where(below, moved, i) ";
  const std::string wrong = "is_two = Equal(j, two) k = Where(is_two, zero, j) y = Gather(x, k)";
  EXPECT_THAT(check("(float[5] x, int64[40] i) => (float[40] y)", "y = Gather(x, i)", numbers + wrap + wrong),
              has_status(Status::Failed));
}

TEST_F(Finds, AGatherNDThatIsWrongAtTheFarEndOfOneComponent) {
  const std::string clamped = constant("most", "int64[2] {1, 47}") + "j = Min(i, most) y = GatherND(x, j)";
  EXPECT_THAT(check("(float[2, 50] x, int64[20, 2] i) => (float[20] y)", "y = GatherND(x, i)", clamped),
              has_status(Status::Failed));
}

TEST_F(Finds, AOneHotThatWrapsIndicesOutOfRange) {
  const std::string given = constant("d", "int64 {4}") + constant("v", "float[2] {0, 1}");
  EXPECT_THAT(check("(int64[24] i) => (float[24, 4] y)", given + "y = OneHot(i, d, v)",
                    given + "j = Mod(i, d) y = OneHot(j, d, v)"),
              has_status(Status::Failed));
}

TEST_F(Finds, ARewriteThatHoldsForOneSizeOnly) {
  for (const std::string size : {"1", "2", "3"}) {
    const std::string wrong = constant("n", "float {" + size + "}") + "s = ReduceSum(x) y = Div(s, n)";
    EXPECT_THAT(check("(float[n] x) => (float[1] y)", "y = ReduceMean(x)", wrong), has_status(Status::Failed));
  }
}

TEST_F(Finds, ARewriteThatBreaksAtSizeOne) {
  const std::string signature = "(float[n, 1] x) => (float[n] y)";
  EXPECT_THAT(check(signature, constant("a", "int64[1] {1}") + "y = Squeeze(x, a)", "y = Squeeze(x)"),
              has_status(Status::Failed));
}

TEST_F(Finds, ARewriteThatNeedsTwoSizesToBeEqual) {
  EXPECT_THAT(check("(float[a, b] x) => (int64[1] y)", "y = Shape<end = 1>(x)", "y = Shape<start = 1>(x)"),
              has_status(Status::Failed));
}

TEST_F(Finds, ARewriteThatIgnoresEitherValueOfAMask) {
  for (const std::string side : {"a", "b"}) {
    EXPECT_THAT(
        check("(bool m, float[3] a, float[3] b) => (float[3] y)", "y = Where(m, a, b)", "y = Identity(" + side + ")"),
        has_status(Status::Failed));
  }
}

TEST_F(Finds, AComparisonThatIsWrongOnlyAtAFarThreshold) {
  const std::string limit = constant("t", "float {1000}");
  EXPECT_THAT(check("(float[40] x) => (bool[40] y)", limit + "y = Greater(x, t)", limit + "y = GreaterOrEqual(x, t)"),
              has_status(Status::Failed));
}

TEST_F(Finds, RoundingThatIsWrongAtHalves) {
  EXPECT_THAT(check(kUnary, "y = Round(x)", constant("h", "float {0.5}") + "s = Add(x, h) y = Floor(s)"),
              has_status(Status::Failed));
}

TEST_F(Finds, IntegersThatPassThroughAFloat) {
  EXPECT_THAT(check("(int32[20] x) => (int32[20] y)", "y = Identity(x)", "f = Cast<to = 1>(x) y = Cast<to = 6>(f)"),
              has_status(Status::Failed));
}

TEST_F(Finds, AWhereThatLeaksInfinitiesUnlessThoseAreAssumedAway) {
  const std::string signature = "(bool[40] m, float[40] a, float[40] b) => (float[40] y)";
  const std::string blend =
      "n = Not(m) f = Cast<to = 1>(m) g = Cast<to = 1>(n) p = Mul(f, a) q = Mul(g, b) y = Add(p, q)";
  EXPECT_THAT(check(signature, "y = Where(m, a, b)", blend), has_status(Status::Failed));
  assumptions = {{"finite", "both sides are finite", "a"}};
  EXPECT_THAT(check(signature, "y = Where(m, a, b)", blend), has_status(Status::Passed));
}

TEST_F(Finds, ARewrittenModelThatDoesNotLoad) {
  const Verification found = check(kUnary, "y = Relu(x)", "i = Cast<to = 7>(x) [by_a] y = Add(x, i)");
  EXPECT_THAT(found, has_status(Status::Failed));
  EXPECT_EQ(found.rule, "test-rule");
}

TEST_F(Finds, AMissingOutput) {
  EXPECT_THAT(check(kUnary, "y = Relu(x)", "z = Relu(x)", "(float[n, 6] x) => (float[n, 6] z)"),
              has_status(Status::Failed));
}

TEST_F(Finds, TheSameWithTheSameSeedOnly) {
  const auto message = [&](std::uint64_t seed) {
    options.seed = seed;
    return check(kUnary, "y = Abs(x)", "y = Relu(x)").message;
  };
  EXPECT_EQ(message(1), message(1));
  EXPECT_NE(message(1), message(2));
}

TEST_F(Accepts, ATieThatRoundingFlipsButNotAWrongStepAfterIt) {
  const std::string signature = "(float[64] x) => (bool[64] y)";
  const std::string original = "t = Identity(x) g = Greater(t, x) y = Not(g)";
  const std::string nudged = constant("e", "float {1.000001}") + "[by_a] t = Mul(x, e) g = Greater(t, x)";
  const Verification tie = check(signature, original, nudged + " y = Not(g)");
  EXPECT_THAT(tie, has_status(Status::Passed));
  EXPECT_THAT(tie, warns("tie-flipped"));

  const Verification wrong = check(signature, original, nudged + " [by_b] y = Identity(g)");
  EXPECT_THAT(wrong, has_status(Status::Failed));
  EXPECT_EQ(wrong.tensor, "y");
}

TEST_F(Accepts, RoundingThatGrowsOnlyAsPartial) {
  const std::string rest = constant("k", "float {1e6}") + "d = Sub(t, x) y = Mul(d, k)";
  const std::string nudged = constant("e", "float {1.000001}") + "t = Mul(x, e)\n" + rest;
  EXPECT_THAT(check(kUnary, "t = Identity(x)\n" + rest, nudged), has_status(Status::Partial));
  options.rtol = 1e-3;
  EXPECT_THAT(check(kUnary, "t = Identity(x)\n" + rest, nudged), has_status(Status::Failed));
}

TEST_F(Accepts, RetypedInputsAndOutputs) {
  EXPECT_THAT(check("(int64[n] i, double[n] x) => (double[n] y)", "f = Cast<to = 11>(i) y = Mul(f, x)", "y = Mul(i, x)",
                    "(float[n] i, float[n] x) => (float[n] y)"),
              has_status(Status::Passed));
}

TEST_F(Accepts, ACastThatBecameALookupOnlyUnderAnAssumption) {
  const std::string lookup = constant("t", "float[3] {0, 1, 2}") + "[by_a] y = Gather(t, i)";
  EXPECT_THAT(check("(int64[n] i) => (float[n] y)", "y = Cast<to = 1>(i)", lookup), has_status(Status::Failed));
  assumptions = {{"value-range", "the values of 'i' lie in [0, 2]", "i"}};
  EXPECT_THAT(check("(int64[n] i) => (float[n] y)", "y = Cast<to = 1>(i)", lookup), has_status(Status::Passed));
}

TEST_F(Accepts, ModelsThatNeedParticularInputsWithoutFallingBack) {
  const std::vector<std::pair<std::string, std::string>> models = {
      {"(float[a, b] x, float[c, d] w, float[e] z) => (float[?, ?] y)", "m = MatMul(x, w) y = Add(m, z)"},
      {"(float[4, 6] x, int64[3] s) => (float[?, ?, ?] y)", "y = Reshape(x, s)"},
      {"(float[3, 4] x, int64[1] k) => (float[3, ?] y)", "y, i = TopK(x, k)"},
      {"(float[3, 4] x, int64[1] a) => (float[?, ?] y)", "y = ReduceSum(x, a)"},
      {"(int32[50] a, int32[50] b) => (int32[50] y)", "y = Div(a, b)"},
      {"(float[50] x) => (float[50] y)", "y = Log(x)"},
      {"(float[2, 9] x, int32[30] r, int32[30] c) => (float[30] y)",
       constant("a", "int64[1] {1}") + "p = Unsqueeze(r, a) q = Unsqueeze(c, a) i = Concat<axis = 1>(p, q) "
                                       "j = Cast<to = 7>(i) y = GatherND(x, j)"},
      {"(seq(float[2]) s) => (seq(float[2]) y)", "y = SequenceErase(s)"},
      {"(string[4] s) => (string[4] y)", "y = Identity(s)"},
  };
  for (const auto& [signature, body] : models) {
    const Verification verdict = check(signature, body, body);
    EXPECT_THAT(verdict, has_status(Status::Passed)) << body;
    EXPECT_THAT(verdict, testing::Not(warns("weak-evidence"))) << body;
  }
}

TEST_F(Accepts, AScatterThatAddsInsteadSinceNoIndexComesTwice) {
  const std::string zeros = constant("z", "float[3, 3] {0, 0, 0, 0, 0, 0, 0, 0, 0}");
  EXPECT_THAT(check("(int64[8, 2] i, float[8] u) => (float[3, 3] y)", zeros + "y = ScatterND(z, i, u)",
                    zeros + R"(y = ScatterND<reduction = "add">(z, i, u))"),
              has_status(Status::Passed));
  EXPECT_THAT(
      check("(int64[3, 3] i, float[3, 3] u) => (float[3, 3] y)", zeros + "y = ScatterElements<axis = 1>(z, i, u)",
            zeros + R"(y = ScatterElements<axis = 1, reduction = "add">(z, i, u))"),
      has_status(Status::Passed));
}

TEST_F(Accepts, PositionsThatTheRuntimeDoesNotCheck) {
  opset = 23;
  const std::string body = "y = RotaryEmbedding(x, c, s, p)";
  const Verification verdict =
      check("(float[2, 4, 3, 8] x, float[5, 4] c, float[5, 4] s, int64[2, 3] p) => (float[2, 4, 3, 8] y)", body, body);
  EXPECT_THAT(verdict, has_status(Status::Passed));
  EXPECT_THAT(verdict.warnings, testing::IsEmpty());
}

TEST_F(Accepts, AReflectionThatIsWiderThanTheUsualSizes) {
  const std::string signature = "(float[n, m] x) => (float[n, k] y)";
  const std::string given = constant("pads", "int64[4] {0, 40, 0, 0}") + constant("forty", "int64[1] {40}") +
                            constant("zero", "int64[1] {0}") + constant("one", "int64[1] {1}") +
                            constant("back", "int64[1] {-1}") + constant("far", "int64[1] {999}");
  const std::string mirrored = "edge = Slice(t, forty, zero, one, back) y = Concat<axis = 1>(edge, t)";
  // The second hides which input's size is padded.
  for (const std::string source : {"t = Neg(x) ", "t = Slice(x, zero, far, one) "}) {
    EXPECT_THAT(
        check(signature, cat(given, source, R"(y = Pad<mode = "reflect">(t, pads))"), cat(given, source, mirrored)),
        has_status(Status::Passed));
  }
}

TEST_F(Accepts, AConstantOutputAsWeakEvidence) {
  EXPECT_THAT(check(kUnary, "y = Sub(x, x)", "y = Sub(x, x)"), warns("weak-evidence"));
  const std::string nan = "z = Sub(x, x) y = Div(z, z)";
  EXPECT_THAT(check(kUnary, nan, nan), testing::AllOf(has_status(Status::Passed), warns("weak-evidence")));
}

TEST_F(InParts, BothSidesOfAPluginAreCompared) {
  const std::string signature = kUnary + " <float[n, 6] p>";
  const auto around = [](const std::string& before, const std::string& after) {
    return cat("a = ", before, "(x) p = plugins.Mystery(a) y = ", after, "(p)");
  };
  const Verification same = check(signature, around("Abs", "Abs"), around("Abs", "Abs"));
  EXPECT_THAT(same, has_status(Status::Partial));
  EXPECT_THAT(same.message, HasSubstr("not covered: node 'p'"));
  EXPECT_EQ(check(signature, around("Abs", "Abs"), around("Relu", "Abs")).tensor, "a");
  EXPECT_EQ(check(signature, around("Abs", "Abs"), around("Abs", "Relu")).tensor, "y");
}

TEST_F(InParts, WhatFollowsARepairIsCompared) {
  const std::string signature = "(float[5, 6] x, int64[n] i) => (float[n, 6] y)";
  const std::string original = R"(s = SequenceConstruct(i) t = ATen<operator = "index">(x, s) y = Abs(t))";
  const Verification same = check(signature, original, "[by_a] t = Gather(x, i) y = Abs(t)");
  EXPECT_THAT(same, has_status(Status::Partial));
  EXPECT_THAT(check(signature, original, "[by_a] t = Gather(x, i) y = Relu(t)"), has_status(Status::Failed));
}

TEST_F(InParts, AMissingKernelIsNoFailureAndItsRuleIsNamed) {
  const std::string signature = "(bool[8] c, bool[8] a) => (bool[8] y)";
  const Verification verdict = check(signature, "t = Or(c, a) y = Not(t)", "[by_a] t = Where(c, c, a) y = Not(t)");
  EXPECT_THAT(verdict, has_status(Status::Partial));
  EXPECT_THAT(verdict.message, HasSubstr("not covered: 1 node made by rule test-rule"));
}

TEST_F(InParts, RandomOpsAreLeftOut) {
  const std::string noise = "r = RandomNormalLike(x) ";
  EXPECT_THAT(check(kUnary, noise + "y = Add(x, r)", "n = Neg(x) " + noise + "y = Sub(r, n)"),
              has_status(Status::Partial));
  EXPECT_THAT(check(kUnary, noise + "y = Add(x, r)", noise + "y = Sub(x, r)"), has_status(Status::Failed));
}

TEST_F(InParts, AStampThatIsTooNewIsNoObstacle) {
  opset = newest_runnable_opset() + 1;
  ir_version = 13;
  EXPECT_THAT(check(kUnary, "y = Abs(x)", "y = Abs(x)"), has_status(Status::Passed));
  EXPECT_THAT(check(kUnary, "y = Abs(x)", "y = Relu(x)"), has_status(Status::Failed));
}

TEST_F(InParts, NothingToCompareIsSkipped) {
  const Verification verdict = check(kUnary, "y = plugins.Mystery(x)", "y = Relu(x)");
  EXPECT_THAT(verdict, has_status(Status::Skipped));
  EXPECT_THAT(verdict.message, HasSubstr("the rewritten model runs"));
}

TEST_F(Survives, TerabytesOfInputsOrOfIntermediates) {
  EXPECT_THAT(check("(float[1000000, 1000000] x) => (float[?, ?] y)", "y = Relu(x)", "y = Relu(x)"),
              has_status(Status::Skipped));
  const std::string huge = constant("s", "int64[2] {1000000, 1000000}") + "e = Expand(x, s) y = ReduceSum(e)";
  const Verification verdict = check("(float[1] x) => (float[1, 1] y)", huge, huge);
  EXPECT_THAT(verdict, has_status(Status::Skipped));
#ifndef __SANITIZE_ADDRESS__  // Its allocator aborts where another throws.
  EXPECT_THAT(verdict.message, HasSubstr("memory"));
#endif
}

TEST_F(Survives, ACrashOfTheRuntime) {
  Session session(Program::in_memory(model("a.onnx", "(int32[1] a, int32[1] b) => (int32[1] y)", "y = Mod(a, b)")));
  const auto number = [](std::int64_t value) { return Tensor::of_ints(DataType::Int32, {1}, {value}); };
  session.run({{"a", number(7)}, {"b", number(0)}});  // On x86 this kills the child.
  const RunResult next = session.run({{"a", number(7)}, {"b", number(4)}});
  ASSERT_TRUE(next.ok()) << next.message;
  EXPECT_EQ(next.outputs.at("y").tensor()->integers(), Ints{3});
}

TEST_F(Survives, AnEndlessLoop) {
  Program program = Program::in_memory(model("a.onnx", "(bool go, float x) => (float y)", R"(
      y = Loop<body = b (int64 i, bool c, float v) => (bool d, float w) { d = Identity(c) w = Neg(v) }>("", go, x))"));
  program.most_seconds = 1;
  const Data inputs = {{"go", Tensor::of_ints(DataType::Bool, {}, {1})},
                       {"x", Tensor::of_ints(DataType::Float, {}, {1})}};
  EXPECT_EQ(Session(program).run(inputs).fault, Fault::TooLarge);
}

bool agree(const std::vector<double>& expected, const std::vector<double>& actual, DataType type = DataType::Float) {
  const Ints dims = {std::ssize(expected)};
  return !difference(Tensor::of_reals(type, dims, expected), Tensor::of_reals(type, dims, actual));
}

TEST(Difference, FollowsTheTypeAndTheScale) {
  EXPECT_TRUE(agree({1000, 2000, 0}, {1000.01, 2000, 0.01}));
  EXPECT_FALSE(agree({1, 2, 0}, {1, 2, 0.01}));
  EXPECT_TRUE(agree({1}, {1.002}, DataType::Float16));
  EXPECT_FALSE(agree({1}, {1.002}));
  EXPECT_FALSE(agree({1}, {1.00002}, DataType::Double));
  EXPECT_FALSE(agree({1e9}, {1e9 + 1}, DataType::Int64));
  EXPECT_FALSE(agree(std::vector(8, 1e-8), std::vector(8, 2e-8)));
}

TEST(Difference, IsNotBlindedByAMasksLargeNumbers) {
  EXPECT_FALSE(agree({-3e38, -3e38, -3e38, 1}, {-3e38, -3e38, -3e38, 2}));
}

TEST(Difference, LetsAWiderTypeHoldWhatOverflowsInTheOriginal) {
  const auto differs = [](double actual) {
    return difference(Tensor::of_reals(DataType::Float16, {}, {INFINITY}),
                      Tensor::of_reals(DataType::Float, {}, {actual}))
        .has_value();
  };
  EXPECT_FALSE(differs(1e6));
  EXPECT_TRUE(differs(6e4));
  EXPECT_TRUE(differs(-1e6));
}

TEST(Difference, TakesNaNAndInfinityOnlyForThemselves) {
  EXPECT_TRUE(agree({NAN, INFINITY, 1}, {NAN, INFINITY, 1.000001}));
  EXPECT_FALSE(agree({NAN}, {0}));
  EXPECT_FALSE(agree({0}, {NAN}));
  EXPECT_FALSE(agree({INFINITY}, {3e38}));
}

}  // namespace
}  // namespace onnxfit
