#include "io/thin_file.h"

#include <algorithm>
#include <ranges>

#include "io/foreign.h"
#include "io/wire.h"
#include "onnxfit/error.h"

namespace onnxfit {

ThinFile::ThinFile(const std::string& path) {
  Source source = Source::of_file(path);
  try {
    ThinModel thin = lift_tensors(source);
    spans_ = std::move(thin.spans);
    bytes_ = Source::of_bytes(std::move(thin.bytes));
    parse_piece(take_apart(bytes_, nodes_, initializers_), frame_);
    if (!frame_.has_graph()) {
      throw InputError("it has no graph, so it is truncated or no ONNX model; download or export it again");
    }
  } catch (const InputError&) {
    constexpr std::int64_t kHeadBytes = 1024;
    if (const auto explanation = explain_foreign_file(source.view(0, kHeadBytes))) throw InputError(*explanation);
    throw;
  }
}

void ThinFile::parse_all() {
  onnx::GraphProto& graph = *frame_.mutable_graph();
  for (const std::string_view bytes : std::exchange(nodes_, {})) parse_piece(bytes, *graph.add_node());
  for (const std::string_view bytes : std::exchange(initializers_, {})) parse_piece(bytes, *graph.add_initializer());
}

void parse_piece(std::string_view bytes, google::protobuf::Message& message) {
  if (!message.ParseFromString(bytes)) {
    throw InputError("it is no ONNX model, or is damaged or nested too deeply; download or export it again");
  }
}

void omit_data(onnx::TensorProto& tensor) {
  const bool lifted = std::ranges::any_of(std::views::iota(0, tensor.unknown_fields().field_count()), [&](int i) {
    return tensor.unknown_fields().field(i).number() == kStandInField;
  });
  if (!lifted && tensor.data_location() != onnx::TensorProto::EXTERNAL) return;
  tensor.mutable_unknown_fields()->Clear();
  tensor.set_data_location(onnx::TensorProto::EXTERNAL);
  tensor.clear_external_data();
  onnx::StringStringEntryProto& entry = *tensor.add_external_data();
  entry.set_key("location");
  entry.set_value("#omitted");
}

void omit_data(onnx::NodeProto& node) {
  for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
    if (attribute.has_t()) omit_data(*attribute.mutable_t());
    if (attribute.has_g()) omit_data(*attribute.mutable_g());
  }
}

void omit_data(onnx::GraphProto& graph) {
  for (onnx::TensorProto& initializer : *graph.mutable_initializer()) omit_data(initializer);
  for (onnx::NodeProto& node : *graph.mutable_node()) omit_data(node);
}

}  // namespace onnxfit
