#include "io/load.h"

#include <gtest/gtest.h>

namespace onnxfit {
namespace {

TEST(Text, TakesOmittedInputsAndUnknownOps) {
  const Model model = parse_model_text(R"(<ir_version: 8, opset_import: ["" : 13]>
    g (float[N] x) => (float[N] y) <float top = {6}> { c = Clip(x, "", top) y = my.Plugin<mode = "a">(c) })");
  EXPECT_EQ(model.graph->nodes().front().input(1), nullptr);
  EXPECT_EQ(model.graph->nodes().front().opset, 13);
  EXPECT_EQ(model.graph->nodes().back().opset, 0);
}

}  // namespace
}  // namespace onnxfit
