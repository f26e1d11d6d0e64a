// Names of targets, and reading and writing their files.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "onnxfit/error.h"
#include "opset/schema.h"
#include "support/text.h"
#include "target/file/catalog.h"
#include "target/target.h"

namespace onnxfit {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

template <typename Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

std::string name_error(const std::string& name) {
  return error_of([&] { Target::find(name); });
}

std::string file_error(const std::string& text) {
  return error_of([&] { Target::parse(text, "t.toml"); });
}

std::string limit_error(const std::string& lines) {
  return file_error("ops = ['Pad']\n[[limit]]\nid = 'x'\nmessage = 'No.'\nops = ['Pad']\n" + lines);
}

TEST(TargetNames, AreReadAsPeopleWriteThem) {
  const std::pair<const char*, const char*> names[] = {
      {"trt-8.2", "tensorrt-8.2"},
      {"TensorRT-8.2.1.8", "tensorrt-8.2"},
      {"TensorRT 7.2", "tensorrt-7.2"},
      {"trt8.6", "tensorrt-8.6"},
      {"trt_v8.0", "tensorrt-8.0"},
      {"jetpack-4.6", "tensorrt-8.0"},
      {"JetPack-4.6.1", "tensorrt-8.2"},
      {"ort-1.7.2", "onnxruntime-1.7"},
      {"opset11", "opset-11"},
      {"ONNX.js", "onnxjs"},
      {"jetpack-7.0", "tensorrt-10.13"},
      {"DeepStream 7.1", "tensorrt-10.3"},
      {"ngc-23.03", "tensorrt-8.5"},
      {"tensorrt:24.08-py3", "tensorrt-10.3"},
      {"tritonserver:21.12", "tensorrt-8.2"},
      {"ort-web", "onnxruntime-web-wasm"},
  };
  for (const auto& [typed, meant] : names) {
    const Target target = Target::find(typed);
    EXPECT_EQ(target.name(), meant);
    EXPECT_EQ(target.info().resolution, cat(typed, " means ", meant, "."));
    EXPECT_EQ(target.info().warning, "");
  }
  EXPECT_EQ(Target::find("tensorrt-8.2").info().resolution, "");
}

TEST(TargetNames, AVersionBetweenTwoTablesGetsWhatBothAccept) {
  const Target between = Target::find("tensorrt-8.1");
  EXPECT_EQ(between.name(), "tensorrt-8.1");
  EXPECT_THAT(between.info().resolution, AllOf(HasSubstr("tensorrt-8.0"), HasSubstr("tensorrt-8.2")));
  EXPECT_FALSE(between.has_op("GatherND"));  // From 8.2.
  EXPECT_TRUE(between.has_op("ScatterND"));  // A plugin in 8.0, and an op in 8.2.
  EXPECT_EQ(between.later_versions().front(), "tensorrt-8.2");
}

TEST(TargetNames, ANameForSeveralVersionsGetsWhatAllAccept) {
  const Target six = Target::find("JetPack 6");
  EXPECT_EQ(six.name(), "jetpack-6");
  EXPECT_EQ(six.info().version, "8.6");
  EXPECT_THAT(six.info().resolution, AllOf(HasSubstr("tensorrt-8.6"), HasSubstr("tensorrt-10.3")));
  EXPECT_FALSE(six.has_op("Gelu"));  // From 10.0.
  EXPECT_FALSE(six.takes_opset(8));  // Up to 8.6.
  EXPECT_FALSE(Target::find("jetpack-4").has_op("CumSum"));
}

TEST(TargetNames, EveryAliasNamesTables) {
  for (const Setting& alias : builtin_file("aliases")->table("names")) {
    for (const Setting& meant : alias.as_list()) {
      if (meant.text == "tensorrt-6.0") continue;  // Older than any table.
      EXPECT_THAT(builtin_targets(), Contains(meant.text)) << alias.key;
    }
  }
  EXPECT_THAT(name_error("tensorrt:19.10"), HasSubstr("older than any table"));
}

TEST(TargetFiles, MayLiftALimitThatIsGone) {
  EXPECT_NO_THROW(Target::parse("extends = 'tensorrt-8.2'\nlift = ['conv-quantized-weights']"));
  EXPECT_NO_THROW(Target::parse("extends = 'tensorrt-10.8'\nlift = ['pad-negative']"));
  EXPECT_THAT(file_error("extends = 'tensorrt-8.2'\nlift = ['pad-negatives']"), HasSubstr("unknown limit"));
}

TEST(TargetNames, AVersionPastTheNewestWarns) {
  const Target future = Target::find("tensorrt-99.1");
  EXPECT_EQ(future.name(), Target::find("tensorrt-7.2").later_versions().back());
  EXPECT_THAT(future.info().warning, HasSubstr("tensorrt-99.1 is newer"));
  EXPECT_THAT(future.later_versions(), IsEmpty());
}

TEST(TargetNames, AWrongOneGetsTheRightOnes) {
  EXPECT_THAT(name_error("tensort-7.2"), HasSubstr("Did you mean 'tensorrt-7.2"));
  EXPECT_THAT(name_error("jetpack-4.7"), HasSubstr("jetpack-4."));
  EXPECT_THAT(name_error("tensorrt"), AllOf(HasSubstr("needs a version"), HasSubstr("7.2, 8.0")));
  EXPECT_THAT(name_error("tensorrt-8"), HasSubstr("8.0, 8.2"));
  EXPECT_THAT(name_error("opset-6"), HasSubstr("older than any table"));
  EXPECT_THAT(name_error(""), HasSubstr("unknown target"));
  EXPECT_THAT(name_error("aliases"), HasSubstr("unknown target"));
  EXPECT_THAT(name_error("missing.toml"), HasSubstr("no such file"));
}

TEST(TargetNames, ListsExpand) {
  EXPECT_THAT(expand_targets("onnxjs, my.toml,onnxjs,"), ElementsAre("onnxjs", "my.toml"));
  EXPECT_THAT(expand_targets("trt-7.*"), ElementsAre("tensorrt-7.0", "tensorrt-7.1", "tensorrt-7.2"));
  EXPECT_THAT(expand_targets("tensorrt-*"), AllOf(Contains("tensorrt-10.0"), Not(Contains("onnxjs"))));
  EXPECT_EQ(expand_targets("all"), builtin_targets());
  EXPECT_THROW(expand_targets("coreml-*"), InputError);
  EXPECT_THROW(expand_targets(" ,"), InputError);
}

TEST(BuiltinTargets, OpsetTargetsCapTheOpsetAndTheIrVersion) {
  const Target nine = Target::find("opset-9");
  EXPECT_THAT(nine.preferred_opsets(), ElementsAre(9, 8, 7));
  EXPECT_EQ(nine.highest_ir_version(), 4);
  EXPECT_FALSE(nine.has_op("com.microsoft::Gelu"));
  EXPECT_TRUE(nine.has_op("Where"));   // From opset 9.
  EXPECT_FALSE(nine.has_op("Range"));  // From opset 11.
  EXPECT_EQ(Target::find("opset-13").highest_ir_version(), 7);
  EXPECT_THAT(builtin_targets(), Contains(cat("opset-", newest_opset())));
}

// Reading the printed form also checks every op and attribute that a built-in table names.
TEST(BuiltinTargets, EachPrintsAFileThatMeansTheSame) {
  std::vector<std::string> names = builtin_targets();
  names.emplace_back("tensorrt-8.1");
  for (const std::string& name : names) {
    SCOPED_TRACE(name);
    const Target target = Target::find(name);
    EXPECT_EQ(target.name(), name);
    EXPECT_NE(target.info().description, "");
    EXPECT_NE(target.info().evidence_phrase, "");
    EXPECT_THAT(target.info().sources, Not(IsEmpty()));
    const std::string text = target.to_toml();
    EXPECT_EQ(error_of([&] { EXPECT_EQ(Target::parse(text).to_toml(), text); }), "no error");
  }
}

TEST(TargetFile, CanBeABareListOfOps) {
  const Target target = Target::parse("ops = ['Conv', 'Relu']", "boards/npu.toml");
  EXPECT_EQ(target.name(), "npu");
  EXPECT_EQ(target.info().evidence_phrase, "going by npu.toml");
  EXPECT_TRUE(target.has_op("Relu"));
  EXPECT_FALSE(target.has_op("Add"));
  EXPECT_TRUE(target.takes_opset(newest_opset()));
  EXPECT_EQ(target.support(DataType::Double), TypeSupport::Native);
}

TEST(TargetFile, AmendsWhatItExtends) {
  const Target target = Target::parse(R"(
    extends = "trt-7.2"
    ops = ["GatherND"]
    remove_ops = ["Conv"]
    types = { native = "int64 uint8", absent = "float16" })");
  EXPECT_EQ(target.info().family, "tensorrt");
  EXPECT_TRUE(target.has_op("GatherND") && target.has_op("Relu"));
  EXPECT_FALSE(target.has_op("Conv"));
  EXPECT_EQ(target.support(DataType::Int64), TypeSupport::Native);
  EXPECT_EQ(target.support(DataType::UInt8), TypeSupport::Native);
  EXPECT_EQ(target.support(DataType::Float16), TypeSupport::Absent);
  EXPECT_FALSE(target.stores(DataType::Bool));
  EXPECT_EQ(Target::find("trt-7.2").narrowed_to(DataType::Int64), DataType::Int32);
  EXPECT_EQ(Target::parse("extends = 'onnxjs'").info().evidence, "source");
}

TEST(TargetFile, AFamilyMeansItsNewestVersion) {
  const Target target = Target::parse(R"(
    name = "npu"
    ops = ["Relu", "Add"]
    version."1.10".remove_ops = ["Mul"]
    version."1.9".ops = ["Mul", "Sub"]
    limit = [{ id = "old", message = "No.", versions = "1.0-1.9" }, { id = "new", message = "No.", versions = "1.10+" }])");
  EXPECT_EQ(target.name(), "npu-1.10");
  EXPECT_TRUE(target.has_op("Sub"));
  EXPECT_FALSE(target.has_op("Mul"));
  EXPECT_THAT(target.to_toml(), AllOf(HasSubstr("\"new\""), Not(HasSubstr("\"old\""))));
}

TEST(TargetFile, TakesTheMarksOfWindowsEditors) {
  EXPECT_TRUE(Target::parse("\xef\xbb\xbf# Mine\r\nops = [\r\n\t\"Relu\",\r\n]\r\n").has_op("Relu"));
  EXPECT_THAT(file_error(std::string("\xff\xfeo\0p\0", 6)), HasSubstr("UTF-8"));
}

TEST(TargetFile, AnErrorHasItsLineAndTheNearestName) {
  EXPECT_THAT(file_error("\nopps = ['Relu']"), StartsWith(R"(t.toml:2: unknown key "opps". Did you mean 'ops)"));
  EXPECT_THAT(file_error("ops = [\n'Add',\n'relu']"), StartsWith(R"(t.toml:3: unknown op "relu". Did you mean 'Relu)"));
  EXPECT_THAT(file_error("ops = ['Add']\ntypes.absent = 'flaot'"),
              AllOf(StartsWith("t.toml:2"), HasSubstr("mean 'float")));
  EXPECT_THAT(file_error("[model]\nops = ['Add']"), HasSubstr("top-level keys go above"));
  EXPECT_THAT(file_error("\nextends = 'tensort-7.2'"), AllOf(StartsWith("t.toml:2"), HasSubstr("mean 'tensorrt-7.2")));
  EXPECT_THAT(file_error("extends = 'opset-9'\nlift = ['x']"), StartsWith(R"(t.toml:2: unknown limit "x")"));
  EXPECT_THAT(file_error("extends = ['opset-9', 'onnxjs']"), HasSubstr("only come first"));
  EXPECT_THAT(file_error("ops = ['Add']\nopsets = '7-11'\ntolerated_opsets = '9+'"), HasSubstr("must include"));
  EXPECT_THAT(file_error("format = 2\nnovelty = 1"), HasSubstr("format = 1 only"));
  EXPECT_THAT(file_error("ops = ['Add']\nopsets = '11-7'"), HasSubstr("must be a range"));
  EXPECT_THAT(file_error("ops = 'Add, Relu'"), HasSubstr("quotes of its own"));
  EXPECT_THAT(file_error("Add\nRelu"), StartsWith("t.toml:1: this is not TOML"));
  EXPECT_THAT(file_error("ops = [Ц]\né = 1"), StartsWith("t.toml:1: this is not TOML"));
  EXPECT_THAT(file_error("é = 1"), StartsWith("t.toml:1: this is not TOML"));
  EXPECT_THAT(file_error("limit = [{ id = 'x', message = '' }]"), HasSubstr("cannot be empty"));
  EXPECT_THAT(file_error(""), HasSubstr("no ops"));
  EXPECT_THAT(limit_error("written = ['mdoe']"),
              StartsWith(R"(t.toml:6: unknown attribute "mdoe". Did you mean 'mode)"));
  EXPECT_THAT(limit_error("when = 'attr.mod == 1'"), AllOf(StartsWith("t.toml:6"), HasSubstr("mean 'mode")));
  EXPECT_THAT(limit_error("when = 'in0.rnak > 1'"), HasSubstr("mean 'rank"));
  EXPECT_THAT(limit_error("when = \"in0.type in ['flaot']\""), HasSubstr("mean 'float"));
  EXPECT_THAT(limit_error("when = '1 < in0.rank < 3'"), HasSubstr(R"(where it has "<")"));
  EXPECT_THAT(limit_error("stored = 'input1'"), HasSubstr("no slot"));
  EXPECT_THAT(limit_error("kind = 'fatal'"), HasSubstr("refused"));
}

TEST(TargetFile, NestingIsBounded) {
  EXPECT_THAT(limit_error(cat("when = '", std::string(900, '('), "1", std::string(900, ')'), "'")),
              HasSubstr("deeply"));
  EXPECT_THAT(file_error("ops = " + std::string(100'000, '[')), StartsWith("t.toml:1"));
  EXPECT_THAT(file_error(join(std::vector<std::string>(100'000, "a"), ".") + " = 1"), HasSubstr("deeply"));
}

TEST(TargetFile, ExtendsFilesBesideItButNotItself) {
  const std::filesystem::path folder = testing::TempDir() + cat("onnxfit-targets-", std::random_device()());
  std::filesystem::create_directories(folder / "base");
  const auto write = [&](const char* name, const char* text) {
    std::ofstream(folder / name) << text;
    return (folder / name).string();
  };
  write("base/a.toml", "ops = ['Add', 'Relu 7-9']\nopsets = '7-13'");
  write("base/b.toml", "ops = ['Mul', 'Relu 9+']\nopsets = '9+'");
  const Target common = Target::find(write("both.toml", "all_of = ['base/a.toml', 'base/b.toml']"));
  EXPECT_THAT(common.to_toml(), AllOf(HasSubstr(R"(ops = ["Relu 9"])"), HasSubstr(R"(opsets = "9-13")")));
  EXPECT_TRUE(Target::find(write("more.toml", "extends = 'both.toml'\nops = ['Sub']")).has_op("Relu"));

  write("base/loop.toml", "extends = '../loop.toml'");
  EXPECT_THAT(name_error(write("loop.toml", "all_of = ['./base/loop.toml']")), HasSubstr("in turn"));
  EXPECT_THAT(name_error(write("lost.toml", "\nextends = 'gone.toml'")), HasSubstr("lost.toml:2: there is no file"));
  std::filesystem::remove_all(folder);
}

TEST(TargetFile, ADamagedOneIsReadOrRefused) {
  const std::string intact = R"(name = "npu"
opsets = "7-11"
ops = ["Pad 2-10", "Relu"]
types.narrowed.int64 = { to = "int32", out_of_range = "refused" }
[kernels]
Add = [{ opsets = "7+", in0-1 = "floats" }]
[version."1.2".model]
subgraphs = false
[[limit]]
id = "pads"
ops = ["Pad"]
versions = "1.0+"
message = "No."
rank = { in0 = 4 }
when = "any(i in range(len(param.pads[2:])): -in0.shape[i] // 2 not in [1e3, 'a']) if opset > 9 else true"
)";
  constexpr std::string_view kLetters = "[]{}()\"'.,:=-+*#\\\n 019aenx\xc3\xff";
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string text = intact;
    for (int edit = 0; edit <= round % 3; ++edit) {
      text.replace(random() % text.size(), random() % 4, random() % 2, kLetters[random() % kLetters.size()]);
    }
    std::string printed;
    if (error_of([&] { printed = Target::parse(text).to_toml(); }) != "no error") {
      ++refused;
    } else {
      ASSERT_EQ(error_of([&] { EXPECT_EQ(Target::parse(printed).to_toml(), printed); }), "no error") << text;
    }
  }
  EXPECT_THAT(refused, AllOf(testing::Gt(1000), testing::Lt(3000)));
}

}  // namespace
}  // namespace onnxfit
