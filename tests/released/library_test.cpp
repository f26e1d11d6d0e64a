// Written against version 0.1.0. It names every public type, field and function, and fields in their order.
#include <gtest/gtest.h>
#include <onnxfit/onnxfit.h>
#include <unistd.h>

#include <filesystem>
#include <type_traits>

namespace {

using onnxfit::Format;
using onnxfit::Status;
using Texts = std::vector<std::string>;

constexpr const char* kFolder = "models/gathernd-movenet-tf2onnx18";
constexpr const char* kModel = "models/gathernd-movenet-tf2onnx18/model.onnx";

static_assert(std::is_base_of_v<std::runtime_error, onnxfit::InputError>);
static_assert(std::is_base_of_v<std::runtime_error, onnxfit::SystemError>);

onnxfit::Options every_option() {
  return {.target = "tensorrt-7.2",
          .shapes = Texts(),
          .dims = Texts(),
          .opset = 11,
          .assume_known_opset = true,
          .allow_retype = false,
          .exact = false,
          .allow_ops = {"my::Op"},
          .deny_ops = {"Sin"},
          .disabled_rules = {"abs"},
          .tensors = Texts(),
          .inputs = Texts(),
          .outputs = Texts(),
          .draw = true,
          .partial = false,
          .verify = true,
          .verification = onnxfit::VerifyOptions{
              .data = kFolder, .rtol = 1e-3, .atol = 1e-3, .seed = std::uint64_t{1} << 40, .required = true}};
}

onnxfit::ModelReport every_field() {
  const onnxfit::Note note{.code = "code", .message = "A note.", .tensor = "y"};
  const onnxfit::Blocker blocker{.code = "unsupported-op",
                                 .message = "It has no Foo.",
                                 .op = "Foo",
                                 .domain = "my",
                                 .node = "foo",
                                 .node_index = 0,
                                 .graph_path = {"if/then_branch"},
                                 .tensor = "y",
                                 .silently_wrong = false,
                                 .after_rewriting = false,
                                 .follows = -1,
                                 .accepted_from = "later",
                                 .fixable = true,
                                 .rules = {"foo"},
                                 .assumptions = {note},
                                 .reason = "A reason."};
  return {.path = "a.onnx",
          .compared_with = "",
          .target = "board",
          .evidence = "source",
          .evidence_phrase = "going by its source",
          .status = Status::Fixable,
          .error = "",
          .output = "",
          .known_not_to_fit = false,
          .blockers = {blocker},
          .before = onnxfit::Outline{.nodes = 1, .opset = 13},
          .after = std::nullopt,
          .rewrites = {onnxfit::Rewrite{.rule = "foo", .count = 1}},
          .assumptions = {note},
          .warnings = {note},
          .interface_changes = {note},
          .notes = {note},
          .next_steps = {onnxfit::Step{.code = "convert", .message = "Convert it:", .command = "onnxfit"}},
          .verification = {.status = onnxfit::Verification::Status::Skipped,
                           .message = "Not run.",
                           .tensor = "",
                           .rule = "",
                           .warnings = {note}},
          .parts = {onnxfit::Part{.file = "", .fits = true, .inputs = {"x"}, .outputs = {"y"}, .nodes = 1, .work = 1}},
          .drawing = "digraph { a }"};
}

TEST(Released, Check) {
  const onnxfit::Report report = onnxfit::check({kModel}, {.target = "tensorrt-7.2,opset-18"});
  EXPECT_EQ(report.command, onnxfit::Command::Check);
  EXPECT_EQ(report.tool_version, onnxfit::version());
  ASSERT_EQ(report.models.size(), 2);
  EXPECT_EQ(report.models[0].status, Status::Fixable);
  EXPECT_EQ(report.models[0].blockers.at(0).op, "GatherND");
  EXPECT_EQ(onnxfit::exit_code(report), 1);
}

TEST(Released, Convert) {
  const std::string output = testing::TempDir() + "onnxfit-released-" + std::to_string(getpid()) + ".onnx";
  Texts heard;
  const onnxfit::Listener listener{
      .trace = [&](const std::string& line) { heard.push_back(line); },
      .finished = [&](const onnxfit::ModelReport& model, std::size_t done,
                      std::size_t total) { heard.push_back(done == total ? model.output : ""); }};
  const onnxfit::Report report = onnxfit::convert({kModel}, output, every_option(), listener);
  EXPECT_TRUE(std::filesystem::remove(output));
  EXPECT_EQ(report.command, onnxfit::Command::Convert);
  EXPECT_EQ(report.models.at(0).verification.status, onnxfit::Verification::Status::Passed);
  EXPECT_TRUE(report.models[0].drawing.starts_with("digraph"));
  ASSERT_GT(heard.size(), 1);
  EXPECT_EQ(heard.back(), output);
}

TEST(Released, OnlyAWrongRequestThrows) {
  EXPECT_THROW(onnxfit::check({kModel}, {.target = "no-such-backend"}), onnxfit::InputError);
  EXPECT_EQ(onnxfit::convert({"missing.onnx"}, "", {.target = "onnxjs"}).models.at(0).status, Status::BadInput);
}

TEST(Released, ExitCodes) {
  onnxfit::Report report{
      .command = onnxfit::Command::Split, .tool_version = "1", .models = {}, .fixable_passes = false};
  for (const auto& [status, code] : {std::pair(Status::Fits, 0),
                                     {Status::Fixable, 1},
                                     {Status::DoesNotFit, 1},
                                     {Status::BadInput, 2},
                                     {Status::Mismatch, 3},
                                     {Status::Failed, 4}}) {
    EXPECT_EQ(onnxfit::exit_code(report, {.status = status}), code);
  }
  EXPECT_EQ(onnxfit::exit_code(report, {.status = Status::DoesNotFit, .known_not_to_fit = true}), 0);
  report.fixable_passes = true;
  EXPECT_EQ(onnxfit::exit_code(report, {.status = Status::Fixable}), 0);
}

TEST(Released, Render) {
  const onnxfit::Report report{onnxfit::Command::Check, "1", {every_field()}};
  for (const Format format : {Format::Text, Format::Json, Format::Markdown, Format::JUnit}) {
    EXPECT_NE(onnxfit::render(report, format).find("It has no Foo."), std::string::npos);
  }
  EXPECT_TRUE(onnxfit::render(report, Format::Dot).starts_with("digraph { a }"));
  const std::string coloured = onnxfit::render(report, Format::Text, onnxfit::TextStyle{.colour = true, .width = 60});
  EXPECT_NE(coloured.find("\x1b["), std::string::npos);
  EXPECT_EQ(report.models[0].notes, report.models[0].warnings);
}

TEST(Released, VerificationStatuses) {
  using Verified = onnxfit::Verification::Status;
  for (const auto& [status, name] : {std::pair(Verified::Partial, "\"partial\""), {Verified::Failed, "\"failed\""}}) {
    const onnxfit::Report report{onnxfit::Command::Verify, "1", {{.verification = {status}}}};
    EXPECT_NE(onnxfit::render(report, Format::Json).find(name), std::string::npos);
  }
}

}  // namespace
