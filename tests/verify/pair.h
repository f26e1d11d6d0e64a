// Verifies two models in ONNX's text syntax against each other.
#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/analyse.h"
#include "io/load.h"
#include "io/save.h"
#include "support/text.h"
#include "verify/verify.h"

namespace onnxfit {

using Status = Verification::Status;
using testing::HasSubstr;

/// The matchers say what matters, so its bytes need not be dumped.
inline std::ostream& operator<<(std::ostream& out, const Verification& /*verdict*/) { return out << "a verdict"; }

class PairTest : public testing::Test {
 protected:
  PairTest() { std::filesystem::create_directories(folder); }
  ~PairTest() override {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  /// A node whose name begins with "by_" counts as made by the rule "test-rule".
  Model model(const std::string& file, const std::string& signature, const std::string& body) const {
    Model model = parse_model_text(cat("<ir_version: ", ir_version, R"(, opset_import: ["": )", opset,
                                       R"(, "plugins": 1]> g )", signature, " {", body, "}"));
    for (Node& node : model.graph->nodes()) {
      if (node.name.starts_with("by_")) node.made_by = "test-rule";
    }
    analyse(model);
    model.path = folder + file;
    StagedModel::write(model, model.path).commit();
    return model;
  }

  Verification check(const std::string& signature, const std::string& original, const std::string& rewritten,
                     const std::string& rewritten_signature = "") const {
    return verify_models(model("a.onnx", signature, original),
                         model("b.onnx", rewritten_signature.empty() ? signature : rewritten_signature, rewritten),
                         options, assumptions);
  }

  std::string folder = cat(testing::TempDir(), "onnxfit-verify-", getpid(), "/");
  int opset = 17;
  int ir_version = 8;
  VerifyOptions options;
  std::vector<Note> assumptions;
};

MATCHER_P(has_status, status, "") {
  *result_listener << "status " << static_cast<int>(arg.status) << ": " << arg.message;
  return arg.status == status;
}

MATCHER_P(warns, code, "") {
  *result_listener << arg.message;
  return std::ranges::any_of(arg.warnings, [&](const Note& note) { return note.code == code; });
}

}  // namespace onnxfit
