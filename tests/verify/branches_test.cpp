// Each If is driven both ways.
#include "tests/verify/pair.h"

namespace onnxfit {
namespace {

using Branches = PairTest;

/// `result` is `op` of "x" if `condition` holds, and otherwise "x" negated.
std::string either(const std::string& result, const std::string& condition, const std::string& op) {
  return cat(result, " = If(", condition, ")<then_branch = t () => (float[?] ", result, "_t) { ", result, "_t = ", op,
             "(x) }, else_branch = e () => (float[?] ", result, "_e) { ", result, "_e = Neg(x) }> ");
}

const std::string kRated =
    "(float[n] x, int64 rate, int64 mode) => (float[?] y)"
    "<int64 k = {16000}, int64 seven = {777}, int64[1] long = {300}, float far = {1000}, int64 three = {3}, bool yes = "
    "{1}>";

TEST_F(Branches, AFaultIsFoundWhereverInputsCanLead) {
  for (const std::string condition : {
           "c = Equal(rate, k) ",
           "d = Sub(rate, k) m = Abs(d) c = Less(m, three) ",
           "a = Equal(rate, k) b = Greater(mode, seven) c = And(a, b) ",
           "s = ReduceSum<keepdims = 0>(x) l = Log(s) f = Log(far) c = Greater(l, f) ",
           "s = Shape(x) c = Greater(s, long) ",
           "s = Shape(x) c = Equal(s, long) ",
       }) {
    const std::string original = condition + either("y", "c", "Abs");
    EXPECT_THAT(check(kRated, original, condition + either("y", "c", "Neg")), has_status(Status::Failed)) << condition;
    const std::string renamed = condition + either("w", "c", "Abs") + "y = Identity(w)";
    EXPECT_THAT(check(kRated, original, renamed), has_status(Status::Passed)) << condition;
  }
}

TEST_F(Branches, AlsoWithinAnotherIfOrALoop) {
  const auto nested = [](const std::string& op) {
    return cat("c = Equal(rate, k) y = If(c)<then_branch = a () => (float[?] i) { d = Equal(mode, seven) ",
               either("i", "d", op), "}, else_branch = b () => (float[?] o) { o = Identity(x) }>");
  };
  const auto looped = [](const std::string& op) {
    return cat(
        "y = Loop(three, yes, x)<body = b (int64 i, bool go, float[?] v) => (bool on, float[?] w) { on = Identity(go) ",
        "d = Equal(mode, seven) ", either("w", "d", op), "}>");
  };
  for (const auto& body : std::initializer_list<std::string (*)(const std::string&)>{nested, looped}) {
    EXPECT_THAT(check(kRated, body("Identity"), body("Neg")), has_status(Status::Failed));
    EXPECT_THAT(check(kRated, body("Identity"), body("Sum")), has_status(Status::Passed));
  }
}

TEST_F(Branches, AnIfThatOnlyOneModelHas) {
  const std::string rare = "c = Equal(rate, k) " + either("y", "c", "Abs");
  EXPECT_THAT(check(kRated, rare, "y = Neg(x)"), has_status(Status::Failed));
  EXPECT_THAT(check(kRated, "y = Neg(x)", rare), has_status(Status::Failed));
}

TEST_F(Branches, OneThatNeverRanMakesTheCheckPartialIfItChanged) {
  const std::string never = "s = Mul(rate, rate) c = Equal(s, seven) ";
  const Verification changed = check(kRated, never + either("y", "c", "Abs"), never + either("y", "c", "Relu"));
  EXPECT_THAT(changed, testing::AllOf(has_status(Status::Partial), warns("branch-not-run")));
  EXPECT_THAT(changed.message, HasSubstr("the then_branch of If 'y'"));
  EXPECT_THAT(check(kRated, never + either("y", "c", "Abs"), never + either("y", "c", "Abs")),
              has_status(Status::Passed));
}

TEST_F(Branches, OneThatFixedSizesRuleOutIsNoGap) {
  const std::string original = "s = Shape(x) c = Equal(s, long) " + either("y", "c", "Abs");
  EXPECT_THAT(check(kRated, original, "y = Neg(x)", "(float[5] x, int64 rate, int64 mode) => (float[?] y)"),
              has_status(Status::Passed));
}

}  // namespace
}  // namespace onnxfit
