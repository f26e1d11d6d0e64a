#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/file.h"
#include "io/proto.h"

namespace onnxfit {

/// A model file without its large tensors, parsed but for the nodes and the initializers of its main graph. Those
/// stay serialized, so that a reader needs to hold only one message at a time.
/// Its errors are InputErrors that leave the file unnamed.
class ThinFile {
 public:
  explicit ThinFile(const std::string& path);

  onnx::ModelProto& frame() { return frame_; }
  const std::vector<std::string_view>& nodes() const { return nodes_; }
  const std::vector<std::string_view>& initializers() const { return initializers_; }
  /// Where the large tensors are, by stand-in number. Their paths are left empty.
  const std::vector<FileSpan>& spans() const { return spans_; }

  /// Parses the nodes and the initializers into the frame too.
  void parse_all();

 private:
  Source bytes_;
  onnx::ModelProto frame_;
  std::vector<std::string_view> nodes_;
  std::vector<std::string_view> initializers_;
  std::vector<FileSpan> spans_;
};

void parse_piece(std::string_view bytes, google::protobuf::Message& message);

/// These mark large and external tensors as external data at a location that libonnx's checker does not look up.
void omit_data(onnx::TensorProto& tensor);
void omit_data(onnx::NodeProto& node);
void omit_data(onnx::GraphProto& graph);

}  // namespace onnxfit
