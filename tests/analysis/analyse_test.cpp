#include "analysis/analyse.h"

#include <gmock/gmock.h>

#include <limits>

#include "io/load.h"
#include "support/text.h"

namespace onnxfit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A graph in ONNX's text syntax, which must compute a value `y`.
class Analysed {
 public:
  Analysed(std::string_view inputs, std::string_view nodes, int opset = 18)
      : model_(parse_model_text(cat("<ir_version: 8, opset_import: [\"\": ", opset, "]> g (", inputs,
                                    ") => (float[9, 9] y) {", nodes, "}"))) {
    analyse(model_);
  }

  Value& operator[](std::string_view name) {
    Value* found = nullptr;
    for_each_node(*model_.graph, [&](Node& node) {
      for (const auto* values : {&node.inputs(), &node.outputs()}) {
        for (Value* value : *values) found = value && value->name == name ? value : found;
      }
    });
    return found ? *found : throw std::out_of_range(std::string(name));
  }

  const Facts& facts(std::string_view name = "y") { return (*this)[name].facts; }
  std::string text(std::string_view name = "y") { return to_text(facts(name)); }
  Node& node(std::string_view output = "y") { return *(*this)[output].producer(); }

 private:
  Model model_;
};

std::string ints(std::string_view name, const Ints& values) {
  return cat(name, " = Constant<value = int64[", values.size(), "] {", join(values), "}>()\n");
}
std::string scalar(std::string_view name, std::int64_t value) {
  return cat(name, " = Constant<value_int = ", value, ">()\n");
}

TEST(Shapes, SurviveAView) {
  Analysed g("float[batch, seq, 768] x", ints("heads", {-1, 64}) + R"(
    front = Shape<end = 2>(x)
    shape = Concat<axis = 0>(front, heads)
    split = Reshape(x, shape)
    y = Flatten<axis = 2>(split))");
  EXPECT_EQ(g.text("split"), "float[batch, seq, 12, 64]");
  EXPECT_EQ(g.text(), "float[batch*seq, 768]");
}

TEST(Shapes, SurviveTheWhereOfAnExpand) {
  Analysed g("float[1, 5] x, float[n] like", ints("keep", {-1}) + ints("ones", {1, 1}) + R"(
    n = Shape(like)
    asked = Concat<axis = 0>(n, keep)
    kept = Equal(asked, keep)
    shape = Where(kept, ones, asked)
    y = Expand(x, shape))");
  EXPECT_EQ(g.text(), "float[n, 5]");
}

TEST(Shapes, KeepWhatIsKnownOfAShapeFromData) {
  Analysed g("float[n, 6] x, int64[1] rows",
             ints("rest", {3}) + "shape = Concat<axis = 0>(rows, rest)  y = Reshape(x, shape)");
  EXPECT_EQ(g.text(), "float[2*n, 3]");
}

TEST(Shapes, TwoNamesBroadcastToAThirdSize) {
  Analysed g("float[a] x, float[b] z, float[4] w", "p = Add(x, z)  q = Mul(z, x)  r = Sub(p, x)  y = Add(x, w)");
  EXPECT_EQ(g.text("p"), "float[?]");
  EXPECT_EQ(g.facts("q").shape, g.facts("p").shape);
  EXPECT_EQ(g.facts("r").shape, g.facts("p").shape);
  EXPECT_EQ(g.text(), "float[4]");
}

TEST(Shapes, ASliceMayBeCutShort) {
  Analysed g("float[n] x, float[512] table", ints("zero", {0}) + ints("one", {1}) + ints("end", {INT64_MAX}) + R"(
    n = Shape(x)
    all = Slice(x, zero, end)
    first = Slice(x, zero, one)
    rest = Slice(x, one, end)
    rows = Slice(table, zero, n)
    y = Add(x, rows))");
  EXPECT_EQ(g.text("all"), "float[n]");
  EXPECT_EQ(g.text("first"), "float[?]");  // Not 1, and the next not n-1: n may be 0.
  EXPECT_EQ(g.text("rest"), "float[?]");
  EXPECT_EQ(g.text("rows"), "float[?]");
  EXPECT_EQ(g.text(), "float[n]");
}

TEST(Shapes, PassThroughConvolutions) {
  Analysed g("float[n, 3, h, w] x, float[8, 3, 3, 3] k", R"(
    same = Conv<pads = [1, 1, 1, 1]>(x, k)
    scales = Constant<value_floats = [1.0, 1.0, 2.0, 2.0]>()
    up = Resize(same, , scales)
    y = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(up))");
  EXPECT_EQ(g.text("up"), "float[n, 8, 2*h, 2*w]");
  EXPECT_EQ(g.text(), "float[n, 8, h, w]");
}

TEST(Shapes, PassThroughOpsThatAreLeftToLibonnx) {
  Analysed g("float[n, 4] x, float s", "twice = Concat<axis = 0>(x, x)  y = QuantizeLinear(twice, s)");
  EXPECT_EQ(g.text(), "uint8[2*n, 4]");
}

TEST(Shapes, AreInferredForTypesThatTheSchemaRefuses) {
  EXPECT_EQ(Analysed("bool[n, 1] a, bool[3] b", "y = Add(a, b)").text(), "bool[n, 3]");
  EXPECT_EQ(Analysed("bool[n, 3, 3] a", "y = Det(a)").text(), "bool[n]");
}

TEST(Declarations, CountOnlyIfTrustedOrTheOpIsUnknown) {
  EXPECT_EQ(Analysed("float[2] x", "y = Plugin(x)").text(), "float[9, 9]");
  Analysed g("float[2] x, int64[k] shape", "y = Reshape(x, shape)");
  EXPECT_EQ(g.text(), "float");
  g["y"].declared = std::make_shared<Declaration>(Declaration{.shape = Shape{1, 2}, .trusted = true});
  infer(g.node());
  EXPECT_EQ(g.text(), "float[1, 2]");
}

TEST(Errors, SayWhyANodeCannotRun) {
  const auto failure = [](std::string_view inputs, const std::string& nodes) {
    return infer(Analysed(inputs, nodes).node());
  };
  EXPECT_THAT(failure("float[2] a, float[3] b", "y = Add(a, b)"), Optional(HasSubstr("[2] and [3] do not broadcast")));
  EXPECT_THAT(failure("float[2] a", "y = Concat<axis = 1>(a, a)"), Optional(HasSubstr("axis 1 is out of range")));
  EXPECT_THAT(failure("float[5] a", ints("s", {2, -1}) + "y = Reshape(a, s)"), Optional(HasSubstr("cannot reshape")));
  EXPECT_THAT(failure("float[2] a", "y = MatMul(a)"), Optional(HasSubstr("input 2 is missing")));
  EXPECT_THAT(failure("float[2] a", "y = Det(a)"), Optional(HasSubstr("rank")));
}

TEST(Errors, CoverAxesThatAreNotThere) {
  EXPECT_TRUE(infer(Analysed("float[2, 3] x", "y = Softmax<axis = 3>(x)", 9).node()));
  EXPECT_TRUE(infer(Analysed("float[0, 3] x, int64[1] i", "y = Gather(x, i)").node()));
  EXPECT_TRUE(infer(Analysed("float x, int64 i", "y = GatherElements(x, i)").node()));
  EXPECT_TRUE(infer(Analysed("float x, int64 i", "y = ScatterElements(x, i, x)").node()));
}

TEST(Branches, MergeUnlessTheConditionIsDecided) {
  const std::string squeeze = ints("one", {1}) + ints("axis", {0}) + R"(
    size = Shape<end = 1>(x)
    single = Equal(size, one)
    y = If(single) <then_branch = a () => (float s) { s = Squeeze(x, axis) },
                    else_branch = b () => (float t) { t = Identity(x) }>)";
  EXPECT_EQ(Analysed("float[n, 3] x", squeeze).text(), "float");
  EXPECT_EQ(Analysed("float[1, 3] x", squeeze).text(), "float[3]");
  EXPECT_EQ(Analysed("float[2, 3] x", squeeze).text(), "float[2, 3]");
}

TEST(Ranges, LetProductsOfDataAndOfSizesWrap) {
  Analysed g("int32[n] x", R"(
    buckets = Constant<value = int32 {50000}>()
    prime = Constant<value = int32 {92821}>()
    bucket = Mod(x, buckets)
    hash = Mul(bucket, prime)
    length = Size(x)
    narrow = Cast<to = 6>(length)
    y = Mul(narrow, prime))");
  EXPECT_EQ(g.facts("bucket").range, (Range{0, 49999}));
  EXPECT_EQ(g.facts("hash").range, integer_range(DataType::Int32));  // 49999 * 92821 is past 2^32.
  EXPECT_EQ(g.facts("y").range, integer_range(DataType::Int32));
}

TEST(Loops, KeepOnlyWhatHoldsInEveryIteration) {
  Analysed g("float[1, 3] x, float[n] like", scalar("zero", 0) + scalar("one", 1) + R"(
    trips = Size(like)
    grown, up, down, y = Loop(trips, , x, zero, zero) <body = b (int64 i, bool go, float rows, int64 u, int64 d)
        => (bool again, float more, int64 u2, int64 d2, float each) {
      again = Identity(go)
      more = Concat<axis = 0>(rows, x)
      u2 = Add(u, one)
      d2 = Sub(d, one)
      each = Neg(x)
    }>)");
  EXPECT_EQ(g.text("rows"), "float[?, 3]");
  EXPECT_EQ(g.text("grown"), "float[?, 3]");
  EXPECT_EQ(g.text(), "float[n, 1, 3]");
  EXPECT_EQ(g.facts("u2").constant, nullptr);
  EXPECT_EQ(g.facts("d").range, integer_range(DataType::Int64));
}

TEST(Loops, FillASequence) {
  Analysed g("float[n, 3] x, int64 trips", R"(
    none = SequenceEmpty()
    all = Loop(trips, , none) <body = b (int64 i, bool go, seq(float) some) => (bool again, seq(float) more) {
      again = Identity(go)
      more = SequenceInsert(some, x)
    }>
    y = ConcatFromSequence<axis = 0, new_axis = 1>(all))");
  EXPECT_EQ(g.facts("some").items, nullptr);
  EXPECT_EQ(g.text(), "float[?, n, 3]");
}

TEST(Sequences, KnowEachOfTheirTensors) {
  Analysed g("float[a] x, float[b] z, int64 i, int64 j", scalar("last", -1) + R"(
    both = SequenceConstruct(x, z)
    second = SequenceAt(both, last)
    p = SequenceAt(both, i)
    q = SequenceAt(both, j)
    y = ConcatFromSequence<axis = 0>(both))");
  EXPECT_EQ(g.text("second"), "float[b]");
  EXPECT_NE(g.facts("p").shape, g.facts("q").shape);
  EXPECT_EQ(g.text(), "float[a+b]");
}

TEST(Dependence, TellsSizesFromData) {
  Analysed g("float[n] x",
             "size = Shape(x)  found = NonZero(x)  count = Shape(found)  y = RandomUniform<shape = [2]>()");
  EXPECT_FALSE(g.facts("size").from_data);
  EXPECT_TRUE(g.facts("count").from_data);
  EXPECT_TRUE(g.facts().from_data);
}

TEST(ShapeValues, ReachBackToTheShapeNode) {
  Analysed g("float[n] x, bool c", R"(
    data = Relu(x)
    size = Shape(data)
    chosen = If(c) <then_branch = a () => (int64 s) { s = Add(size, size) },
                    else_branch = b () => (int64 t) { t = Identity(size) }>
    y = Expand(x, chosen))");
  for (const char* name : {"chosen", "s", "t", "size"}) EXPECT_TRUE(g[name].feeds_shape) << name;
  for (const char* name : {"data", "x", "y"}) EXPECT_FALSE(g[name].feeds_shape) << name;
}

TEST(Ranges, FollowIndexArithmetic) {
  Analysed g("float[n, 30] x, uint8[n] byte", scalar("five", 5) + R"(
    best = ArgMax<axis = 1>(x)
    row = Div(best, five)
    column = Mod(best, five)
    wrapped = Add(byte, byte)
    y = Exp(x))");
  EXPECT_EQ(g.facts("row").range, (Range{0, 5}));
  EXPECT_EQ(g.facts("column").range, (Range{0, 4}));
  EXPECT_EQ(g.facts("wrapped").range, (Range{0, 255}));
  EXPECT_EQ(g.facts().range, (Range{0, kInfinity}));
  g["y"].promised = {-1, 2};
  infer(g.node());
  EXPECT_EQ(g.facts().range, (Range{0, 2}));
}

TEST(Ranges, ASentinelWrapsWhenItIsNarrowed) {
  Analysed g("float[n] x",
             ints("end", {INT64_MAX}) + "n = Shape(x)  ends = Concat<axis = 0>(n, end)  y = Cast<to = 6>(ends)");
  EXPECT_LE(g.facts().range.min, -1);
}

TEST(Constants, AreLeftAloneWhereUndefined) {
  const auto result = [](const std::string& nodes) { return Analysed("", nodes).facts().constant; };
  EXPECT_EQ(result(scalar("a", 1) + scalar("b", 0) + "y = Div(a, b)"), nullptr);
  EXPECT_EQ(result(ints("a", {1}) + scalar("b", 1) + "y = Gather(a, b)"), nullptr);
  EXPECT_EQ(result("a = Constant<value_float = 1e30>()  y = Cast<to = 6>(a)"), nullptr);
  EXPECT_THAT(result(ints("a", {-7, INT64_MAX}) + scalar("b", 2) + "y = Div(a, b)")->integers(),
              ElementsAre(-3, INT64_MAX / 2));
}

TEST(Constants, AreComputedOnlyWithinTheBound) {
  Analysed g("", ints("shape", {100, 100}) + "y = ConstantOfShape(shape)");
  EXPECT_EQ(g.facts().constant, nullptr);
  EXPECT_EQ(evaluate(g.node(), 39999), std::nullopt);
  EXPECT_EQ(evaluate(g.node(), 40000).value().at(0)->byte_size(), 40000);
  Analysed huge("", ints("shape", {1LL << 40, 1LL << 40}) + "y = ConstantOfShape(shape)");
  EXPECT_EQ(evaluate(huge.node(), INT64_MAX), std::nullopt);
}

}  // namespace
}  // namespace onnxfit
