// The search and the driver by themselves, with rules that make no mathematical sense.
#include <gmock/gmock.h>

#include "io/load.h"
#include "rewrite/builder.h"
#include "rewrite/fit.h"
#include "target/target.h"

namespace onnxfit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

int drafts = 0;

/// A rule that replaces any node by `Times` nodes of the op kOps[Index].
constexpr std::array<Op, 5> kOps = {"Abs", "Neg", "Relu", "Tanh", "Exp"};
template <int Index, int Times = 1>
Replacement as_op(Builder& b, const Match& node) {
  ++drafts;
  Val x = node.input(0);
  for (int i = 0; i < Times; ++i) x = b.op(kOps[Index], {x});
  return x;
}

Replacement as_abs_assuming(Builder& b, const Match& node) {
  b.assume("toy", "toys work");
  return b.op("Abs", {node.input(0)});
}

Replacement as_abs_after_ceil(Builder& b, const Match& node) {
  const Node* floor = node.input(0).produced_by("Floor");
  if (!floor || !b.val(floor->input(0)).produced_by("Ceil")) decline("no Ceil comes before its Floor");
  return b.op("Abs", {node.input(0)});
}

Replacement as_abs_if_square(Builder& b, const Match& node) {
  if (node.input(0).dim(0) != node.input(0).dim(1)) decline("it is not square");
  return b.op("Abs", {node.input(0)});
}

Replacement as_abs_of_matrix(Builder& b, const Match& node) {
  return node.input(0).rank() == 2 ? b.op("Abs", {node.input(0)}) : Replacement();
}

/// The same patch, with its operands built in either order.
template <bool LeftFirst>
Replacement as_sum(Builder& b, const Match& node) {
  const Val early = b.op(LeftFirst ? Op("Ceil") : Op("Floor"), {node.input(0)});
  const Val late = b.op(LeftFirst ? Op("Floor") : Op("Ceil"), {node.input(0)});
  EXPECT_EQ(node.input(0).value()->uses().size(), 1) << "a draft shows in the use list of a live value";
  return LeftFirst ? early + late : late + early;
}

const Rule kExpToTanh = {.name = "exp-tanh", .ops = "Exp", .rewrite = as_op<3>};
const Rule kTanhToExp = {.name = "tanh-exp", .ops = "Tanh", .rewrite = as_op<4>};
const Rule kTanhToAbs = {.name = "tanh-abs", .ops = "Tanh", .any_form = true, .rewrite = as_op<0>};
const Rule kExpToThreeAbs = {.name = "exp-three", .ops = "Exp", .rewrite = as_op<0, 3>};
const Rule kExpToNeg = {.name = "exp-neg", .ops = "Exp", .rewrite = as_op<1>};
const Rule kExpAssuming = {.name = "exp-assuming", .ops = "Exp", .rewrite = as_abs_assuming};
const Rule kExpAfterCeil = {.name = "exp-after-ceil", .ops = "Exp", .rewrite = as_abs_after_ceil};
const Rule kSquareExp = {.name = "square-exp", .ops = "Exp", .rewrite = as_abs_if_square};
const Rule kMatrixExp = {.name = "matrix-exp", .ops = "Exp", .rewrite = as_abs_of_matrix};
const Rule kCustom = {
    .name = "custom", .ops = "com.microsoft::Gelu", .inputs = 1, .attributes = "known", .rewrite = as_op<0>};

Fitted fit_toy(const std::string& graph, const RuleBook& rules, const FitOptions& options = {}) {
  Target target = Target::parse("title = 'Toy'\nopsets = '13'\nops = ['Abs', 'Add', 'Ceil', 'Floor']\n");
  target.allow("toy::Plugin");
  const std::string text = "<ir_version: 8, opset_import: [\"\" : 13, \"toy\" : 1, \"com.microsoft\" : 1]> g " + graph;
  return fit([&] { return parse_model_text(text); }, target, rules, options);
}

std::vector<std::string> ops_of(const Fitted& fitted) {
  std::vector<std::string> ops;
  for (const Node& node : fitted.model.graph->nodes()) ops.emplace_back(node.op.name());
  return ops;
}

std::vector<std::string> assumed(const Fitted& fitted) {
  std::vector<std::string> codes;
  std::ranges::transform(fitted.assumptions, std::back_inserter(codes), &Note::code);
  return codes;
}

constexpr const char* kOneExp = "(float[2] x) => (float[2] y) { y = Exp(x) }";

TEST(Search, ChainsRulesAndEndsCycles) {
  EXPECT_THAT(ops_of(fit_toy(kOneExp, {&kTanhToExp, &kExpToTanh, &kTanhToAbs})), ElementsAre("Abs"));
  const Fitted cyclic = fit_toy(kOneExp, {&kTanhToExp, &kExpToTanh});
  EXPECT_THAT(ops_of(cyclic), ElementsAre("Exp"));
  ASSERT_EQ(cyclic.obstacles.size(), 1);
  EXPECT_THAT(cyclic.obstacles[0].why, HasSubstr("exp-tanh would need Tanh"));
}

TEST(Search, PrefersNoAssumptionAndThenLessWork) {
  EXPECT_EQ(ops_of(fit_toy(kOneExp, {&kExpAssuming, &kExpToThreeAbs})).size(), 3);
  EXPECT_EQ(ops_of(fit_toy(kOneExp, {&kExpToThreeAbs, &kExpToTanh, &kTanhToAbs})).size(), 1);
  EXPECT_THAT(assumed(fit_toy(kOneExp, {&kExpToNeg, &kExpAssuming})), ElementsAre("toy"));
  EXPECT_EQ(fit_toy(kOneExp, {&kExpAssuming}, {.exact = true}).obstacles.size(), 1);
}

TEST(Search, RemembersWhatFailedForLikeNodes) {
  std::string nodes = "t0 = Abs(x) ";
  for (int i = 0; i < 50; ++i) nodes += cat("e", i, " = Exp(t", i, ") t", i + 1, " = Floor(e", i, ") ");
  drafts = 0;
  fit_toy(cat("(float[2] x) => (float[2] t50) {", nodes, "}"), {&kExpToNeg, &kExpToThreeAbs});
  EXPECT_LT(drafts, 60);  // Without the memo, both rules would be drafted for each of the 50.
}

TEST(Search, DoesNotTakeNodesThatDifferFarUpstreamForAlike) {
  const std::string good = "c = Ceil(x) f = Floor(c) y = Exp(f) ";
  const std::string bad = "a = Abs(x) h = Floor(a) z = Exp(h) ";
  for (const std::string& nodes : {good + bad, bad + good}) {
    const Fitted fitted = fit_toy("(float[2] x) => (float[2] y, float[2] z) {" + nodes + "}", {&kExpAfterCeil});
    ASSERT_EQ(fitted.obstacles.size(), 1) << nodes;
    EXPECT_EQ(fitted.obstacles[0].finding.node->output()->name, "z");
  }
}

TEST(Driver, KeepsRulesFromAttributesAndInputsThatTheyDoNotKnow) {
  const auto why = [](const std::string& node) {
    const Fitted fitted = fit_toy("(float[2] x) => (float[2] y) {" + node + "}", {&kTanhToAbs, &kCustom});
    return fitted.obstacles.empty() ? "fits" : fitted.obstacles[0].why;
  };
  EXPECT_EQ(why("y = Tanh(x)"), "fits");
  EXPECT_THAT(why("y = Tanh<steep = 2>(x)"), HasSubstr("attribute 'steep'"));
  EXPECT_THAT(why("y = Tanh(x, x)"), HasSubstr("input 1"));
  EXPECT_EQ(why("y = com.microsoft.Gelu<known = 1>(x)"), "fits");
  EXPECT_THAT(why("y = com.microsoft.Gelu<novel = 1>(x)"), HasSubstr("attribute 'novel'"));
  EXPECT_THAT(why("y = com.microsoft.Gelu(x, x)"), HasSubstr("input 1"));
}

TEST(Driver, MindsABackendThatFailsWhenNothingIsSelected) {
  const Target target = Target::parse(R"toml(
    title = "Toy"
    opsets = "13"
    ops = ["Abs", "Compress"]
    [[limit]]
    id = "empty"
    ops = ["Abs"]
    when = "surely(in0.size == 0)"
    message = "It crashes."
  )toml");
  const auto fitted = [&](const char* op, bool exact) {
    const std::string text =
        cat("<ir_version: 8, opset_import: [\"\" : 13]> g (float[4] x, bool[4] m) => (float[n] y) {",
            "kept = Compress<axis = 0>(x, m) y = ", op, "(kept) }");
    return fit([&] { return parse_model_text(text); }, target, {&kTanhToAbs}, {.exact = exact});
  };
  EXPECT_THAT(fitted("Abs", false).obstacles, IsEmpty());
  EXPECT_EQ(fitted("Abs", false).cautions.size(), 1);
  EXPECT_THAT(assumed(fitted("Tanh", false)), ElementsAre("not-empty"));
  EXPECT_EQ(fitted("Tanh", true).obstacles.size(), 1);
}

TEST(Driver, StatesJustTheBeliefsThatARewriteNeeds) {
  const std::string tied = "(float[n, n] x, float[m, m] w) => (float[n, n] y) { y = Exp(x) }";
  const Fitted square = fit_toy(tied, {&kSquareExp});
  ASSERT_THAT(assumed(square), ElementsAre("equal-sizes"));
  EXPECT_EQ(square.assumptions[0].tensor, "n");
  EXPECT_EQ(fit_toy(tied, {&kSquareExp}, {.exact = true}).obstacles.size(), 1);
  EXPECT_THAT(assumed(fit_toy(tied, {&kSquareExp, &kExpToThreeAbs})), IsEmpty());

  const std::string unknown = "(float[\"?\", \"?\"] x) => (float[a, b] y) { y = Exp(x) }";
  EXPECT_EQ(fit_toy(unknown, {&kSquareExp}).obstacles.size(), 1);

  const std::string plugin = "(float[k] x) => (float[a, b] y) <float[3, 3] p> { p = toy.Plugin(x) y = Exp(p) }";
  EXPECT_THAT(assumed(fit_toy(plugin, {&kExpToThreeAbs})), IsEmpty());
  EXPECT_THAT(assumed(fit_toy(plugin, {&kMatrixExp})), ElementsAre("declared-ranks"));
  EXPECT_THAT(assumed(fit_toy(plugin, {&kSquareExp})), ElementsAre("declared-sizes"));
}

TEST(Search, OrdersAPatchByItsDataFlowAndLeavesTheGraphAloneMeanwhile) {
  for (const auto rewrite : {as_sum<true>, as_sum<false>}) {
    const Rule rule = {.name = "sum", .ops = "Exp", .rewrite = rewrite};
    EXPECT_THAT(ops_of(fit_toy(kOneExp, {&rule})), ElementsAre("Ceil", "Floor", "Add"));
  }
}

}  // namespace
}  // namespace onnxfit
