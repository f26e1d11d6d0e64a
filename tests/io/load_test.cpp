// Models as people really have them.
#include <onnx/checker.h>

#include "io/thin_file.h"
#include "tests/io/support.h"

namespace onnxfit {
namespace {

using Load = InFolder;
using Proto = onnx::TensorProto;
using namespace std::string_literals;

std::vector<std::string> ops_of(const Model& model) {
  std::vector<std::string> ops;
  for_each_node(*model.graph, [&](const Node& node) { ops.push_back(cat(node.origin, node.op)); });
  return ops;
}

TEST(Text, TakesOmittedInputsAndUnknownOps) {
  const Model model = parse_model_text(R"(<ir_version: 8, opset_import: ["" : 13]>
    g (float[N] x) => (float[N] y) <float top = {6}> { c = Clip(x, "", top) y = my.Plugin<mode = "a">(c) })");
  EXPECT_EQ(model.graph->nodes().front().input(1), nullptr);
  EXPECT_EQ(model.graph->nodes().front().opset, 13);
  EXPECT_EQ(model.graph->nodes().back().opset, 0);
  EXPECT_THROW(parse_model_text("g (float x) => {"), InputError);
}

TEST(Order, FollowsWhatSubgraphsReadAndOtherwiseStays) {
  const Model model = from_proto(proto_of(R"(g (float[1] x, bool c) => (y) {
    first = Abs(x)
    y = If(c) <then_branch = a () => (t) { t = Exp(u) u = Neg(late) }, else_branch = b () => (later) {}>
    last = Sin(x)
    later = Cos(x)
    late = Relu(x) })"));
  EXPECT_THAT(ops_of(model), ElementsAre("0Abs", "1Relu", "2Cos", "3If", "4Neg", "5Exp", "6Sin"));
  const Node& branching = *model.graph->outputs()[0]->producer();
  EXPECT_EQ(branching.subgraphs()[1]->owner, &branching);
  EXPECT_EQ(&branching.subgraphs()[1]->outputs()[0]->graph(), model.graph.get());
}

TEST(Order, ALongChainInReverseNeedsNoStack) {
  constexpr int kLength = 100'000;
  onnx::ModelProto proto = proto_of("g (float[1] v0) => (v0) {}");
  for (int i = kLength; i > 0; --i) {
    onnx::NodeProto& node = *proto.mutable_graph()->add_node();
    node.add_input(cat("v", i - 1));
    node.add_output(cat("v", i));
  }
  const Model model = from_proto(std::move(proto));
  EXPECT_EQ(label(model.graph->nodes().front()), "v1");
  EXPECT_EQ(label(model.graph->nodes().back()), "v100000");
}

TEST(Names, OfNodesMayRepeatOrBeAnyBytes) {
  onnx::ModelProto proto = proto_of("g (float[1] x) => (y) { a = Abs(x) b = Abs(a) c = Abs(b) y = Abs(c) }");
  const std::vector<std::string> names = {"层", "层", "", "\xff\n"};
  for (int i = 0; i < 4; ++i) proto.mutable_graph()->mutable_node(i)->set_name(names[i]);
  const onnx::ModelProto saved = to_proto(from_proto(proto));
  for (int i = 0; i < 4; ++i) EXPECT_EQ(saved.graph().node(i).name(), names[i]);
}

TEST(Names, InASubgraphHideOuterOnes) {
  const Model model = from_proto(proto_of(R"(g (float[1] x, int64 n) => (y) {
    y = Loop(n, "", x) <body = b (int64 i, bool c, float[1] x) => (c, y) { y = Abs(x) }> })"));
  const Graph& body = *model.graph->nodes().front().subgraphs()[0];
  EXPECT_EQ(body.nodes().front().input(0), body.inputs[2]);
}

TEST(Inputs, ThatAreInitializersStayListed) {
  onnx::ModelProto proto = proto_of("g (float[1] w, float[1] x) => (y) <float[1] w = {2}> { y = Add(x, w) }");
  proto.set_ir_version(3);
  const Model model = from_proto(proto);
  EXPECT_EQ(model.graph->inputs[0]->kind(), Value::Kind::Initializer);
  EXPECT_EQ(model.graph->inputs[0]->declared->type, DataType::Float);
  EXPECT_THAT(fed_inputs(*model.graph), ElementsAre(model.graph->inputs[1]));
  EXPECT_EQ(to_proto(model).graph().input(0).name(), "w");
}

TEST(Inputs, HaveTheirOwnSymbolForEachOpenSize) {
  const Model model = from_proto(proto_of("g (float[N, -1, -1, ?, 0] x) => (x) {}"));
  const Shape& shape = *model.graph->inputs[0]->facts.shape;
  EXPECT_EQ(to_text(shape), "[N, ?, ?, ?, 0]");
  EXPECT_NE(shape[1], shape[2]);
}

TEST(Declarations, ThatOverflowAreForgottenOutsideInputs) {
  const Model model = from_proto(proto_of("g (float[N, M] x) => (float[9223372036854775807, 4] y) { y = Abs(x) }"));
  EXPECT_EQ(to_text(*model.graph->outputs()[0]->declared->shape), "[?, ?]");
}

TEST(Domains, TheStandardOneHasOneSpelling) {
  onnx::ModelProto proto = proto_of("g (float[1] x) => (float[1] y) { a = ai.onnx.Abs(x) y = Abs(a) }");
  proto.mutable_opset_import(0)->set_domain("ai.onnx");
  const Model model = from_proto(proto);
  for (const Node& node : model.graph->nodes()) EXPECT_TRUE(node.is("Abs") && node.opset == 13);
  EXPECT_NO_THROW(onnx::checker::check_model(to_proto(model)));
}

TEST_F(Load, AModelFromBeforeImportsHasOpsetOne) {
  onnx::ModelProto proto = proto_of("g (float[1] x) => (y) { y = LeakyRelu<alpha = 0.5>(x) }");
  proto.set_ir_version(1);
  proto.clear_opset_import();
  proto.mutable_graph()->mutable_node(0)->mutable_attribute(0)->clear_type();
  const Model model = load_model(put("m.onnx", proto));
  EXPECT_EQ(model.opset(), 1);
  EXPECT_THAT(model.graph->nodes().front().get<float>("alpha"), testing::Pointee(0.5F));
}

TEST(TypedFields, BecomeRawData) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"float[1] w = {1}", "\0\0\x80\x3f"s},
      {"double[1] w = {-2}", "\0\0\0\0\0\0\0\xc0"s},
      {"float16[1] w = {15360}", "\0\x3c"s},
      {"bool[2] w = {1, 0}", "\1\0"s},
      {"int8[2] w = {-1, 2}", "\xff\2"},
      {"int16[1] w = {-2}", "\xfe\xff"},
      {"int64[1] w = {-2}", "\xfe\xff\xff\xff\xff\xff\xff\xff"},
      {"uint32[2] w = {4294967295, 1}", "\xff\xff\xff\xff\1\0\0\0"s},
      {"uint4[3] w = {33, 3}", "\x21\3"},
      {"complex64[1] w = {0, 1}", "\0\0\0\0\0\0\x80\x3f"s},
      {"float[0] w = {}", ""},
  };
  for (const auto& [text, bytes] : cases) {
    const onnx::ModelProto saved = to_proto(from_proto(proto_of("g () => (w) <" + text + "> {}")));
    EXPECT_EQ(saved.graph().initializer(0).raw_data(), bytes) << text;
  }
  EXPECT_THAT(weights_in(from_proto(proto_of(R"(g () => (w) <string[2] w = {"a", ""}> {})"))).strings(),
              ElementsAre("a", ""));
}

TEST(SparseInitializers, BecomeDense) {
  for (const std::string indices : {"int64[2] i = {1, 5}", "int64[2, 2] i = {0, 1, 1, 2}"}) {
    onnx::ModelProto proto = proto_of("g () => (w) <float[2] w = {7, 8}, " + indices + "> {}");
    onnx::SparseTensorProto& sparse = *proto.mutable_graph()->add_sparse_initializer();
    *sparse.mutable_values() = proto.graph().initializer(0);
    *sparse.mutable_indices() = proto.graph().initializer(1);
    sparse.add_dims(2);
    sparse.add_dims(3);
    proto.mutable_graph()->clear_initializer();
    const Model model = from_proto(proto);
    EXPECT_TRUE(model.sparse_initializers);
    EXPECT_THAT(weights_in(model).dims(), ElementsAre(2, 3));
    EXPECT_THAT(weights_in(model).reals(), ElementsAre(0, 7, 0, 0, 0, 8));
  }
}

TEST_F(Load, LeavesLargeTensorsOnDiskWhereverTheyAre) {
  onnx::ModelProto proto = with_weights(1024);
  const onnx::ModelProto branching = proto_of(R"(g () => () {
    = If() <then_branch = b () => () <float[1] inner = {0}> { k = Constant<value = float[1] {0}>() }> })");
  onnx::NodeProto& node = *proto.mutable_graph()->add_node() = branching.graph().node(0);
  onnx::GraphProto& branch = *node.mutable_attribute(0)->mutable_g();
  *branch.mutable_node(0)->mutable_attribute(0)->mutable_t() = weights_in(proto);
  branch.mutable_initializer(0)->set_dims(0, 1024);
  for (int i = 1; i < 1024; ++i) branch.mutable_initializer(0)->add_float_data(i);

  const Model model = load_model(put("m.onnx", proto));
  const Graph& loaded = *model.graph->nodes().back().subgraphs()[0];
  for (const Tensor* tensor : {&weights_in(model), loaded.initializers()[0]->facts.constant.get(),
                               loaded.nodes().front().get<TensorPtr>("value")->get()}) {
    EXPECT_TRUE(tensor->span());
    EXPECT_EQ(tensor->bytes(), weights_in(proto).raw_data());
  }
  EXPECT_FALSE(model.external_data);
  EXPECT_FALSE(weights_in(load_model(put("small.onnx", with_weights(1023)))).span());

  convert(at("m.onnx"), "out.onnx");
  EXPECT_EQ(content("out.onnx"), to_proto(from_proto(proto)).SerializeAsString());
}

TEST_F(Load, DoesNotReadQuantizedWeights) {
  onnx::ModelProto proto = with_weights(1024);
  weights_in(proto).set_data_type(Proto::INT8);
  weights_in(proto).set_dims(0, 4096);
  const Model model = load_model(put("m.onnx", proto));
  fs::remove(at("m.onnx"));
  EXPECT_THROW(weights_in(model).bytes(), InputError);
}

TEST_F(Load, OmittedTensorsPassTheChecker) {
  ThinFile file(put("m.onnx", with_weights(2000)));
  file.parse_all();
  onnx::ModelProto& proto = file.frame();
  omit_data(*proto.mutable_graph());
  EXPECT_LT(proto.ByteSizeLong(), 200);
  EXPECT_NO_THROW(onnx::checker::check_model(proto));
}

TEST_F(Load, ReadsExternalDataInPlace) {
  onnx::ModelProto proto = with_weights(3, 5);
  put("sub/weights", "head" + move_out(weights_in(proto), "./sub/weights", "4") + "tail");
  const Model model = load_model(put("m.onnx", proto));
  EXPECT_TRUE(model.external_data && weights_in(model).span()->external);
  EXPECT_THAT(weights_in(model).reals(), ElementsAre(5, 6, 7));
}

TEST_F(Load, TakesAHuggingFaceCache) {
  onnx::ModelProto proto = with_weights(3, 5);
  put("blobs/d4", move_out(weights_in(proto), "model.onnx_data"));
  put("blobs/a1", proto);
  fs::create_directories(at("snapshots/main/onnx"));
  fs::create_symlink("../../../blobs/a1", at("snapshots/main/onnx/model.onnx"));
  fs::create_symlink("../../../blobs/d4", at("snapshots/main/onnx/model.onnx_data"));
  EXPECT_THAT(weights_in(load_model(at("snapshots/main/onnx/model.onnx"))).reals(), ElementsAre(5, 6, 7));
}

TEST_F(Load, TakesAFunctionsExternalDataAlong) {
  onnx::ModelProto proto = proto_of(R"(g () => (y) { y = my.F() }
    <domain: "my", opset_import: ["" : 13]> F () => (k) { k = Constant<value = float[1] {0}>() })");
  const auto constant = [](onnx::ModelProto& model) {
    return model.mutable_functions(0)->mutable_node(0)->mutable_attribute(0)->mutable_t();
  };
  constant(proto)->clear_float_data();
  move_out(*constant(proto), "weights");
  put("weights", "abcd");
  convert(put("m.onnx", proto), "elsewhere/out.onnx");
  onnx::ModelProto saved = parsed("elsewhere/out.onnx");
  EXPECT_EQ(constant(saved)->raw_data(), "abcd");
  EXPECT_EQ(constant(saved)->external_data_size(), 0);
}

TEST_F(Load, ReadsATensorFile) {
  std::string name;
  const TensorPtr tensor =
      read_tensor_file(put("input_0.pb", with_weights(2, 3).graph().initializer(0).SerializeAsString()), &name);
  EXPECT_EQ(name, "w");
  EXPECT_THAT(tensor->reals(), ElementsAre(3, 4));
  EXPECT_THROW(read_tensor_file(put("empty.pb", "")), InputError);
}

}  // namespace
}  // namespace onnxfit
