#include <onnx/checker.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <future>

#include "platform/file.h"
#include "tests/io/support.h"

namespace onnxfit {
namespace {

using Save = InFolder;
using SaveDeathTest = InFolder;
using testing::MatchesRegex;

const auto kOwnData = MatchesRegex(R"(out\.onnx\.[0-9a-f]{16}\.data)");

/// For a death test: prints the SystemError that `action` throws and exits with 4.
void expect_to_fail(const std::function<void()>& action) {
  try {
    action();
  } catch (const SystemError& error) {
    std::fputs(error.what(), stderr);
    _exit(4);
  }
}

void limit(int resource, rlim_t most) {
  const rlimit both{most, most};
  ASSERT_EQ(setrlimit(resource, &both), 0);
}

TEST_F(Save, KeepsWhatWeDoNotModel) {
  onnx::ModelProto proto = proto_of(R"(
    g (float[N, 2] x, seq(float[2]) s, optional(seq(int64)) o, map(int64, float[1]) m) => (float[N, 2] x, y, y, string[1] w)
    <string[1] w = {"a"}, float[?, 2] a> {
      a, "" = my.F<i = 0, f = 1.5, s = "", ints = [1], floats = [2.0], strings = ["b"], t = string[1] named {"c"}>(x, "", w)
      y = my.If(a) <then_branch = b () => (float[?, 2] t) { t = my.F(a) }>
    }
    <domain: "my", opset_import: ["" : 13]> F <f> (x) => (y) { y = Elu<alpha: float = @f>(x) })");
  proto.set_producer_name("someone");
  proto.mutable_unknown_fields()->AddVarint(1000, 7);
  proto.add_metadata_props()->set_key("key");
  proto.mutable_metadata_props(0)->set_value("value");
  onnx::GraphProto& graph = *proto.mutable_graph();
  graph.set_doc_string("graph");
  graph.add_quantization_annotation()->set_tensor_name("a");
  graph.mutable_initializer(0)->set_doc_string("weights");
  graph.mutable_value_info(0)->set_doc_string("value");
  graph.mutable_input(0)->mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(0)->set_denotation(
      "DATA_BATCH");
  *graph.mutable_output(0) = graph.input(0);
  onnx::NodeProto& node = *graph.mutable_node(0);
  node.set_doc_string("node");
  node.add_metadata_props()->set_key("line");
  node.mutable_attribute(0)->set_doc_string("attribute");
  onnx::AttributeProto& opaque = *node.add_attribute();
  opaque.set_name("type");
  opaque.set_type(onnx::AttributeProto::TYPE_PROTO);
  *opaque.mutable_tp() = graph.input(1).type();

  convert(put("in.onnx", proto), "out.onnx");
  EXPECT_EQ(parsed("out.onnx").DebugString(), proto.DebugString());
}

TEST(Outputs, WithoutADeclarationAreWrittenFromTheirFacts) {
  const Model model = from_proto(proto_of("g (float[N] x) => (y) { y = Abs(x) }"));
  Value& output = *model.graph->outputs()[0];
  output.declared = nullptr;
  output.facts = {.type = DataType::Bool, .shape = Shape{Dim::named("N"), Dim::named("N") * 2, 3}};
  EXPECT_EQ(to_proto(model).graph().output(0).DebugString(),
            proto_of("g () => (bool[N, ?, 3] y) {}").graph().output(0).DebugString());
}

TEST_F(Save, ShowsNothingUntilCommitted) {
  const Model model = load_model(put_external("in/m.onnx"));
  put("out/out.onnx", "earlier");
  {
    const StagedModel staged = StagedModel::write(model, at("out/out.onnx"));
    EXPECT_EQ(weights_in(load_model(staged.path())), weights_in(model));
  }
  EXPECT_THAT(listing("out"), ElementsAre("out.onnx"));
  EXPECT_EQ(content("out/out.onnx"), "earlier");
}

TEST_F(Save, LeavesNoFoldersIfNotCommitted) {
  StagedModel::write(from_proto(with_weights(1)), at("new/folders/out.onnx"));
  EXPECT_THAT(listing(), ElementsAre());
}

TEST_F(Save, TwoAtOnceKeepApart) {
  StagedModel first = StagedModel::write(from_proto(with_weights(1, 1)), at("a.onnx"));
  StagedModel second = StagedModel::write(from_proto(with_weights(1, 2)), at("b.onnx"));
  first.commit();
  second.commit();
  EXPECT_EQ(weights_in(load_model(at("a.onnx"))).real(0), 1);
  EXPECT_THAT(listing(), ElementsAre("a.onnx", "b.onnx"));
}

TEST_F(Save, CopiesByteForByte) {
  put("in.onnx", proto_of("g () => (w) <float[1] w = {1}> {}"));
  StagedModel::copy(load_model(at("in.onnx")), at("new/folders/out.onnx")).commit();
  EXPECT_EQ(content("new/folders/out.onnx"), content("in.onnx"));
}

TEST_F(Save, ACopyHasItsNodesInOrder) {
  const Model model = load_model(put("in.onnx", proto_of("g (float[1] x) => (float[1] y) { y = Abs(a) a = Neg(x) }")));
  EXPECT_EQ(model.flaws.at(0).code, "node-order");
  StagedModel::copy(model, at("out.onnx")).commit();
  EXPECT_NO_THROW(onnx::checker::check_model(at("out.onnx")));
}

TEST_F(Save, ACopyLosesTypedHalvesOnRequest) {
  Model model = load_model(put("in.onnx", proto_of("g () => (w) <float16[1] w = {15361}> {}")));
  EXPECT_TRUE(std::exchange(model.typed_halves, false));
  StagedModel::copy(model, at("out.onnx")).commit();
  EXPECT_EQ(parsed("out.onnx").graph().initializer(0).raw_data(), "\x01\x3c");
}

TEST_F(Save, ACopyHasItsOwnExternalDataOrNone) {
  Model model = load_model(put_external("in/m.onnx", 5));
  StagedModel::copy(model, at("a/out.onnx")).commit();
  model.external_data = false;
  StagedModel::copy(model, at("b/out.onnx")).commit();
  fs::remove_all(at("in"));
  EXPECT_THAT(listing("a"), ElementsAre("out.onnx", kOwnData));
  EXPECT_THAT(listing("b"), ElementsAre("out.onnx"));
  for (const std::string name : {"a/out.onnx", "b/out.onnx"}) {
    EXPECT_EQ(weights_in(load_model(at(name))).real(1999), 2004);
    EXPECT_NO_THROW(onnx::checker::check_model(at(name)));
  }
}

TEST_F(Save, TwoRunsGiveTheSameBytes) {
  convert(put_external("in.onnx"), "a/out.onnx");
  convert(at("in.onnx"), "b/out.onnx");
  convert(at("in.onnx"), "b/out.onnx");
  ASSERT_EQ(listing("a"), listing("b"));
  for (const std::string& name : listing("a")) EXPECT_EQ(content("a/" + name), content("b/" + name));
}

TEST_F(Save, MovesToExternalDataPastTheLimit) {
  const Model model = load_model(put("in.onnx", with_weights(2000)));
  StagedModel::write(model, at("fits/out.onnx"), 8200).commit();
  StagedModel::write(model, at("past/out.onnx"), 8000).commit();
  EXPECT_THAT(listing("fits"), ElementsAre("out.onnx"));
  EXPECT_THAT(listing("past"), ElementsAre("out.onnx", kOwnData));
  EXPECT_EQ(weights_in(load_model(at("past/out.onnx"))), weights_in(model));
}

TEST_F(Save, TiedWeightsStayTied) {
  put_external("in.onnx");
  onnx::ModelProto proto = parsed("in.onnx");
  (*proto.mutable_graph()->add_initializer() = weights_in(proto)).set_name("tied");
  convert(put("in.onnx", proto), "out/out.onnx");
  EXPECT_EQ(fs::file_size(at("out/" + *listing("out").rbegin())), 8000);
}

TEST_F(Save, OverItsOwnInput) {
  const onnx::ModelProto proto = with_weights(300'000);
  fs::permissions(put("inline.onnx", proto), fs::perms::owner_read | fs::perms::owner_write);
  convert(at("inline.onnx"), "inline.onnx");
  EXPECT_TRUE(parsed("inline.onnx").graph().initializer(0).raw_data() == proto.graph().initializer(0).raw_data());
  EXPECT_EQ(fs::status(at("inline.onnx")).permissions(), fs::perms::owner_read | fs::perms::owner_write);

  convert(put_external("e/out.onnx", 5), "e/out.onnx");
  convert(at("e/out.onnx"), "e/out.onnx");
  EXPECT_EQ(weights_in(load_model(at("e/out.onnx"))).real(0), 5);
  EXPECT_THAT(listing("e"), ElementsAre("out.onnx", kOwnData, "out.onnx_data"));
}

TEST_F(Save, RemovesSupersededDataUnlessAModelStillNeedsIt) {
  convert(put_external("in.onnx", 1), "out/out.onnx");
  convert(put_external("in.onnx", 2), "out/out.onnx");
  EXPECT_THAT(listing("out"), ElementsAre("out.onnx", kOwnData));

  fs::copy(at("out/out.onnx"), at("out/backup"));
  convert(put_external("in.onnx", 3), "out/out.onnx");
  EXPECT_EQ(weights_in(load_model(at("out/backup"))).real(0), 2);
  EXPECT_EQ(weights_in(load_model(at("out/out.onnx"))).real(0), 3);
}

TEST_F(Save, NoticesThatTheInputShrank) {
  const Model model = load_model(put("in.onnx", with_weights(300'000)));
  fs::resize_file(at("in.onnx"), 5000);
  EXPECT_THROW(StagedModel::write(model, at("out.onnx")), InputError);
  EXPECT_THAT(listing(), ElementsAre("in.onnx"));
}

TEST_F(Save, NoticesThatTheInputOrItsDataWasReplaced) {
  for (const std::string name : {"in.onnx", "in.onnx_data"}) {
    StagedModel staged = StagedModel::write(load_model(put_external("in.onnx")), at("out.onnx"));
    fs::rename(put("new", content(name)), at(name));
    EXPECT_THROW(staged.commit(), InputError);
    EXPECT_FALSE(fs::exists(at("out.onnx")));
  }
}

TEST_F(Save, DoesNotReplaceTheInputsData) {
  const Model model = load_model(put_external("in.onnx"));
  EXPECT_THROW(StagedModel::write(model, at("in.onnx_data")), InputError);
}

TEST_F(Save, TwoWritersOfOneFileLeaveAModelWithItsData) {
  const std::array inputs = {put_external("a.onnx", 1), put_external("b.onnx", 2)};
  for (int round = 0; round < 20; ++round) {
    convert(inputs[0], "out/out.onnx");
    std::array staged = {StagedModel::write(load_model(inputs[0]), at("out/out.onnx")),
                         StagedModel::write(load_model(inputs[1]), at("out/out.onnx"))};
    std::future<void> other = std::async(std::launch::async, [&] { staged[0].commit(); });
    staged[1].commit();
    other.get();
    ASSERT_THAT(listing("out"), ElementsAre("out.onnx", kOwnData));
    ASSERT_NO_THROW(load_model(at("out/out.onnx")));
  }
}

TEST_F(Save, RefusesADestinationThatCannotBeAFile) {
  const Model model = load_model(put("in.onnx", with_weights(1)));
  EXPECT_THROW(StagedModel::write(model, at("")), SystemError);
  fs::create_directory_symlink("nowhere", at("link"));
  EXPECT_THROW(StagedModel::write(model, at("link/out.onnx")), SystemError);
  EXPECT_THROW(StagedModel::write(model, at("in.onnx/out.onnx")), SystemError);
}

TEST_F(Save, TextGoesThroughALink) {
  write_file_safely(at("reports/a.json"), "old");
  fs::create_symlink("a.json", at("reports/link"));
  write_file_safely(at("reports/link"), "new");
  EXPECT_EQ(content("reports/a.json"), "new");
  EXPECT_THAT(listing("reports"), ElementsAre("a.json", "link"));
}

TEST_F(SaveDeathTest, AFullDiskLosesNothing) {
  convert(put_external("in.onnx", 1), "out/out.onnx");
  const std::set<std::string> before = listing("out");
  for (const std::string& input : {put_external("in.onnx", 2), put("inline.onnx", with_weights(300'000))}) {
    const auto fill = [&] {
      platform::remove_temporaries_on_signals();
      limit(RLIMIT_FSIZE, 4000);
      convert(input, "out/out.onnx");
    };
    EXPECT_EXIT(expect_to_fail(fill), testing::ExitedWithCode(4), "out.onnx: cannot write it .*; make room");
    EXPECT_EQ(listing("out"), before);
    EXPECT_EQ(weights_in(load_model(at("out/out.onnx"))).real(0), 1);
  }
}

TEST_F(SaveDeathTest, AReadOnlyFolderLosesNothing) {
  const Model model = from_proto(with_weights(1));
  put("out.onnx", "earlier");
  fs::permissions(at(""), static_cast<fs::perms>(0555));
  const auto write = [&] {
    constexpr uid_t kNobody = 65534;
    ASSERT_TRUE(geteuid() != 0 || setuid(kNobody) == 0);  // Root may write anywhere.
    StagedModel::write(model, at("out.onnx")).commit();
  };
  EXPECT_EXIT(expect_to_fail(write), testing::ExitedWithCode(4), "out.onnx: cannot write it .Permission denied.");
  fs::permissions(at(""), fs::perms::owner_all);
  EXPECT_EQ(content("out.onnx"), "earlier");
}

TEST_F(SaveDeathTest, ASignalLosesNothing) {
  convert(put_external("in.onnx", 1), "out/out.onnx");
  const std::set<std::string> before = listing("out");
  const Model model = load_model(put_external("in.onnx", 2));
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    const auto interrupt = [&] {
      std::signal(SIGINT, SIG_DFL);  // A job in the background starts out ignoring it.
      platform::remove_temporaries_on_signals();
      const StagedModel staged = StagedModel::write(model, at("out/out.onnx"));
      raise(signal);
    };
    EXPECT_EXIT(interrupt(), testing::KilledBySignal(signal), "");
    EXPECT_EQ(listing("out") == before, signal != SIGKILL);
    EXPECT_EQ(weights_in(load_model(at("out/out.onnx"))).real(0), 1);
  }
  StagedModel::write(model, at("out/out.onnx")).commit();
  EXPECT_THAT(listing("out"), ElementsAre("out.onnx", kOwnData));
}

}  // namespace
}  // namespace onnxfit
