// The sizes that verification works out, and the unusual ones that it tries.
#include "tests/verify/pair.h"
#include "verify/profile.h"

namespace onnxfit {
namespace {

using WorksOut = PairTest;
using Tries = PairTest;

std::string ones(const std::string& name, const Ints& dims) {
  return cat(name, "_shape = Constant<value = int64[", dims.size(), "] {", join(dims), "}>() ", name,
             " = ConstantOfShape<value = float[1] {1}>(", name, "_shape) ");
}

/// `count` strided Convs from "x" to "c".
std::string convs(int count, const Ints& kernel, const std::string& attributes) {
  std::string body = ones("w", kernel);
  for (int i = 0; i < count; ++i) {
    body +=
        cat(i + 1 == count ? "c" : cat("c", i), " = Conv<", attributes, ">(", i == 0 ? "x" : cat("c", i - 1), ", w) ");
  }
  return body;
}

TEST_F(WorksOut, SizesAtWhichTheModelRuns) {
  opset = 23;
  const std::string image = "(float[b, 1, h, v] x) => (float[?, ?] y)";
  const std::string halvings = convs(5, {1, 1, 3, 3}, "strides = [2, 2], pads = [1, 1, 1, 1]") + "f = Flatten(c) ";
  const std::vector<std::pair<std::string, std::string>> models = {
      // A least length: the reach of five windows of 4, each three times as far apart, is 1 + 3 * 121 = 364.
      {"(float[b, 1, n] x) => (float[?, ?, ?] y)", convs(5, {1, 1, 4}, "strides = [3]") + "y = Neg(c)"},
      {"(float[b, n, 1] x) => (float[?, ?, ?, ?] y) <int64 hop = {160}>", ones("w", {512}) + "y = STFT(x, hop, w)"},
      {"(float[b, n] x) => (float[?, ?] y) <int64[1] k = {300}>", "y, i = TopK(x, k)"},
      // A multiple.
      {"(float[b, n] x) => (float[?, ?, ?] y) <int64[3] s = {0, -1, 160}>", "y = Reshape(x, s)"},
      {"(float[b, 1, h, v] x) => (float[?, ?, ?, ?] y) <float[4] s = {1, 1, 128, 128}>",
       convs(7, {1, 1, 2, 2}, "strides = [2, 2]") + R"(u = Resize(c, "", s) y = Concat<axis = 1>(x, u))"},
      // A size that a weight fixes.
      {image, halvings + ones("g", {100, 4}) + "y = Gemm(f, g)"},
      {"(float[a, b, c, d] q, float[a, b, 6, d] v) => (float[?, ?, ?, ?] y)",
       ones("k", {2, 3, 6, 8}) + "y = Attention(q, k, v)"},
      {"(float[n] x, float[t] all) => (float[?] y) <int64 zero = {0}, int64 two = {2}, int64[1] last = {-1}>",
       "s = Size(x) e = Mul(s, two) r = Range(zero, e, two) i = Unsqueeze(r, last) y = GatherND(all, i)"},
      {"(float[a, b, c] x, float[d, e, f] w, float[g, h, i] r) => (float[?, ?, ?, ?] y)",
       "y = LSTM<hidden_size = 11>(x, w, r)"},
      {"(float[a, b, c, d] x, float[e, f, g, h] w) => (float[?, ?, ?, ?] y)",
       "y = ConvTranspose<kernel_shape = [3, 8]>(x, w)"},
      // A table that bounds the length.
      {"(float[b, n] x) => (float[?, ?] y) <int64[1] zero = {0}>",
       ones("t", {50}) + "n1 = Shape<start = 1>(x) p = Slice(t, zero, n1) y = Add(x, p)"},
      // A size that is the sum of two others.
      {"(float[b, n] x, float[b, p] past, float[b, t] bias) => (float[?, ?] y)",
       "c = Concat<axis = 1>(past, x) y = Add(c, bias)"},
  };
  for (const auto& [signature, body] : models) {
    const Verification verdict = check(signature, body, body);
    EXPECT_THAT(verdict, has_status(Status::Passed)) << body;
    EXPECT_TRUE(verify::find_profile(model("a.onnx", signature, body), nullptr, options, true).ran) << body;
  }
}

TEST_F(WorksOut, TwoLengthsBeyondTheLeast) {
  const std::string signature = "(float[n] x) => (float[1] y) <int64[1] k = {300}, float usual = {300}>";
  const std::string top = "t, i = TopK(x, k) s = ReduceSum(x) ";
  EXPECT_THAT(check(signature, top + "y = ReduceMean(x)", top + "y = Div(s, usual)"), has_status(Status::Failed));
}

TEST_F(Tries, NoUnequalSizesThatAnOpForbids) {
  const std::string joined = "c = Concat<axis = 0>(q, k) ";
  EXPECT_THAT(check("(float[2, n] q, float[3, n] k) => (float[?, ?] c, int64[1] y)", joined + "y = Shape<start = 1>(k)",
                    joined + "y = Shape<start = 1>(q)"),
              has_status(Status::Passed));
}

TEST_F(Tries, SizesThatOnlyTheRewrittenModelTies) {
  EXPECT_THAT(check("(float[a] q, float[b] k) => (int64[1] y)", "y = Shape(k)", "y = Shape(q)",
                    "(float[n] q, float[n] k) => (int64[1] y)"),
              has_status(Status::Failed));
}

TEST_F(Tries, ValuesBeyondWhatTheRewrittenModelPromises) {
  const std::string signature = "(float[30] x) => (float[30] y)";
  Model promising = model("b.onnx", signature, "[by_a] y = Identity(x)");
  promising.graph->inputs.front()->promised = {.min = 0};
  analyse(promising);
  EXPECT_THAT(verify_models(model("a.onnx", signature, "y = Abs(x)"), promising, options), has_status(Status::Failed));
}

TEST_F(Tries, AnEmptySelectionUnlessThatIsAssumedAway) {
  const std::string signature = "(float[200] x) => (int64 y) <float t = {0.5}, int64 one = {1}>";
  for (const std::string test : {"m = Greater(x, t) ", "m = Less(x, t) ", "m = Identity(x) "}) {
    const std::string count = test + "p = NonZero(m) n = Size(p) ";
    assumptions = {};
    EXPECT_THAT(check(signature, count + "y = Identity(n)", count + "y = Max(n, one)"), has_status(Status::Failed));
    assumptions = {{"not-empty", "the data never leaves a selection empty"}};
    EXPECT_THAT(check(signature, count + "y = Identity(n)", count + "y = Max(n, one)"), has_status(Status::Passed));
    EXPECT_THAT(check(signature, count + "y = Identity(n)", count + "y = Min(n, one)"), has_status(Status::Failed));
  }
}

TEST_F(Tries, AnEmptySelectionBesideASoftmaxButNotTheMeanOfNothing) {
  const std::string signature = "(float[9] x, bool[9] m) => (float[9] s, float[1] y) <float[1] five = {5}>";
  const std::string picked = "s = Softmax(x) p = Compress(x, m) ";
  const std::string guarded = picked + "n = Shape(p) any = Cast<to = 9>(n) y = Where(any, r, five)";
  const auto reduced = [&](const std::string& op) {
    const std::string rest = guarded.substr(picked.size());
    return check(signature, cat(picked, "y = ", op, "(p)"), cat(picked, "r = ", op, "(p) ", rest));
  };
  EXPECT_THAT(reduced("ReduceSum"), has_status(Status::Failed));
  EXPECT_THAT(reduced("ReduceMean"), has_status(Status::Passed));
}

TEST_F(Tries, AnEmptyListBesideOtherInputs) {
  const std::string signature =
      "(float[4] x, float[k] past) => (float[?] all, int64[1] y) <int64[1] one = {1}, int64[1] zero = {0}>";
  const std::string joined = "all = Concat<axis = 0>(past, x) n = Shape(past) ";
  EXPECT_THAT(check(signature, joined + "y = Identity(n)", joined + "y = Max(n, one)"), has_status(Status::Failed));
  const std::string stumbling = joined + "f = Gather(past, zero) g = Shape(f) y = Mul(n, g)";
  EXPECT_THAT(check(signature, joined + "y = Identity(n)", stumbling),
              testing::AllOf(has_status(Status::Partial), warns("empty-input")));
  assumptions = {{"no-empty-axis", ""}};
  EXPECT_THAT(check(signature, joined + "y = Identity(n)", stumbling), has_status(Status::Passed));
}

TEST_F(Tries, IntegersThatWrapUnlessThatIsAssumedAway) {
  for (const std::string factor : {"92821", "1500000000"}) {
    const std::string signature = "(int32[60] x) => (int32[60] y) <int32 v = {50000}, int32 p = {" + factor + "}>";
    const std::string hash = "a = Mod(x, v) b = Mul(a, p) ";
    assumptions = {};
    EXPECT_THAT(check(signature, hash + "y = Abs(b)", hash + "y = Identity(b)"), has_status(Status::Failed));
    assumptions = {{"no-overflow", ""}};
    EXPECT_THAT(check(signature, hash + "y = Abs(b)", hash + "y = Identity(b)"),
                testing::Not(has_status(Status::Failed)));
  }
}

}  // namespace
}  // namespace onnxfit
