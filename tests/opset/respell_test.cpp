#include "opset/respell.h"

#include <gmock/gmock.h>

#include "opset/schema.h"
#include "tests/opset/one_node.h"

namespace onnxfit {
namespace {

using testing::HasSubstr;

/// `node` is a line of ONNX text at opset `from`. `expected` is its spelling at `to`, or a part of the refusal.
struct Case {
  int from;
  int to;
  std::string_view inputs;
  std::string_view node;
  std::string_view expected;
};

enum class Outcome { Reversible, OneWay, Refused };

void check(const Case& test, Outcome outcome) {
  SCOPED_TRACE(cat(test.node, " of ", test.inputs, ", from ", test.from, " to ", test.to));
  const Model model = one_node(test.from, test.inputs, test.node);
  Node& node = first_node(model);
  const std::string before = spelled(node);
  const std::size_t initializers = model.graph->initializers().size();
  const std::optional<std::string> reason = respell(node, test.to);
  if (outcome == Outcome::Refused) {
    EXPECT_THAT(reason.value_or("no refusal"), HasSubstr(test.expected));
    EXPECT_EQ(spelled(node), before);
    EXPECT_EQ(node.opset, test.from);
    EXPECT_EQ(model.graph->initializers().size(), initializers);
    return;
  }
  EXPECT_EQ(reason.value_or(spelled(node)), test.expected);
  EXPECT_EQ(node.opset, test.to);
  EXPECT_EQ(schema_violation(node), std::nullopt);
  if (outcome == Outcome::Reversible) {
    const std::optional<std::string> reason_back = respell(node, test.from);
    EXPECT_EQ(reason_back.value_or(spelled(node)), before);
  }
}

void expect(Outcome outcome, std::initializer_list<Case> cases) {
  for (const Case& test : cases) check(test, outcome);
}

constexpr std::string_view kMatrix = "float[2, 3] x";
constexpr std::string_view kImage = "float[1, 4, 6, 6] x";
constexpr std::string_view kDynamicImage = "float[n, 4, h, w] x";
constexpr std::string_view kUnranked = "float[] x";

TEST(Respell, MovesAttributesToInputsAndBack) {
  expect(Outcome::Reversible,
         {
             {11, 13, kMatrix, "y = Unsqueeze<axes=[-1, 0]>(x)", "Unsqueeze(x, int64[2]{-1, 0})"},
             {11, 13, kMatrix, "y = Squeeze(x)", "Squeeze(x)"},
             {9, 18, kMatrix, "y = ReduceMean<axes=[1], keepdims=0>(x)", "ReduceMean<keepdims=0>(x, int64[1]{1})"},
             {9, 18, kMatrix, "y, z = Split<axis=1, split=[1, 2]>(x)", "Split<axis=1>(x, int64[2]{1, 2})"},
             {9, 13, kMatrix, "y = Slice<starts=[1], ends=[9223372036854775807]>(x)",
              "Slice(x, int64[1]{1}, int64[1]{9223372036854775808})"},
             {9, 18, "float16[2] x", "y = Pad<pads=[1, 2], value=0.5>(x)", "Pad(x, int64[2]{1, 2}, float16[]{0.5})"},
             {9, 13, kMatrix, "y = Clip<max=6.0>(x)", "Clip(x, , float[]{6})"},
             {9, 13, kMatrix, "y, z = TopK<k=2>(x)", "TopK(x, int64[1]{2})"},
             {9, 13, kMatrix, "y = Dropout<ratio=0.25>(x)", "Dropout(x, float[]{0.25})"},
             {7, 9, kMatrix, "y = Upsample<scales=[1.0, 2.0]>(x)", "Upsample(x, float[2]{1, 2})"},
             {17, 20, "float[1, 8, 4, 2] x", "y = DFT(x)", "DFT(x, , int64[]{1})"},
             {1, 5, kMatrix, "y = Reshape<shape=[3, 2]>(x)", "Reshape(x, int64[2]{3, 2})"},
         });
}

TEST(Respell, NeedsConstantsAndExactValuesForAttributes) {
  expect(Outcome::Refused,
         {
             {13, 11, "float[2] x, int64[1] a", "y = Unsqueeze(x, a)", "before opset 13 its axes must be constant"},
             {13, 9, "double[2] x, double m = {16777217}", "y = Clip(x, m)", "cannot hold 16777217"},
             {13, 9, "float[2] x, int64[1] i = {2}", "y = Slice(x, i, i, , i)", "steps can only be 1"},
             {18, 11, kMatrix, "y = ReduceSum<noop_with_empty_axes=1>(x)", "cannot reduce over no axes"},
             {13, 11, "float[1, 2] x, int64[0] a", "y = Squeeze(x, a)", "empty list"},
             {13, 11, "float[2] x, bool t", "y = Dropout(x, , t)", "no training mode"},
         });
  expect(Outcome::OneWay,
         {
             {13, 9, "double[2] x, double m = {1.5}", "y = Clip(x, m)", "Clip<max=inf, min=1.5>(x)"},
             {13, 9, "float[2] x, float a = {2}, float b = {1}", "y = Clip(x, a, b)", "Clip<max=1, min=1>(x)"},
             {13, 11, kMatrix, R"(y = Clip(x, "", ""))", "Clip(x)"},
             {18, 11, "float[2] x, int64[0] a", "y = ReduceMax(x, a)", "ReduceMax(x)"},
             {18, 11, "float[2] x, int64[1] a = {0}", "y = ReduceSum<noop_with_empty_axes=1>(x, a)",
              "ReduceSum<axes=[0]>(x)"},
             {13, 9, "float[4] x, int64[2] p = {1, 1}, float v", R"(y = Pad<mode="edge">(x, p, v))",
              "Pad<mode=edge, pads=[1, 1]>(x)"},
             {20, 17, "float[1, 8, 4, 2] x", "y = DFT(x)", "DFT<axis=2>(x)"},
             {13, 11, "float[2] x, float r, bool t = {0}", "y = Dropout<seed=1>(x, r, t)", "Dropout(x)"},
         });
}

TEST(Respell, ResolvesNegativeAxesBelowOpset11) {
  expect(Outcome::OneWay,
         {
             {11, 9, kMatrix, "y = Unsqueeze<axes=[-1, -4]>(x)", "Unsqueeze<axes=[3, 0]>(x)"},
             {11, 9, kMatrix, "y = Flatten<axis=-1>(x)", "Flatten<axis=1>(x)"},
             {11, 9, "float[] x, float[2, 3] z", "y = Concat<axis=-1>(x, z)", "Concat<axis=1>(x, z)"},
             {11, 10, "float[2, 3] x, int32[1] i, int32[1] a = {-1}", "y = Slice(x, i, i, a)",
              "Slice(x, i, i, int32[1]{1})"},
             {11, 9, "uint8[2, 3] x, int64 d, float[2] v", "y = OneHot<axis=-2>(x, d, v)", "OneHot<axis=1>(x, d, v)"},
             {18, 11, "float[2, 3] x, int64[2] p = {1, 2}, int64[1] a = {-1}", "y = Pad(x, p, , a)",
              "Pad(x, int64[4]{0, 1, 0, 2})"},
         });
  expect(Outcome::Refused, {
                               {11, 9, kUnranked, "y = ArgMax<axis=-1>(x)", "the rank of its input must be known"},
                               {11, 9, kMatrix, "y = ArgMax<axis=-3>(x)", "out of range"},
                           });
}

TEST(Respell, CrossesAChangeOfMeaningOnlyWhereItCannotShow) {
  expect(Outcome::OneWay,
         {
             {11, 13, kMatrix, "y = Softmax(x)", "Softmax(x)"},
             {11, 13, "float[n, 9, 1, 1] x", "y = Softmax(x)", "Softmax<axis=1>(x)"},
             {11, 13, "float[n, 1, 9] x", "y = Hardmax(x)", "Hardmax<axis=2>(x)"},
             {13, 11, kUnranked, "y = LogSoftmax(x)", "LogSoftmax<axis=-1>(x)"},
             {13, 9, kImage, "y = Softmax(x)", "Softmax<axis=3>(x)"},
             {9, 11, "int64[2] i = {0, 7}, int64 d, float[2] v", "y = OneHot(i, d, v)", "OneHot(i, d, v)"},
             {8, 7, "float[n] x, float[n] z", "y = Max(x, z)", "Max(x, z)"},
             {18, 21, "float[1, 4, 3] x, float[2] s = {1, 2}", "y = GroupNormalization<num_groups=2>(x, s, s)",
              "GroupNormalization<num_groups=2>(x, float[4]{1, 1, 2, 2}, float[4]{1, 1, 2, 2})"},
             {24, 23, "float[1, 2, n, 8] x, bool[n, n] m", "y = Attention(x, x, x, m)", "Attention(x, x, x, m)"},
         });
  expect(Outcome::Refused,
         {
             {11, 13, kImage, "y = Softmax(x)", "from opset 13 it works along one axis"},
             {13, 12, kImage, "y = Softmax<axis=1>(x)", "its axis must be the last"},
             {9, 11, "int64[2] i, int64 d, float[2] v", "y = OneHot(i, d, v)", "counts from the end"},
             {11, 9, "int64[1] i = {-1}, int64 d, float[2] v", "y = OneHot(i, d, v)", "selects nothing"},
             {8, 7, "float[n] x, float[m] z", "y = Sum(x, z)", "does not broadcast"},
             {24, 23, "float[1, 2, 4, 8] x, bool[4, 3] m", "y = Attention(x, x, x, m)", "as long as the keys"},
             {23, 24, "float[1, 2, 4, 8] x, bool[4, 1] m", "y = Attention(x, x, x, m)", "padded"},
             {24, 23, kMatrix, "y = Cast<to=18>(x)", "infinity"},
             {11, 10, "bool c",
              "y = If<then_branch = a () => (float[1] p) <float[1] p = {1}> {},"
              "       else_branch = b () => (float[2] q) <float[2] q = {1, 2}> {}>(c)",
              "same shapes"},
         });
}

TEST(Respell, DropsAdditionsThatHaveNoEffect) {
  expect(Outcome::OneWay,
         {
             {14, 13, "float[2, 3] x, int64[1] s", "y = Reshape<allowzero=1>(x, s)", "Reshape(x, s)"},
             {14, 13, "float[n, 6] x, int64[2] s = {-1, 3}", "y = Reshape<allowzero=1>(x, s)", "Reshape(x, s)"},
             {14, 13, "float[0, 6] x, int64[2] s = {0, 3}", "y = Reshape<allowzero=1>(x, s)", "Reshape(x, s)"},
             {24, 9, kMatrix, R"(y = Cast<to=7, saturate=0, round_mode="down">(x))", "Cast<to=7>(x)"},
             {18, 13, "float[6] x", "y, z = Split<num_outputs=2>(x)", "Split(x)"},
             {18, 11, "float[7] x", "y, z, w = Split<num_outputs=3>(x)", "Split<split=[3, 3, 1]>(x)"},
             {15, 13, kMatrix, "y = Shape<start=-2, end=5>(x)", "Shape(x)"},
             {13, 9, "float[2, 2] x", "y = Gemm<beta=2.0>(x, x)", "Gemm(x, x, float[1]{0})"},
             {13, 9, "", "y = Constant<value_ints=[1, 2]>()", "Constant<value=int64[2]{1, 2}>()"},
             {13, 9, kImage, R"(y = DepthToSpace<blocksize=2, mode="CRD">(x))", "DepthToSpace<blocksize=2>(x)"},
             {13, 9, "float[2] x, int64[1] k = {1}", "y, z = TopK<sorted=0>(x, k)", "TopK<k=1>(x)"},
             {21, 10, "float[2] x, float[1] s = {2}", "y = QuantizeLinear<axis=0, output_dtype=3>(x, s)",
              "QuantizeLinear(x, float[]{2}, int8[]{0})"},
         });
  expect(Outcome::Refused,
         {
             {14, 13, "float[3, 0] x, int64[2] s = {0, 3}", "y = Reshape<allowzero=1>(x, s)", "a 0 in its shape"},
             {18, 13, "float[n] x", "y, z = Split<num_outputs=2>(x)", "may not divide evenly"},
             {15, 13, kMatrix, "y = Shape<start=-1>(x)", "whole shape"},
             {13, 11, kMatrix, "y = ArgMax<select_last_index=1>(x)", "opset 12 its select_last_index can only be 0"},
             {13, 9, "float[1, 8, 2, 2] x", R"(y = DepthToSpace<blocksize=2, mode="CRD">(x))", "can only be DCR"},
             {19, 18, "float[2] x, int64[2] p", R"(y = Pad<mode="wrap">(x, p))", "wrap"},
             {18, 16, "float[2] x, int64[2] i", R"(y = ScatterElements<reduction="max">(x, i, x))", "min or max"},
             {13, 10, "float[2, 3] x, float[3] s", "y = QuantizeLinear(x, s)", "one scale"},
             {15, 9, "float[2, 3] x, float[3] p", "y, m, v = BatchNormalization<training_mode=1>(x, p, p, p, p)",
              "training mode"},
         });
}

TEST(Respell, KeepsRenamedValuesAndChangedDefaults) {
  constexpr std::string_view kRegions = "float[1, 1, 4, 4] x, float[1, 4] r, int64[1] b";
  expect(Outcome::Reversible,
         {
             {16, 20, kImage, R"(y = GridSample<mode="bicubic">(x, x))", "GridSample<mode=cubic>(x, x)"},
             {10, 16, kRegions, "y = RoiAlign(x, r, b)",
              "RoiAlign<coordinate_transformation_mode=output_half_pixel>(x, r, b)"},
             {1, 6, kMatrix, R"(y = Cast<to="INT32">(x))", "Cast<to=6>(x)"},
         });
  expect(Outcome::Refused, {
                               {16, 10, kRegions, "y = RoiAlign(x, r, b)", "half a pixel"},
                               {20, 16, "float[1, 1, 2, 2, 2] x", "y = GridSample(x, x)", "rank 4"},
                           });
}

TEST(Respell, FollowsPoolingWindows) {
  expect(Outcome::OneWay,
         {
             {22, 7, kImage, "y = MaxPool<kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1, dilations=[1, 1]>(x)",
              "MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(x)"},
             {22, 11, kDynamicImage, "y = MaxPool<kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1>(x)",
              "MaxPool<ceil_mode=1, kernel_shape=[3, 3], strides=[2, 2]>(x)"},
             {22, 11, kImage, "y = AveragePool<kernel_shape=[1, 1], strides=[2, 2], ceil_mode=1>(x)",
              "AveragePool<kernel_shape=[1, 1], strides=[2, 2]>(x)"},
         });
  expect(
      Outcome::Refused,
      {
          {11, 9, kImage, "y = MaxPool<kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1>(x)", "can only be 0"},
          {11, 22, kImage, "y = MaxPool<kernel_shape=[1, 1], strides=[2, 2], ceil_mode=1>(x)", "leaves out"},
          {22, 11, kDynamicImage, "y = MaxPool<kernel_shape=[1, 1], strides=[2, 2], ceil_mode=1>(x)", "keeps"},
          {19, 11, kImage, "y = AveragePool<kernel_shape=[2, 2], dilations=[2, 2]>(x)", "dilations"},
          {19, 18, kImage, "y = AveragePool<kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1, count_include_pad=1>(x)",
           "another average"},
          {11, 9, kImage, "y = MaxPool<kernel_shape=[2, 2], strides=[0, 0], ceil_mode=1>(x)", "in range"},
      });
}

TEST(Respell, FollowsResize) {
  constexpr std::string_view kGrows = "float[2, 4] x, float[2] s = {1, 1.5}";
  constexpr std::string_view kShrinks = "float[2, 4] x, float[2] s = {1, 0.5}";
  constexpr std::string_view kSized = "float[2, 4] x, int64[2] z = {4, 12}";
  expect(Outcome::Reversible, {
                                  {10, 13, kGrows, "y = Resize(x, s)",
                                   "Resize<coordinate_transformation_mode=asymmetric, nearest_mode=floor>(x, , s)"},
                                  {10, 13, kShrinks, "y = Resize(x, s)",
                                   "Resize<coordinate_transformation_mode=asymmetric, nearest_mode=ceil>(x, , s)"},
                                  {13, 11, kSized, "y = Resize(x, , , z)", "Resize(x, float[0]{}, float[0]{}, z)"},
                              });
  expect(Outcome::OneWay,
         {
             {13, 10, kSized, "y = Resize(x, , , z)", "Resize(x, float[2]{2, 3})"},
             {18, 13, "float[n, 4] x, float[1] s = {2}", R"(y = Resize<axes=[-1], mode="linear", antialias=1>(x, , s))",
              "Resize<mode=linear>(x, , float[2]{1, 2})"},
             {18, 13, kSized, R"(y = Resize<keep_aspect_ratio_policy="not_larger">(x, , , z))",
              "Resize(x, , , int64[2]{4, 8})"},
             {19, 18, kGrows, R"(y = Resize<coordinate_transformation_mode="half_pixel_symmetric">(x, , s))",
              "Resize<coordinate_transformation_mode=half_pixel>(x, , s)"},
         });
  expect(Outcome::Refused,
         {
             {10, 11, "float[2, 4] x, float[2] s = {2, 0.5}", "y = Resize(x, s)", "rounds in another way"},
             {13, 10, kGrows, "y = Resize(x, , s)", "can only be asymmetric"},
             {18, 13, kShrinks, R"(y = Resize<mode="linear", antialias=1>(x, , s))", "antialiasing"},
             {18, 13, "float[n, 4] x, int64[1] z = {8}", "y = Resize<axes=[1]>(x, , , z)", "must be static"},
         });
}

TEST(Respell, FollowsLegacyForms) {
  expect(Outcome::Reversible,
         {
             {6, 13, "float[2, 3] x, float[3] b", "y = Add<broadcast=1>(x, b)", "Add(x, b)"},
             {6, 13, "float[2, 3] x, float[3] p", "y = BatchNormalization<is_test=1>(x, p, p, p, p)",
              "BatchNormalization(x, p, p, p, p)"},
             {6, 13, kMatrix, "y = Dropout<is_test=1>(x)", "Dropout(x)"},
             {1, 7, kImage, R"(y = Upsample<height_scale=2.0, width_scale=3.0, mode="bilinear">(x))",
              "Upsample<mode=linear, scales=[1, 1, 2, 3]>(x)"},
         });
  constexpr std::string_view kPerChannel = "float[2, 2, 2] x, float[2] b = {1, 2}";
  expect(Outcome::OneWay,
         {
             {6, 7, kPerChannel, "y = Mul<broadcast=1, axis=0>(x, b)", "Mul(x, float[2, 1, 1]{1, 2})"},
             {6, 7, kPerChannel, "y = PRelu(x, b)", "PRelu(x, float[2, 1]{1, 2})"},
             {7, 6, "float[3, 2, 4] x, float[2, 1] b = {1, 2}", "y = Sub(x, b)",
              "Sub<axis=1, broadcast=1>(x, float[2]{1, 2})"},
             {1, 13, kMatrix, "y = Relu<consumed_inputs=[0]>(x)", "Relu(x)"},
             {1, 13, kMatrix, "y = Concat(x, x)", "Concat<axis=1>(x, x)"},
             {1, 6, "float[2, 3] x, float n = {4}, float a = {1}", "y = Tile(x, n, a)", "Tile(x, int64[2]{1, 4})"},
         });
  expect(Outcome::Refused, {
                               {6, 7, "float[2, 2] x, float[2] b", "y = Add<broadcast=1, axis=0>(x, b)", "line up"},
                               {7, 6, "float[2, 1] x, float[3] b", "y = Add(x, b)", "only its second input"},
                               {7, 6, kPerChannel, "y = PRelu(x, b)", "one for each channel"},
                               {6, 7, kMatrix, "y = Dropout(x)", "train"},
                           });
}

TEST(Respell, SaysWhenThereIsNoSuchVersion) {
  expect(Outcome::Refused, {
                               {20, 13, kMatrix, "y = Gelu(x)", "the standard has it from opset 20"},
                               {9, 10, kMatrix, "y = Upsample(x, x)", "the standard removed it in opset 10"},
                               {13, 11, kMatrix, "y = Frobnicate(x)", "no such op"},
                               {99, 13, kMatrix, "y = Relu(x)", "does not know opset 99"},
                               {11, 13, kMatrix, "y = Unsqueeze(x)", "'axes' is missing"},
                           });
}

TEST(Respell, TouchesNothingWithinOneVersion) {
  const Model model = one_node(13, kMatrix, R"(y = Clip<odd=1>(x, "", ""))");
  EXPECT_EQ(respell(first_node(model), 20), std::nullopt);
  EXPECT_EQ(first_node(model).opset, 20);
  EXPECT_EQ(spelled(first_node(model)), "Clip<odd=1>(x, , )");
}

TEST(Respell, DropsAnOutputOnlyIfItIsKnownToBeUnread) {
  const Model unread = one_node(9, kImage, "y, i = MaxPool<kernel_shape=[2, 2]>(x)");
  EXPECT_EQ(respell(first_node(unread), 7), std::nullopt);
  EXPECT_EQ(first_node(unread).outputs().size(), 1);

  const Model read = one_node(9, kImage, "p, y = MaxPool<kernel_shape=[2, 2]>(x)");
  EXPECT_EQ(respell(first_node(read), 7), "before opset 8 it has no output 'Indices'");
  read.graph->sink().set_inputs({});
  EXPECT_EQ(respell(first_node(read), 7), "before opset 8 it has no output 'Indices'");
}

}  // namespace
}  // namespace onnxfit
