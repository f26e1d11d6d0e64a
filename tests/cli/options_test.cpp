#include <gmock/gmock.h>

#include <random>

#include "io/load.h"
#include "onnxfit/error.h"
#include "options/overrides.h"
#include "options/shape_option.h"
#include "support/text.h"

namespace onnxfit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string shapes(std::string_view text) {
  std::vector<std::string> items;
  for (const NamedShape& named : parse_shapes(text)) items.push_back(cat("<", named.name, ">", named.shape));
  return join(items, " ");
}

TEST(ShapeOption, ReadsTheSpellingsOfOtherTools) {
  for (const char* text : {"x:1x3x224", "x:1,3,224", "x:[1,3,224]", "x:[ 1, 3, 224 ]", "x:1, 3, 224", "'x':1x3x224"}) {
    EXPECT_EQ(shapes(text), "<x>[1, 3, 224]") << text;
  }
  EXPECT_EQ(shapes("x:[]"), "<x>[]");
  EXPECT_EQ(shapes("x:scalar"), "<x>[]");
  EXPECT_EQ(shapes("x:-1x8x?"), "<x>[?, 8, ?]");
}

TEST(ShapeOption, ReadsSeveralInOneArgument) {
  for (const char* text : {"a:1x2,b:3", "a:1,2,b:3", "a:[1,2],b:[3]", "a:[1,2] b:[3]", "a:1,2 b:3", "a:1x2, b:3"}) {
    EXPECT_EQ(shapes(text), "<a>[1, 2] <b>[3]") << text;
  }
  EXPECT_EQ(shapes("0:1,3,1:4,2nd:5"), "<0>[1, 3] <1>[4] <2nd>[5]");
}

TEST(ShapeOption, SplitsAtTheLastColon) {
  EXPECT_EQ(shapes("input:0:1x3"), "<input:0>[1, 3]");
  EXPECT_EQ(shapes("a:0:1,3,b:0:2"), "<a:0>[1, 3] <b:0>[2]");
  EXPECT_EQ(shapes("onnx::Add_0:4"), "<onnx::Add_0>[4]");
  EXPECT_EQ(shapes("'input:0':1x3,\"a:1,b\":2"), "<input:0>[1, 3] <a:1,b>[2]");
  EXPECT_EQ(shapes("my input:2"), "<my input>[2]");
}

TEST(ShapeOption, RefusesWhatItCannotRead) {
  for (const char* text :
       {"", "x", "x:", ":1", "1x3", "x:1x", "x:x1", "x:1xx3", "x:[1,3", "x:[1,,3]", "x:1.5", "x:-2", "x:[n,3]",
        "x:1x3,4", "x:1,y", "'x:1", "x:99999999999999999999", "x:4294967296x4294967296"}) {
    EXPECT_THROW(parse_shapes(text), InputError) << text;
  }
}

TEST(ShapeOption, ReadsBackWhateverItAccepted) {
  constexpr std::string_view kLetters = "ab01x::,, []-";
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string text;
    for (int length = 2 + random() % 8; length > 0; --length) text += kLetters[random() % kLetters.size()];
    std::vector<NamedShape> parsed;
    try {
      parsed = parse_shapes(text);
    } catch (const InputError&) {
      continue;
    }
    ++accepted;
    EXPECT_EQ(shapes(join(parsed, ",")), shapes(text)) << text;
  }
  EXPECT_GT(accepted, 50);
}

TEST(DimOption, ReadsNamesAndSizes) {
  const std::vector<NamedSize> sizes = parse_sizes("batch=1, a=b=128");
  ASSERT_EQ(sizes.size(), 2);
  EXPECT_EQ(cat(sizes[0].name, " ", sizes[0].size, " ", sizes[1].name, " ", sizes[1].size), "batch 1 a=b 128");
  for (const char* text : {"", "batch", "batch=", "=1", "batch=-1", "batch=x"})
    EXPECT_THROW(parse_sizes(text), InputError) << text;
}

TEST(TensorOption, ReadsTypesAndNamedSizes) {
  const NamedTensor tensor = parse_tensors("nms:0:float32:[batch,100,?]").at(0);
  EXPECT_EQ(cat(tensor.name, " ", tensor.type, tensor.shape), "nms:0 float[batch, 100, ?]");
  for (const char* text : {"y:1x2", "y:flaot:1x2", "y:float", ":float:1"})
    EXPECT_THROW(parse_tensors(text), InputError) << text;
}

Model two_inputs() {
  return parse_model_text(R"(<ir_version: 7, opset_import: ["" : 13]>
    g (float[batch, n, 4] ids, float[batch, 1, 4] mask) => (float[batch, n, 4] y) { y = Add(ids, mask) })");
}

TEST(Overrides, ANamedSizeIsFixedEverywhere) {
  Model model = two_inputs();
  const Edits edits = Overrides({.shapes = {"mask:2x1x4"}}).edit(model);
  const Value& ids = *model.graph->inputs[0];
  EXPECT_EQ(to_text(ids.facts), "float[2, n, 4]");
  EXPECT_EQ(ids.declared->shape, ids.facts.shape);
  EXPECT_EQ(to_text(*model.graph->outputs()[0]->declared->shape), "[2, n, 4]");
  EXPECT_EQ(edits.interface_changes.size(), 2);
  EXPECT_FALSE(Overrides({.shapes = {"mask:2x1x4"}}).edit(model).any());
}

TEST(Overrides, RefusesContradictions) {
  const auto editing = [](const Options& options) {
    return [options] {
      Model model = two_inputs();
      Overrides(options).edit(model);
    };
  };
  EXPECT_THAT(editing({.shapes = {"ids:1x2"}}), ThrowsMessage<InputError>(HasSubstr("[batch, n, 4]")));
  EXPECT_THAT(editing({.shapes = {"ids:1x2x5"}}), ThrowsMessage<InputError>(HasSubstr("axis 2")));
  EXPECT_NO_THROW(editing({.shapes = {"ids:1x2x4,mask:3x1x4"}})());  // Sizes of one name may differ in use.
  EXPECT_THAT(editing({.shapes = {"ids:1x2x4"}, .dims = {"n=7"}}),
              ThrowsMessage<InputError>(HasSubstr("both 7 and 2")));
}

TEST(Overrides, AWrongNameGetsTheNearest) {
  EXPECT_THAT(
      Overrides({.shapes = {"idz:1"}, .dims = {"bacth=1"}, .tensors = {"nothing:float:1"}}).unknown_names(two_inputs()),
      ElementsAre(HasSubstr("did you mean 'ids'?"), HasSubstr("did you mean 'batch'?"), HasSubstr("it has y")));
}

}  // namespace
}  // namespace onnxfit
