// Protobuf's wire format, as far as it takes to lift large tensors out of a serialized model and to put them back.
// In the thin model that protobuf itself handles, each has a number in `kStandInField` in place of its data.
#pragma once

#include <string>
#include <vector>

#include "io/file.h"

namespace onnxfit {

/// A field of TensorProto that is unknown to ONNX.
inline constexpr int kStandInField = 0x1fff'0f17;

struct ThinModel {
  std::string bytes;
  std::vector<FileSpan> spans;  ///< By stand-in number. Their paths are left empty.
};

/// Throws InputError if the source is no protobuf message.
ThinModel lift_tensors(Source& source);

/// Returns a model that is in memory without the nodes and the initializers of its main graph, and lists those.
std::string take_apart(Source& model, std::vector<std::string_view>& nodes,
                       std::vector<std::string_view>& initializers);

/// Writes the thin model with `tensors[N]` as the `raw_data` for stand-in N.
void write_with_tensors(std::string thin, const std::vector<TensorPtr>& tensors, OutputFile& file);

}  // namespace onnxfit
