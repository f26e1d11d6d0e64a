#include <sys/stat.h>

#include "tests/io/support.h"

namespace onnxfit {
namespace {

using namespace std::string_literals;

class BadInput : public InFolder {
 protected:
  /// Also checks the form that every refusal has: one line of the file, the cause and the way out.
  static std::string refusal_of(const std::string& path) {
    try {
      load_model(path);
    } catch (const InputError& error) {
      std::string message = error.what();
      EXPECT_THAT(message,
                  testing::AllOf(testing::StartsWith(path + ": "), HasSubstr("; "), testing::Not(HasSubstr("\n"))));
      return message;
    }
    ADD_FAILURE() << "it was loaded";
    return "";
  }

  std::string refusal(const onnx::ModelProto& proto) const { return refusal_of(put("bad.onnx", proto)); }
  std::string refusal(const std::string& text) const { return refusal(proto_of(text)); }

  std::string external_refusal(const std::string& location, const std::string& offset = "0") const {
    onnx::ModelProto proto = with_weights(2);
    move_out(weights_in(proto), location, offset);
    return refusal_of(put("model/bad.onnx", proto));
  }
};

onnx::ModelProto nested(int depth) {
  onnx::ModelProto proto = proto_of("g (float[1] x) => (x) {}");
  onnx::GraphProto* graph = proto.mutable_graph();
  for (int i = 0; i < depth; ++i) graph = graph->add_node()->add_attribute()->mutable_g();
  *graph->add_output() = proto.graph().input(0);
  return proto;
}

std::string chain_of_calls(int length, const std::string& last) {
  std::string text = "g (float[1] x) => (y) { y = my.F1(x) }";
  for (int i = 1; i <= length; ++i) {
    text += cat(R"(<domain: "my"> F)", i, " (x) => (y) { y = ", i < length ? cat("my.F", i + 1, "(x)") : last, " }");
  }
  return text;
}

TEST_F(BadInput, NoFile) {
  EXPECT_THAT(refusal_of(at("absent.onnx")), HasSubstr("No such file"));
  EXPECT_THAT(refusal_of(at("")), HasSubstr("folder"));
  ASSERT_EQ(mkfifo(at("pipe.onnx").c_str(), 0600), 0);
  EXPECT_THAT(refusal_of(at("pipe.onnx")), HasSubstr("pipe or"));
}

TEST_F(BadInput, AFileCutOffAnywhere) {
  const std::string whole = with_weights(1024).SerializeAsString();
  EXPECT_THAT(refusal_of(put("cut.onnx", "")), HasSubstr("empty"));
  for (std::size_t length = 1; length < whole.size(); length += length < 60 || length + 200 > whole.size() ? 1 : 100) {
    EXPECT_THAT(refusal_of(put("cut.onnx", whole.substr(0, length))), HasSubstr("truncated")) << length;
  }
}

TEST_F(BadInput, AnotherKindOfFile) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "Git LFS pointer"},
      {"\n\n<!DOCTYPE html>\n<html lang=\"en\">", "HTML page"},
      {"PK\3\4\0\0\x08\x08\0\0archive/data.pklFB"s, "PyTorch checkpoint"},
      {"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.", "PyTorch checkpoint"},
      {"PK\3\4\0\0model.onnx"s, "zip archive"},
      {"\x1c\0\0\0TFL3\x14\0\x20\0"s, "TFLite"},
      {"\x14\0\0\0ORTM\0\0\0\0"s, "ORT-format"},
      {"\x1f\x8b\x08\0\0\0\0\0"s, "gzip"},
      {"\x40\0\0\0\0\0\0\0{\"w\":{\"dtype\""s, "safetensors"},
      {"<ir_version: 8> g () => () {}", "text file"},
      {"\x0f\1\2\3", "no ONNX model"},
  };
  for (const auto& [bytes, kind] : cases) EXPECT_THAT(refusal_of(put("other.onnx", bytes)), HasSubstr(kind));
}

TEST_F(BadInput, ALengthThatClaimsExabytes) {
  EXPECT_THAT(refusal_of(put("m.onnx", "\x08\x08\x3a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01")),
              HasSubstr("truncated"));
}

TEST_F(BadInput, Cycles) {
  EXPECT_THAT(refusal("g (float[1] x) => (y) { y = Abs(a) a = Add(x, b) b = Abs(a) }"), HasSubstr("cycle: node 'a'"));
  EXPECT_THAT(refusal("g () => (y) { y = Abs(y) }"), HasSubstr("cycle"));
  EXPECT_THAT(refusal("g (bool c) => (y) { y = If(c) <then_branch = b () => (t) { t = Abs(y) }> }"),
              HasSubstr("cycle"));
}

TEST_F(BadInput, UndefinedValues) {
  EXPECT_THAT(refusal("g () => (y) { y = Abs(x) }"), HasSubstr("'x', which node 'y' reads, is undefined"));
  EXPECT_THAT(refusal("g () => (y) {}"), HasSubstr("output 'y' is undefined"));
  EXPECT_THAT(refusal("g (bool c) => (t) { y = If(c) <then_branch = b () => (t) { t = Not(c) }> }"),
              HasSubstr("'t' is undefined"));
}

TEST_F(BadInput, ValuesDefinedTwice) {
  for (const std::string text :
       {"g (float[1] x) => (y) { y = Abs(x) y = Neg(x) }", "g (float[1] y) => (y) { y = RandomNormal() }",
        "g (float[1] y, float[1] y) => (y) {}", "g () => (y) <float y = {1}> { y = RandomNormal() }"}) {
    EXPECT_THAT(refusal(text), HasSubstr("'y' is defined twice"));
  }
}

TEST_F(BadInput, NamesInMessagesAreHarmless) {
  onnx::ModelProto proto = proto_of("g () => (y) {}");
  proto.mutable_graph()->mutable_output(0)->set_name("a\n\x1b[2J\xff层\xc2\x9b");
  EXPECT_THAT(refusal(proto), HasSubstr(R"('a\x0a\x1b[2J\xff层\u009b')"));
  proto.mutable_graph()->mutable_output(0)->set_name(std::string(100'000, 'a'));
  EXPECT_LT(refusal(proto).size(), 500);
}

TEST_F(BadInput, DataThatDoesNotMatchItsShape) {
  for (const int count : {2, 2000}) {
    for (const int claimed : {count - 1, count + 1}) {
      onnx::ModelProto proto = with_weights(count);
      weights_in(proto).set_dims(0, claimed);
      EXPECT_THAT(refusal(proto), HasSubstr("initializer 'w': its data does not match its shape"));
    }
  }
  EXPECT_THAT(refusal("g () => (k) { k = Constant<value = int64[3] {1}>() }"),
              HasSubstr("node 'k': its data does not"));
  EXPECT_THAT(refusal(R"(g () => (w) <string[2] w = {"a"}> {})"), HasSubstr("does not match"));
  EXPECT_THAT(refusal("g () => (w) <float[1000000, 1000000] w = {1}> {}"), HasSubstr("does not match"));
}

TEST_F(BadInput, ImpossibleSizesAndTypes) {
  EXPECT_THAT(refusal("g () => (w) <float[4294967296, 4294967296] w = {}> {}"), HasSubstr("overflow"));
  EXPECT_THAT(refusal("g () => (w) <float[0, 4294967296, 4294967296] w = {}> {}"), HasSubstr("overflow"));
  EXPECT_THAT(refusal("g () => (w) <float[4611686018427387904] w = {}> {}"), HasSubstr("overflow"));
  EXPECT_THAT(refusal("g () => (w) <float[-1] w = {}> {}"), HasSubstr("negative"));
  EXPECT_THAT(refusal("g (float[4294967296, N, 4294967296] x) => (x) {}"), HasSubstr("overflow"));
  const std::string ones = to_text(Ints(65, 1));
  EXPECT_THAT(refusal("g (float" + ones + " x) => (x) {}"), HasSubstr("rank is 65"));
  EXPECT_THAT(refusal("g () => (w) <float" + ones + " w = {1}> {}"), HasSubstr("rank is 65"));

  onnx::ModelProto proto = with_weights(1);
  proto.mutable_graph()->mutable_input(0)->mutable_type()->mutable_tensor_type()->set_elem_type(-5);
  EXPECT_THAT(refusal(proto), HasSubstr("number -5, is unknown"));
  weights_in(proto).set_data_type(999);
  EXPECT_THAT(refusal(proto), HasSubstr("number 999, is unknown"));
  proto.mutable_opset_import(0)->set_version((std::int64_t{1} << 32) + 13);
  EXPECT_THAT(refusal(proto), HasSubstr("impossible version"));
}

TEST_F(BadInput, SparseInitializers) {
  onnx::ModelProto proto = proto_of("g () => () <float[1] w = {7}, int64[1] i = {3}> {}");
  onnx::SparseTensorProto& sparse = *proto.mutable_graph()->add_sparse_initializer();
  *sparse.mutable_values() = proto.graph().initializer(0);
  *sparse.mutable_indices() = proto.graph().initializer(1);
  proto.mutable_graph()->clear_initializer();
  sparse.add_dims(3);
  EXPECT_THAT(refusal(proto), HasSubstr("index 3 is outside"));
  sparse.add_dims(std::int64_t{1} << 40);
  EXPECT_THAT(refusal(proto), HasSubstr("limit of 256 MiB"));
}

TEST_F(BadInput, RecursiveFunctions) {
  EXPECT_THAT(refusal(chain_of_calls(1, "my.F1(x)")), HasSubstr("'F1' is recursive"));
  EXPECT_THAT(refusal(chain_of_calls(3, "If(x) <then_branch = b () => (t) { t = my.F2(x) }>")),
              HasSubstr("'F2' is recursive"));
}

TEST_F(BadInput, NestingPastTheLimits) {
  EXPECT_NO_THROW(load_model(put("m.onnx", nested(30))));
  EXPECT_THAT(refusal(nested(31)), HasSubstr("limit of 30"));
  EXPECT_THAT(refusal(nested(200)), HasSubstr("limit of 30"));
  EXPECT_NO_THROW(load_model(put("m.onnx", proto_of(chain_of_calls(64, "Abs(x)")))));
  EXPECT_THAT(refusal(chain_of_calls(65, "Abs(x)")), HasSubstr("limit of 64"));
}

TEST_F(BadInput, ExternalDataThatIsMissingOrShort) {
  put("model/data", "12345678");
  EXPECT_THAT(external_refusal("absent"), HasSubstr("'absent' is missing"));
  EXPECT_THAT(external_refusal("data", "1"), HasSubstr("too short"));
  EXPECT_THAT(external_refusal("data", "9223372036854775807"), HasSubstr("too short"));
  EXPECT_THAT(external_refusal("data", "-1"), HasSubstr("impossible offset"));
  EXPECT_THAT(external_refusal("data", "0x0"), HasSubstr("impossible offset"));
  EXPECT_THAT(external_refusal(""), HasSubstr("no file name"));
  EXPECT_THAT(external_refusal("."), HasSubstr("folder"));
}

TEST_F(BadInput, ExternalDataOutsideTheFolder) {
  put("model-private/data", "12345678");
  EXPECT_THAT(external_refusal("../model-private/data"), HasSubstr("outside the model's folder (a path with '..')"));
  EXPECT_THAT(external_refusal(at("model-private/data")), HasSubstr("absolute path"));
  fs::create_symlink("../model-private/data", at("model/link"));
  fs::create_directory_symlink("../model-private", at("model/sub"));
  EXPECT_THAT(external_refusal("link"), HasSubstr("a link that leaves it"));
  EXPECT_THAT(external_refusal("sub/data"), HasSubstr("a link that leaves it"));
}

}  // namespace
}  // namespace onnxfit
