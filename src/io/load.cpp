#include "io/load.h"

#include <onnx/defs/parser.h>

#include <fstream>

#include "io/messages.h"
#include "onnxfit/error.h"
#include "support/text.h"

namespace onnxfit {

Model load_model(const std::string& path) {
  onnx::ModelProto proto;
  std::ifstream file(path, std::ios::binary);
  if (!proto.ParseFromIstream(&file) || !proto.has_graph()) throw InputError(cat(path, ": not an ONNX model"));
  Model model = read_model(proto, nullptr);
  model.path = path;
  return model;
}

Model parse_model_text(std::string_view text) {
  const std::string terminated(text);
  onnx::ModelProto proto;
  const auto status = onnx::OnnxParser::Parse(proto, terminated.c_str());
  if (!status.IsOK()) throw InputError(status.ErrorMessage());
  return read_model(proto, nullptr);
}

TensorPtr read_tensor_file(const std::string& path, std::string* name) {
  onnx::TensorProto proto;
  std::ifstream file(path, std::ios::binary);
  if (!proto.ParseFromIstream(&file)) throw InputError(cat(path, ": not a tensor"));
  if (name) *name = proto.name();
  return from_proto(proto);
}

}  // namespace onnxfit
