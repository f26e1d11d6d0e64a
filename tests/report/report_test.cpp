#include "onnxfit/report.h"

#include <gmock/gmock.h>

#include "support/printable.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

Blocker blocker(const std::string& op, int index, bool fixable) {
  return {.code = "unsupported-op",
          .message = cat("TensorRT has no ", op, "."),
          .op = op,
          .node = cat("n", index),
          .node_index = index,
          .fixable = fixable};
}

ModelReport model(Status status, std::vector<Blocker> blockers = {}, const std::string& target = "tensorrt-7.2") {
  return {.path = "m.onnx",
          .target = target,
          .evidence = "source",
          .evidence_phrase = "going by its source",
          .status = status,
          .blockers = std::move(blockers)};
}

Report checked(std::vector<ModelReport> models) { return {Command::Check, "1.0", std::move(models)}; }

ModelReport converted(Verification::Status verified) {
  ModelReport result = model(Status::Fits);
  result.output = "out.onnx";
  result.before = {5, 13};
  result.after = {9, 11};
  result.verification = {verified, "Details."};
  return result;
}

int occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST(Text, GroupsByCauseAndPutsWhatStaysFirst) {
  std::vector<Blocker> blockers;
  for (int i = 0; i < 4; ++i) {
    blockers.push_back(blocker("GatherND", i, true));
    blockers.back().rules = {"gather-nd"};
    blockers.back().accepted_from = "tensorrt-8.2";
  }
  blockers.push_back(blocker("NonZero", 4, false));
  blockers.back().graph_path = {"loop/body", "if/then_branch"};
  blockers.back().reason = "its size depends on the data";
  ModelReport result = model(Status::DoesNotFit, blockers);
  result.next_steps = {{"cut", "Cut it:", "python cut.py"}};

  EXPECT_EQ(render(checked({result}), Format::Text),
            "m.onnx does not fit tensorrt-7.2 (going by its source): 2 problems in 5 nodes; `convert` removes 1 of them"
            R"(

  NonZero (1 node: n4 in loop/body > if/then_branch)
    TensorRT has no NonZero.
    Its size depends on the data.

  GatherND (4 nodes: n0, n1, n2, ...)
    TensorRT has no GatherND. First accepted by tensorrt-8.2.
    `convert` rewrites it (rule gather-nd).

  Next
    - Cut it:
        python cut.py
)");
}

TEST(Text, NodesThatOnlyFollowFromABlockerAreNoProblemsOfTheirOwn) {
  std::vector<Blocker> blockers = {blocker("ATen", 0, false), blocker("Add", 1, false), blocker("Mul", 2, false)};
  blockers[1].follows = blockers[2].follows = 0;
  EXPECT_THAT(
      render(checked({model(Status::DoesNotFit, blockers)}), Format::Text),
      AllOf(HasSubstr("1 problem in 1 node"), HasSubstr("2 nodes after it (Add, Mul)"), Not(HasSubstr("no Add"))));
}

TEST(Text, SeveralFaultsOfOneNodeAreOneProblem) {
  std::vector<Blocker> blockers = {blocker("Div", 0, false), blocker("Div", 0, false)};
  blockers[1].message = "Div takes only float.";
  EXPECT_THAT(
      render(checked({model(Status::DoesNotFit, blockers)}), Format::Text),
      HasSubstr("1 problem in 1 node\n\n  Div (1 node: n0)\n    TensorRT has no Div.\n    Div takes only float.\n"));
}

TEST(Text, TellsASilentFaultFromARefusal) {
  Report report = checked({model(Status::DoesNotFit, {blocker("Resize", 0, false)})});
  EXPECT_THAT(render(report, Format::Text), Not(HasSubstr("no error")));
  report.models[0].blockers[0].silently_wrong = true;
  EXPECT_THAT(render(report, Format::Text), HasSubstr("gives no error"));
}

TEST(Text, AVerdictClaimsOnlyWhatWasVerified) {
  const auto verdict = [](const ModelReport& result) {
    return split(render({Command::Convert, "1.0", {result}}, Format::Text), '\n').front();
  };
  const std::string fits = "out.onnx fits tensorrt-7.2 (going by its source)";
  EXPECT_EQ(verdict(converted(Verification::Status::Passed)), fits + "; same numbers on ONNX Runtime");
  EXPECT_EQ(verdict(converted(Verification::Status::Partial)), fits + "; only partly verified");
  ModelReport assuming = converted(Verification::Status::Skipped);
  assuming.assumptions = {{"range", "Indices are small."}};
  EXPECT_EQ(verdict(assuming), fits + ", under 1 assumption; not verified");
}

TEST(Text, WrapsProseButNeverWhatIsToBePasted) {
  const std::string command = "trtexec --onnx=a/long/path/to/the/model.onnx --explicitBatch --saveEngine=model.engine";
  ModelReport result = converted(Verification::Status::Passed);
  result.next_steps = {{"x", "Some words come first, and then `--allow-op Plugin` and some more words.", command}};
  const std::string text = render({Command::Convert, "1.0", {result}}, Format::Text, {.width = 50});
  EXPECT_THAT(text, AllOf(HasSubstr(command), HasSubstr("`--allow-op Plugin`")));
  for (const std::string& line : split(text, '\n')) {
    EXPECT_TRUE(line.size() <= 50 || line.ends_with(command)) << line;
  }
}

TEST(Text, HasColourOnlyOnRequest) {
  const Report report = checked({model(Status::Fits)});
  EXPECT_THAT(render(report, Format::Text), Not(HasSubstr("\x1b")));
  EXPECT_THAT(render(report, Format::Text, {.colour = true}), HasSubstr("\x1b[1;32m"));
}

TEST(Text, SeveralTargetsMakeAMatrixWithEachNoticeOnce) {
  Report report = checked({model(Status::DoesNotFit, {blocker("NonZero", 0, false)}, "a"),
                           model(Status::Fixable, {blocker("OneHot", 0, true)}, "b"), model(Status::Fits, {}, "c")});
  for (ModelReport& each : report.models) each.notes = {{"target-notice", "It is unmaintained."}};
  const std::string text = render(report, Format::Text);
  EXPECT_THAT(text, AllOf(ContainsRegex("a +does not fit +source +NonZero"),
                          ContainsRegex("b +fits after convert +source +OneHot"), ContainsRegex("c +fits +source\n")));
  EXPECT_EQ(occurrences(text, "unmaintained"), 1);
  EXPECT_THAT(render(report, Format::Markdown),
              HasSubstr("| target | result | evidence | remarks |\n|---|---|---|---|\n"));
}

TEST(ExitCode, IsTheHighestAndCanForgiveWhatIsFixable) {
  const auto code = [](const std::vector<Status>& statuses, bool fixable_passes) {
    Report report{.fixable_passes = fixable_passes};
    for (const Status status : statuses) report.models.push_back(model(status));
    return exit_code(report);
  };
  EXPECT_EQ(code({Status::Fits}, false), 0);
  EXPECT_EQ(code({Status::Fits, Status::Fixable}, false), 1);
  EXPECT_EQ(code({Status::Fits, Status::Fixable}, true), 0);
  EXPECT_EQ(code({Status::DoesNotFit, Status::Fixable}, true), 1);
  EXPECT_EQ(code({Status::BadInput, Status::DoesNotFit}, false), 2);
  EXPECT_EQ(code({Status::BadInput, Status::Mismatch}, false), 3);
  EXPECT_EQ(code({Status::Failed, Status::Mismatch}, false), 4);
}

TEST(JUnit, CountsFailuresAndErrorsApart) {
  Report report =
      checked({model(Status::Fits), model(Status::Fixable, {blocker("OneHot", 0, true)}), model(Status::BadInput)});
  report.models[2].error = "m.onnx is empty";
  EXPECT_THAT(render(report, Format::JUnit), HasSubstr(R"(name="tensorrt-7.2" tests="3" failures="1" errors="1")"));
  report.fixable_passes = true;
  EXPECT_THAT(render(report, Format::JUnit), HasSubstr(R"(tests="3" failures="0" errors="1")"));
}

TEST(Printable, SpellsOutWhatIsNotPlainText) {
  EXPECT_EQ(printable("caf\xc3\xa9 \xe5\xb1\xa4 \xf0\x9f\x98\x80"), "caf\xc3\xa9 \xe5\xb1\xa4 \xf0\x9f\x98\x80");
  EXPECT_EQ(printable(std::string("a\n\x1b[2J\x7f\0", 8)), R"(a\x0a\x1b[2J\x7f\x00)");
  EXPECT_EQ(printable("\xc2\x9b \xe2\x80\xa8 \xef\xbf\xbf"), R"(\u009b \u2028 \uffff)");
  // A lone continuation, an overlong slash, a surrogate, a code past U+10FFFF, and a cut-off character.
  EXPECT_EQ(printable("\x80 \xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xe5\xb1"),
            R"(\x80 \xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xe5\xb1)");
}

TEST(Formats, KeepHostileNamesAsText) {
  const std::string name = "\x1b[2J\n# <b>&\"|*[a](http://b)\xff]]>";
  ModelReport result = model(Status::DoesNotFit, {blocker(name, 0, false)});
  result.path = result.blockers[0].node = result.blockers[0].reason = name;
  result.warnings = {{"w", name}};
  result.next_steps = {{"s", name, "ls " + name}};
  const Report report = checked({result, model(Status::Fits)});
  for (const Format format : {Format::Text, Format::Json, Format::Markdown, Format::JUnit}) {
    EXPECT_THAT(render(report, format), AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\xff")), Not(HasSubstr("\n# "))));
  }
  EXPECT_THAT(render(report, Format::JUnit), AllOf(Not(HasSubstr("<b>")), Not(HasSubstr("]]>"))));
  const std::string markdown = render(report, Format::Markdown);
  EXPECT_THAT(markdown, HasSubstr(R"(| \\x1b\[2J\\x0a\# \<b\>\&"\|\*\[a\](http\://b)\\xff\]\]\> |)"));
  EXPECT_EQ(occurrences(markdown, "<b>"), 1) << "only within the fenced command";
}

TEST(Markdown, KeepsOnlyHarmlessCodeSpans) {
  ModelReport result = model(Status::Fits);
  result.notes = {{"n", "Add `--allow-retype`, not `<i>`."}};
  EXPECT_THAT(render(checked({result}), Format::Markdown), HasSubstr(R"(Add `--allow-retype`, not \`\<i\>\`.)"));
}

TEST(ShellWord, QuotesOnlyWhatNeedsIt) {
  EXPECT_EQ(shell_word("a/b.onnx"), "a/b.onnx");
  EXPECT_EQ(shell_word(""), "''");
  EXPECT_EQ(shell_word("a b$c"), "'a b$c'");
  EXPECT_EQ(shell_word("'x:0':1x3"), R"("'x:0':1x3")");
  EXPECT_EQ(shell_word("'$x"), R"(''\''$x')");
  EXPECT_EQ(shell_word("a\n'"), R"($'a\x0a\x27')");
}

}  // namespace
}  // namespace onnxfit
