// Holds the TensorRT tables against the tiny models in cases/. Each follows a line "== CODE VERSIONS opset N", and must
// get a finding of that code on exactly those versions: "7.2", "7.0-8.4", "8.5+" or "never". The code "fits" stands
// for no finding at all. "rtx" is TensorRT for RTX, which a range that is open includes unless it ends in ",not-rtx".
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "io/load.h"
#include "support/text.h"
#include "target/legality.h"
#include "target/table.h"

namespace onnxfit {
namespace {

using testing::Contains;
using testing::IsEmpty;
using testing::Not;

struct Case {
  std::string place;
  std::string code;
  std::string versions;
  std::string text;
};

void read_cases(const std::filesystem::path& path, std::vector<Case>& cases) {
  std::ifstream file(path);
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    if (line.starts_with("== ")) {
      const std::vector<std::string> words = split(line, ' ');
      cases.push_back(
          {.place = cat(path.string(), ":", number),
           .code = words.at(1),
           .versions = words.at(2),
           .text = cat("<ir_version: 10, opset_import: [\"\" : ", words.at(4), ", \"com.microsoft\" : 1]>\n")});
    } else if (!line.empty() && !line.starts_with('#')) {
      cases.at(cases.size() - 1).text += line + '\n';
    }
  }
}

std::vector<Case> all_cases() {
  const std::filesystem::directory_iterator folder("tests/tensorrt/cases");
  std::vector<Case> cases;
  for (const auto& path : std::set<std::filesystem::path>(begin(folder), end(folder))) read_cases(path, cases);
  return cases;
}

const std::vector<Target>& targets() {
  static const std::vector<Target> all = [] {
    std::vector<Target> found;
    for (const std::string& name : builtin_targets()) {
      if (name.starts_with("tensorrt-")) found.push_back(Target::find(name));
    }
    return found;
  }();
  return all;
}

std::pair<int, int> numbers_of(const std::string& version) {
  return {std::stoi(version), std::stoi(version.substr(version.find('.') + 1))};
}

bool includes(const std::string& versions, const Target& target) {
  if (target.name() == "tensorrt-rtx") return versions == "rtx" || versions.ends_with('+');
  if (versions == "never" || versions == "rtx") return false;
  const std::vector<std::string> ends = split(split(versions, ',').front(), '-');
  const std::pair version = numbers_of(target.info().version);
  return version >= numbers_of(ends.front()) && (ends.back().ends_with('+') || version <= numbers_of(ends.back()));
}

std::vector<std::string> codes_of(const std::vector<Finding>& findings) {
  std::vector<std::string> codes;
  std::ranges::transform(findings, std::back_inserter(codes), &Finding::code);
  return codes;
}

/// Tells apart limits that share an id, and is the same in every version.
std::string identity(const Limit& limit) { return cat(limit.ops, "\n", limit.spelling); }

bool is_cause_of(const Limit& limit, const Finding& finding) {
  if (limit.id != finding.code) return false;
  if (!finding.node) return true;
  return (limit.ops.empty() || std::ranges::count(limit.ops, finding.node->op.qualified()) > 0) &&
         limit.is_hit({.node = finding.node}).truth() != false;
}

TEST(TensorRt, CasesAreFoundOnExactlyTheirVersions) {
  Target standard = Target::parse("ops = ['*']");
  const Target with_plugins = Target::find("tensorrt-8.6");
  for (const std::string& plugin : with_plugins.table().plugins) standard.allow(plugin);
  for (const char* contrib :
       {"MultiHeadAttention", "SimplifiedLayerNormalization", "SkipSimplifiedLayerNormalization"}) {
    standard.allow(contrib);
  }
  for (const Case& one : all_cases()) {
    SCOPED_TRACE(one.place);
    Model model = parse_model_text(one.text);
    EXPECT_THAT(codes_of(review_model(model, standard)), IsEmpty()) << "The case is not valid ONNX.";
    std::vector<std::string> expected;
    std::vector<std::string> found;
    for (const Target& target : targets()) {
      const std::vector<std::string> codes = codes_of(review_model(model, target));
      if (includes(one.versions, target)) expected.push_back(target.name());
      if (one.code == "fits" ? codes.empty() : std::ranges::count(codes, one.code) > 0) found.push_back(target.name());
    }
    EXPECT_EQ(join(found), join(expected)) << one.code;
  }
}

TEST(TensorRt, EveryLimitHasACase) {
  std::set<std::string> without_case;
  for (const Target& target : targets()) {
    for (const auto& limit : target.table().limits) without_case.insert(identity(*limit));
  }
  ASSERT_THAT(without_case, Not(IsEmpty()));
  for (const Case& one : all_cases()) {
    Model model = parse_model_text(one.text);
    for (const Target& target : targets()) {
      if (!includes(one.versions, target)) continue;
      for (const Finding& finding : review_model(model, target)) {
        if (finding.code != one.code) continue;
        for (const auto& limit : target.table().limits) {
          if (is_cause_of(*limit, finding)) without_case.erase(identity(*limit));
        }
      }
    }
  }
  EXPECT_THAT(without_case, IsEmpty());
}

TEST(TensorRt, ANegativeIndexBlocksOnlyIfItIsCertain) {
  const auto only_warns = [](std::string_view graph) {
    Model model = parse_model_text(cat("<ir_version: 6, opset_import: [\"\" : 11]>\n", graph));
    const std::vector<Finding> findings = review_model(model, Target::find("tensorrt-7.2"));
    EXPECT_THAT(codes_of(findings), Contains("negative-index"));
    return std::ranges::all_of(findings, &Finding::warning);
  };
  EXPECT_TRUE(only_warns("g (float[3] x, int64 i) => (y) { y = Gather(x, i) }"));
  EXPECT_FALSE(only_warns("g (float[3] x) => (y) <int64 i = {-1}> { y = Gather(x, i) }"));
}

TEST(TensorRt, AnOpsetOutsideTheRangeWarnsOnlyIfEveryNodeMeansTheSame) {
  const auto verdict = [](const char* target, int opset, std::string_view node) -> std::string {
    Model model =
        parse_model_text(cat("<ir_version: 8, opset_import: [\"\" : ", opset, "]>\n",
                             "g (float[2,4,4] x) => (y) <int64[1] one = {1}, int64[1] all = {32}> { y = ", node, " }"));
    const std::vector<Finding> findings = review_model(model, Target::find(target));
    const auto found = std::ranges::find(findings, "opset", &Finding::code);
    if (found == findings.end()) return "none";
    return found->warning ? "warns" : "blocks";
  };
  EXPECT_EQ(verdict("tensorrt-8.0", 17, "Relu(x)"), "blocks");
  EXPECT_EQ(verdict("tensorrt-8.2", 17, "Reshape<allowzero=0>(x, all)"), "warns");
  EXPECT_EQ(verdict("tensorrt-8.2", 17, "Shape<start=1>(x)"), "blocks");
  EXPECT_EQ(verdict("tensorrt-8.6", 18, "ReduceMean(x)"), "warns");
  EXPECT_EQ(verdict("tensorrt-8.6", 18, "ReduceMean(x, one)"), "blocks");
  EXPECT_EQ(verdict("tensorrt-10.3", 8, "Relu(x)"), "warns");
  EXPECT_EQ(verdict("tensorrt-10.3", 8, "Upsample<scales=[1.0, 1.0, 2.0]>(x)"), "blocks");
  EXPECT_EQ(verdict("tensorrt-10.3", 6, "Relu(x)"), "blocks");
  EXPECT_EQ(verdict("tensorrt-10.5", 22, "Relu(x)"), "warns");
  EXPECT_EQ(verdict("tensorrt-10.5", 22, "MaxPool<kernel_shape=[1], strides=[2], ceil_mode=1>(x)"), "blocks");
  EXPECT_EQ(verdict("tensorrt-10.6", 22, "Relu(x)"), "none");
  EXPECT_EQ(verdict("tensorrt-10.14", 24, "Relu(x)"), "none");
}

TEST(TensorRt, HalvesMustBeRawBytesBefore84) {
  Model model = parse_model_text("<ir_version: 6, opset_import: [\"\" : 11]> g (float16[1] x) => (y) { y = Relu(x) }");
  model.typed_halves = true;
  EXPECT_THAT(codes_of(review_model(model, Target::find("tensorrt-8.2"))), Contains("typed-halves"));
  EXPECT_THAT(review_model(model, Target::find("tensorrt-8.4")), IsEmpty());
}

}  // namespace
}  // namespace onnxfit
