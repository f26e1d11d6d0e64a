#include <gmock/gmock.h>

#include "analysis/analyse.h"
#include "io/load.h"
#include "io/save.h"
#include "split/seams.h"
#include "support/text.h"
#include "verify/verify.h"

namespace onnxfit {
namespace {

using Status = Verification::Status;

constexpr const char* kFirst = "(float[n, 4] x) => (float[n, 4] middle) { middle = Neg(x) }";
constexpr const char* kLast = "(float[n, 4] middle, float[n, 4] x) => (float[n, 4] y) { y = Sub(middle, x) }";
constexpr const char* kWrongLast = "(float[n, 4] middle, float[n, 4] x) => (float[n, 4] y) { y = Sub(x, middle) }";
constexpr const char* kMistypedLast = "(double[n, 4] middle) => (float[n, 4] y) { y = Cast <to = 1> (middle) }";

class ChainOfParts : public testing::Test {
 protected:
  /// The joined model is always right, so a fault shows only if the files are what is run.
  Verification verify_with(const char* last_op, const char* last_file) {
    std::vector<Model> parts;
    std::vector<Model> files;
    for (const char* graph : {kFirst, kLast}) parts.push_back(saved(graph));
    for (const char* graph : {kFirst, last_file}) files.push_back(saved(graph));
    const Model original =
        saved(cat("(float[n, 4] x) => (float[n, 4] y) { middle = Neg(x) y = ", last_op, "(middle, x) }"));
    return verify_models(original, join_parts(std::move(parts), {"y"}), {}, {}, files);
  }

 private:
  Model saved(const std::string& graph) {
    const Model parsed = parse_model_text(R"(<ir_version: 7, opset_import: ["": 13]> g )" + graph);
    Model model = load_model(staged_.emplace_back(StagedModel::write(parsed, testing::TempDir() + "part.onnx")).path());
    analyse(model);
    return model;
  }

  std::vector<StagedModel> staged_;
};

TEST_F(ChainOfParts, IsComparedWithTheOriginal) {
  EXPECT_EQ(verify_with("Sub", kLast).status, Status::Passed);
  EXPECT_EQ(verify_with("Sub", kWrongLast).status, Status::Failed);
  EXPECT_THAT(verify_with("Sub", kMistypedLast).message, testing::HasSubstr("fails on"));
}

TEST_F(ChainOfParts, IsComparedWithTheJoinedPartsIfTheOriginalCannotRun) {
  EXPECT_EQ(verify_with("Unknown", kLast).status, Status::Partial);
  EXPECT_EQ(verify_with("Unknown", kWrongLast).status, Status::Failed);
}

}  // namespace
}  // namespace onnxfit
