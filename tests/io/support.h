#pragma once

#include <gmock/gmock.h>
#include <onnx/defs/parser.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "io/load.h"
#include "io/proto.h"
#include "io/save.h"
#include "onnxfit/error.h"
#include "support/text.h"

namespace onnxfit {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

/// `graph` is in ONNX's text syntax, and may be followed by functions.
inline onnx::ModelProto proto_of(const std::string& graph) {
  const std::string text = R"(<ir_version: 8, opset_import: ["" : 13]> )" + graph;
  onnx::ModelProto proto;
  const auto status = onnx::OnnxParser::Parse(proto, text.c_str());
  EXPECT_TRUE(status.IsOK()) << status.ErrorMessage();
  return proto;
}

/// y = x + w, where w is `count` floats that count up from `first`.
inline onnx::ModelProto with_weights(int count, float first = 0) {
  onnx::ModelProto proto = proto_of("g (float[1] x) => (float[N] y) <float[1] w = {0}> { y = Add(x, w) }");
  onnx::TensorProto& weights = *proto.mutable_graph()->mutable_initializer(0);
  weights.set_dims(0, count);
  weights.clear_float_data();
  for (int i = 0; i < count; ++i) {
    const float value = first + i;
    weights.mutable_raw_data()->append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  return proto;
}

inline onnx::TensorProto& weights_in(onnx::ModelProto& proto) { return *proto.mutable_graph()->mutable_initializer(0); }
inline const Tensor& weights_in(const Model& model) { return *model.graph->initializers().at(0)->facts.constant; }

/// Points the tensor at a file, and returns the bytes that it had.
inline std::string move_out(onnx::TensorProto& tensor, const std::string& location, const std::string& offset = "0") {
  tensor.set_data_location(onnx::TensorProto::EXTERNAL);
  for (const auto& [key, value] : {std::pair("location", location), std::pair("offset", offset)}) {
    onnx::StringStringEntryProto& entry = *tensor.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  std::string bytes = tensor.raw_data();
  tensor.clear_raw_data();
  return bytes;
}

/// A test with an empty folder of its own, whose name has spaces and more than ASCII.
class InFolder : public testing::Test {
 protected:
  void SetUp() override {
    folder_ = testing::TempDir() + "onnxfit modèles XXXXXX";
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
  }
  void TearDown() override { fs::remove_all(folder_); }

  std::string at(const std::string& name) const { return folder_ + "/" + name; }

  std::string put(const std::string& name, std::string_view bytes) const {
    fs::create_directories(fs::path(at(name)).parent_path());
    std::ofstream(at(name), std::ios::binary) << bytes;
    return at(name);
  }
  std::string put(const std::string& name, const onnx::ModelProto& proto) const {
    return put(name, proto.SerializeAsString());
  }

  /// A model with 2,000 weights in the file `NAME_data`.
  std::string put_external(const std::string& name, float first = 0) const {
    onnx::ModelProto proto = with_weights(2000, first);
    put(name + "_data", move_out(weights_in(proto), fs::path(name + "_data").filename()));
    return put(name, proto);
  }

  std::string content(const std::string& name) const {
    std::ostringstream bytes;
    bytes << std::ifstream(at(name), std::ios::binary).rdbuf();
    return bytes.str();
  }

  /// The file as protobuf alone reads it.
  onnx::ModelProto parsed(const std::string& name) const {
    onnx::ModelProto proto;
    EXPECT_TRUE(proto.ParseFromString(content(name)));
    return proto;
  }

  std::set<std::string> listing(const std::string& name = "") const {
    std::set<std::string> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(at(name))) names.insert(entry.path().filename());
    return names;
  }

  void convert(const std::string& path, const std::string& name) const {
    StagedModel::write(load_model(path), at(name)).commit();
  }

 private:
  std::string folder_;
};

}  // namespace onnxfit
