// Runs the cases in tests/rules/FAMILY/*.onnxtxt. docs/rules-development.md describes their format.
#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "io/load.h"
#include "io/save.h"
#include "onnxfit/onnxfit.h"
#include "passes/rules.h"
#include "pipeline/verify_files.h"
#include "support/text.h"

namespace onnxfit {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

struct Case {
  std::string name;
  std::map<std::string, std::string> keys;
  std::string model;
  std::string meaning;  // A valid model that computes what an invalid one is meant to.

  std::string text(const std::string& key) const { return keys.contains(key) ? keys.at(key) : ""; }
  Words words(const std::string& key) const { return split(text(key), ' '); }
};

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest looks for this name.
void PrintTo(const Case& test, std::ostream* out) { *out << test.name; }

void read_cases(const fs::path& path, std::vector<Case>& cases) {
  const std::set<std::string> keys = {"targets", "rules",    "deny",    "disable",  "options",
                                      "assumes", "declines", "at-most", "max-rows", "ops"};
  const std::size_t first = cases.size();
  bool in_meaning = false;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const std::string key = line.substr(0, line.find(": "));
    if (line.starts_with("== ")) {
      cases.push_back({cat(path.parent_path().filename().string(), "_", path.stem().string(), "_", line.substr(3))});
      std::ranges::replace_if(cases.back().name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
      in_meaning = false;
    } else if (cases.size() == first) {
      continue;
    } else if (line == "-- means") {
      in_meaning = true;
    } else if (keys.contains(key)) {
      cases.back().keys[key] = line.substr(key.size() + 2);
    } else {
      (in_meaning ? cases.back().meaning : cases.back().model) += line + "\n";
    }
  }
}

std::vector<Case> all_cases() {
  std::set<fs::path> paths;
  for (const auto& entry : fs::recursive_directory_iterator("tests/rules")) {
    if (entry.path().extension() == ".onnxtxt") paths.insert(entry.path());
  }
  std::vector<Case> cases;
  for (const fs::path& path : paths) read_cases(path, cases);
  return cases;
}

/// A `--dim` for each named size of the inputs.
Words fixed_sizes(const Model& model) {
  std::map<std::string, std::size_t> sizes;
  for (const Value* input : fed_inputs(*model.graph)) {
    for (const Dim& dim : input->facts.shape.value_or(Shape{})) {
      if (!dim.name().empty() && !is_placeholder(dim.name())) sizes.emplace(dim.name(), sizes.size() + 3);
    }
  }
  Words options;
  for (const auto& [name, size] : sizes) options.push_back(cat(name, "=", size));
  return options;
}

class RuleFile : public testing::TestWithParam<Case> {
 protected:
  void TearDown() override { fs::remove_all(folder_); }

  std::string write(const std::string& text, const std::string& name) const {
    StagedModel::write(parse_model_text(text), folder_ / name).commit();
    return folder_ / name;
  }

  static Options options_for(const std::string& target) {
    const Case& test = GetParam();
    const Words flags = test.words("options");
    return {
        .target = target,
        .allow_retype = std::ranges::count(flags, "allow-retype") > 0,
        .exact = std::ranges::count(flags, "exact") > 0,
        .deny_ops = test.words("deny"),
        .disabled_rules = test.words("disable"),
        .verify = false,
        .dequantize = std::ranges::count(flags, "dequantize") > 0,
        .pad_outputs = std::ranges::count(flags, "pad-outputs") > 0,
        .max_rows = test.keys.contains("max-rows") ? std::optional(std::stoll(test.text("max-rows"))) : std::nullopt,
        .simplify = std::ranges::count(flags, "simplify") > 0};
  }

  /// Converts the case, and returns the report once the result has been shown to fit and to compute the same.
  ModelReport expect_fit(const Options& options) const {
    const Case& test = GetParam();
    const std::string input = write(test.model, "model.onnx");
    const std::string output = folder_ / "output.onnx";
    const Report report = convert({input}, output, options);
    EXPECT_EQ(exit_code(report), 0) << render(report, Format::Text);
    if (exit_code(report) == 0) {
      const Report numbers =
          verify_files(test.meaning.empty() ? input : write(test.meaning, "meaning.onnx"), output, {});
      EXPECT_EQ(numbers.models.at(0).verification.status, Verification::Status::Passed)
          << render(numbers, Format::Text);
    }
    return report.models.at(0);
  }

  static void expect_account(const ModelReport& report) {
    const Case& test = GetParam();
    Words rules;
    Words assumptions;
    for (const Rewrite& rewrite : report.rewrites) rules.push_back(rewrite.rule);
    for (const Note& note : report.assumptions) assumptions.push_back(note.code);
    EXPECT_THAT(rules, testing::IsSupersetOf(test.words("rules")));
    EXPECT_THAT(assumptions, testing::UnorderedElementsAreArray(test.words("assumes")));
    if (test.keys.contains("at-most") && report.after) {
      EXPECT_LE(report.after->nodes, std::stoi(test.text("at-most")));
    }
  }

  void expect_ops() const {
    const Model result = load_model(folder_ / "output.onnx");
    Words ops;
    for_each_node(std::as_const(*result.graph), [&](const Node& node) {
      if (!node.is("Constant")) ops.emplace_back(node.op.name());
    });
    EXPECT_THAT(ops, testing::UnorderedElementsAreArray(GetParam().words("ops")));
  }

  void expect_decline(const Options& options) const {
    const Report report = convert({write(GetParam().model, "model.onnx")}, folder_ / "output.onnx", options);
    EXPECT_EQ(exit_code(report), 1);
    EXPECT_THAT(render(report, Format::Text), testing::HasSubstr(GetParam().text("declines")));
    EXPECT_FALSE(fs::exists(folder_ / "output.onnx"));
  }

 private:
  fs::path folder_ = fs::temp_directory_path() / cat("onnxfit-rules-", getpid());
};

TEST_P(RuleFile, Holds) {
  const Case& test = GetParam();
  ASSERT_FALSE(test.words("targets").empty());
  for (const std::string& target : test.words("targets")) {
    SCOPED_TRACE(target);
    Options options = options_for(target);
    if (test.keys.contains("declines")) {
      expect_decline(options);
      continue;
    }
    expect_account(expect_fit(options));
    if (test.keys.contains("ops") && !HasFailure()) expect_ops();
    options.dims = fixed_sizes(parse_model_text(test.model));
    if (!options.dims.empty()) {
      SCOPED_TRACE("with static sizes");
      expect_fit(options);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Rules, RuleFile, testing::ValuesIn(all_cases()),
                         [](const auto& info) { return info.param.name; });

TEST(RuleBook, EveryRuleHasACaseAndADescription) {
  std::set<std::string> tested;
  for (const Case& test : all_cases()) {
    for (const std::string& rule : test.words("rules")) tested.insert(rule);
  }
  for (const Rule* rule : all_rules()) {
    EXPECT_TRUE(tested.contains(std::string(rule->name))) << rule->name << " has no case";
    EXPECT_FALSE(rule->summary.empty() || rule->details.empty()) << rule->name << " has no description";
  }
}

}  // namespace
}  // namespace onnxfit
