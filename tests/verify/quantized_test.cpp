// Quantized models: which differences are rounding, and which are faults.
#include "tests/verify/pair.h"

namespace onnxfit {
namespace {

class Quantized : public PairTest {
 protected:
  /// The original multiplies levels by 1 and halves them, so every odd one is a tie.
  Verification against_halving(const std::string& rewritten) const {
    return check(
        "(uint8[200, 1] x) => (uint8[200, 1] y, float[200, 1] z) <uint8[1, 1] w = {1}, float one = {1}, "
        "float two = {2}, uint8 zero = {0}, float nudge = {0.001}, float bias = {0.6}>",
        "y = QLinearMatMul(x, one, zero, w, one, zero, two, zero) r = DequantizeLinear(y, two, zero) z = Neg(r)",
        "f = DequantizeLinear(x, one, zero) " + rewritten);
  }

  /// The original's range drops all that is negative.
  Verification against_pair(const std::string& rewritten) const {
    return check(
        "(float[200] x) => (float[200] y) <float s = {0.01}, uint8 z = {0}, float low = {0}, float high = {2.55}>",
        "q = QuantizeLinear(x, s, z) r = DequantizeLinear(q, s, z) y = Exp(r)", rewritten);
  }

  const std::string tail = " r = DequantizeLinear(y, two, zero) z = Neg(r)";
};

TEST_F(Quantized, ATieMayGoToTheOtherLevel) {
  const Verification verdict = against_halving("n = Add(f, nudge) y = QuantizeLinear(n, two, zero)" + tail);
  EXPECT_THAT(verdict, has_status(Status::Passed));
  EXPECT_THAT(verdict, warns("quantization-tie"));
  EXPECT_THAT(verdict.message, HasSubstr("apart from ties"));
}

TEST_F(Quantized, OneLevelAwayFromATieIsAFault) {
  const Verification verdict = against_halving("n = Add(f, bias) y = QuantizeLinear(n, two, zero)" + tail);
  EXPECT_THAT(verdict, has_status(Status::Failed));
  EXPECT_EQ(verdict.tensor, "y");
}

TEST_F(Quantized, ATieExcusesNoLaterStep) {
  const Verification verdict = against_halving(
      "n = Add(f, nudge) y = QuantizeLinear(n, two, zero) r = DequantizeLinear(y, two, zero) z = Sub(two, r)");
  EXPECT_THAT(verdict, has_status(Status::Failed));
  EXPECT_EQ(verdict.tensor, "z");
}

TEST_F(Quantized, RoundingMayBeLeftOutOnlyIfThatIsStated) {
  const std::string clipped = "r = Clip(x, low, high) y = Exp(r)";
  EXPECT_THAT(against_pair(clipped), has_status(Status::Failed));
  assumptions = {{"unrounded", "", ""}};
  const Verification verdict = against_pair(clipped);
  EXPECT_THAT(verdict, has_status(Status::Passed));
  EXPECT_THAT(verdict, warns("rounding-dropped"));
}

TEST_F(Quantized, AModelThatReliesOnTheRoundingDoesNotPass) {
  assumptions = {{"unrounded", "", ""}};
  const Verification verdict =
      check("(float[200] x) => (float[200] y) <float s = {1}, int8 z = {0}, float low = {-128}, float high = {127}>",
            "q = QuantizeLinear(x, s, z) r = DequantizeLinear(q, s, z) y = Sub(x, r)",
            "r = Clip(x, low, high) y = Sub(x, r)");
  EXPECT_THAT(verdict, has_status(Status::Partial));
}

TEST_F(Quantized, LevelsThatAreAllZeroStillStandForNumbers) {
  assumptions = {{"unrounded", "", ""}};
  const Verification verdict = check(
      "(float[200] x) => (float[200] y) <float s = {100}, int8 z = {0}, float low = {-12800}, float high = {12700}>",
      "q = QuantizeLinear(x, s, z) r = DequantizeLinear(q, s, z) y = Sigmoid(r)",
      "q = Clip(x, low, high) y = Sigmoid(q)");
  EXPECT_THAT(verdict, testing::Not(has_status(Status::Failed)));
}

TEST_F(Quantized, TheRangeMayNeverBeLeftOut) {
  assumptions = {{"unrounded", "", ""}};
  EXPECT_EQ(against_pair("r = Identity(x) y = Exp(r)").tensor, "r");
}

// The range of a saturated Tanh is symmetric, so its zero point is a tie.
TEST_F(Quantized, ALayerThatStillRoundsMayStandBesideOneThatDoesNot) {
  assumptions = {{"unrounded", "", ""}};
  const std::string signature =
      "(float[50, 2] x) => (float[50, 1] y, uint8[50, 2] levels) <uint8[2, 1] w = {200, 30}, "
      "float[2, 1] same = {200, 30}, float gain = {100}>";
  const std::string saturated = "big = Mul(x, gain) t = Tanh(big) ";
  const Verification verdict = check(
      signature,
      saturated +
          "levels, step, zero = DynamicQuantizeLinear(t) "
          "q, s, z = DynamicQuantizeLinear(x) i = MatMulInteger(q, w, z) f = Cast<to = 1>(i) y = Mul(f, s)",
      saturated +
          "unused, step, zero = DynamicQuantizeLinear(t) levels = QuantizeLinear(t, step, zero) y = MatMul(x, same)");
  EXPECT_THAT(verdict, has_status(Status::Passed));
}

TEST_F(Quantized, AnUnroundedDynamicLayerIsHeldToFullPrecision) {
  assumptions = {{"unrounded", "", ""}};
  const std::string signature =
      "(float[50, 2] x) => (float[50, 1] y) <uint8[2, 1] w = {200, 30}, float[2, 1] right = {200, 30}, "
      "float[2, 1] wrong = {200, 31}>";
  const std::string original =
      "q, s, z = DynamicQuantizeLinear(x) i = MatMulInteger(q, w, z) f = Cast<to = 1>(i) y = Mul(f, s)";
  EXPECT_THAT(check(signature, original, "y = MatMul(x, right)"), has_status(Status::Passed));
  EXPECT_THAT(check(signature, original, "y = MatMul(x, wrong)"), has_status(Status::Failed));
}

}  // namespace
}  // namespace onnxfit
