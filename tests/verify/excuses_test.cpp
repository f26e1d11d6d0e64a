// What may excuse a difference, and what may not.
#include "tests/verify/pair.h"
#include "verify/part.h"

namespace onnxfit {
namespace {

using Excuses = PairTest;

TEST_F(Excuses, AFloat16StepLoosensOnlyWhatFollowsIt) {
  const std::string signature = "(float[40] x) => (float[40] y, float[40] z) <float k = {1.002}>";
  const std::string half = "h = Cast<to = 10>(x) f = Cast<to = 1>(h) ";
  const Verification after =
      check(signature, half + "y = Neg(f) z = Neg(x)", half + "n = Neg(f) y = Mul(n, k) z = Neg(x)");
  EXPECT_THAT(after, has_status(Status::Passed));
  EXPECT_THAT(after.message,
              HasSubstr("'y' was held only to the tolerance of float16, since that type is used at 'h'"));
  EXPECT_EQ(check(signature, half + "y = Neg(f) z = Neg(x)", half + "y = Neg(f) n = Neg(x) z = Mul(n, k)").tensor, "z");
}

TEST_F(Excuses, ARewrittenTransformLoosensOnlyWhatFollowsIt) {
  const std::string signature =
      "(float[1, 1, 2] s, float[40] x) => (float[1, 1, 2] y, float[40] z) <float k = {1.002}>";
  const std::string original = "y = DFT(s) z = Neg(x)";
  EXPECT_THAT(check(signature, original, "y = Mul(s, k) z = Neg(x)").message,
              HasSubstr("Fourier transform is inexact"));
  EXPECT_EQ(check(signature, original, "y = Identity(s) n = Neg(x) z = Mul(n, k)").tensor, "z");
}

TEST_F(Excuses, AnOriginalThatWasMisreadIsNotUnrepeatable) {
  const std::string signature = "(float[6] x) => (float[6] y)";
  Model misread = model("a.onnx", signature, "y = Abs(x)");
  misread.graph->nodes().front().op = "Relu";
  EXPECT_THAT(verify_models(misread, model("b.onnx", signature, "y = Relu(x)"), options), has_status(Status::Failed));
}

TEST_F(Excuses, ANodeThatTheRuntimeIsKnownToGetWrongButNoStepBesideIt) {
  if (!onnxruntime_version().starts_with("1.24")) GTEST_SKIP() << "the fault is that of release 1.24";
  opset = 19;
  const std::string signature =
      "(float[1, 1, 6, 2] x) => (float[1, 1, 6, 2] y) <int64[8] p = {0, 0, 2, 0, 0, 0, 2, 0}>";
  const std::string original = "t = AveragePool<kernel_shape = [5, 1], pads = [2, 0, 2, 0], count_include_pad = 1>(x) ";
  const std::string padded = "[by_a] w = Pad(x, p) [by_b] t = AveragePool<kernel_shape = [5, 1]>(w) ";
  const Verification right = check(signature, original + "y = Abs(t)", padded + "y = Abs(t)");
  EXPECT_THAT(right, testing::AllOf(has_status(Status::Partial), warns("runtime-fault")));
  EXPECT_EQ(check(signature, original + "y = Abs(t)", padded + "y = Relu(t)").tensor, "y");
}

TEST_F(Excuses, AQueryWithoutKeysIsNotHeldAgainstZeros) {
  if (!onnxruntime_version().starts_with("1.24")) GTEST_SKIP() << "the fault is that of release 1.24";
  opset = 23;
  const std::string signature = "(float[1, 1, 2, 2] x) => (float[1, 1, 2, 2] y)";
  const std::string attention = "d = Sub(x, x) never = Greater(d, d) y = Attention(x, x, x, never)";
  EXPECT_THAT(check(signature, attention, "y = Sub(x, x)"),
              testing::AllOf(has_status(Status::Partial), warns("runtime-fault")));
}

TEST_F(Excuses, AKnownFaultOnlyAtTheSizesThatHaveIt) {
  if (!onnxruntime_version().starts_with("1.24")) GTEST_SKIP() << "the fault is that of release 1.24";
  opset = 23;
  // The one query sees only the first key, so by the standard the result is the first value.
  const std::string bounds = "<int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}>";
  const std::string first = "[by_a] y = Slice(v, zero, one, two)";
  const auto with_queries = [&](const std::string& count) {
    return check(cat("(float[1, 1, ", count,
                     ", 2] q, float[1, 1, n, 2] k, float[1, 1, n, 3] v) => (float[1, 1, ?, 3] y)", bounds),
                 "y = Attention<is_causal = 1>(q, k, v)", first);
  };
  EXPECT_THAT(with_queries("1"), testing::AllOf(has_status(Status::Partial), warns("runtime-fault")));
  EXPECT_THAT(with_queries("m"), has_status(Status::Failed));
}

TEST_F(Excuses, ProductsOfBytesDoNotSaturate) {
  const Model product = model("a.onnx", "(uint8[1, 4] a) => (int32[1, 1] y) <int8[4, 1] w = {127, 127, 127, 127}>",
                              "y = MatMulInteger(a, w)");
  const RunResult result =
      verify::Runner(product).run({{"a", Tensor::of_ints(DataType::UInt8, {1, 4}, {255, 255, 255, 255})}});
  ASSERT_TRUE(result.ok()) << result.message;
  EXPECT_EQ(result.outputs.at("y").tensor()->integers(), Ints{std::int64_t{4} * 255 * 127});
}

TEST_F(Excuses, TypesThatTheRuntimeNumbersOtherwiseKeepTheirMeaning) {
  opset = 25;
  ir_version = 13;
  for (const auto& [type, number] : {std::pair(DataType::UInt2, 3.0), std::pair(DataType::Int2, -1.0)}) {
    const Model widen = model("a.onnx", cat("(", type, "[4] x) => (float[4] y, ", type, "[4] z)"),
                              cat("y = Cast<to = 1>(x) z = Cast<to = ", static_cast<int>(type), ">(y)"));
    const RunResult result = verify::Runner(widen).run({{"x", Tensor::of_bytes(type, {4}, "\xff")}});
    ASSERT_TRUE(result.ok()) << result.message;
    EXPECT_EQ(result.outputs.at("y").tensor()->reals(), std::vector(4, number));
    EXPECT_EQ(result.outputs.at("z").tensor()->type(), type);
  }
}

}  // namespace
}  // namespace onnxfit
