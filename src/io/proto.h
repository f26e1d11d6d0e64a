// Between our types and ONNX's protobuf messages. It is slow to compile: include it only from .cpp files that need it.
// Whatever reads a message throws InputError if the message is malformed.
#pragma once

#include <onnx/onnx_pb.h>

#include <functional>
#include <string>

#include "graph/model.h"

namespace onnxfit {

/// Takes data in `raw_data` or in the typed fields.
TensorPtr from_proto(const onnx::TensorProto& proto);
/// Always uses `raw_data`, since TensorRT misreads some typed fields. It has no name.
onnx::TensorProto to_proto(const Tensor& tensor);
/// Reads a `.pb` file that holds one TensorProto, and that tensor's name if asked.
TensorPtr read_tensor_file(const std::string& path, std::string* name = nullptr);

/// The container, element type and shape. A size that is negative or absent is a new symbol.
Facts from_proto(const onnx::TypeProto& proto);
/// A size that is neither static nor a plain name is left open. Empty if nothing is known.
onnx::TypeProto to_proto(const Facts& facts);

/// A graph in it cannot read outer values.
Attribute from_proto(const onnx::AttributeProto& proto);
onnx::AttributeProto to_proto(const Attribute& attribute);

/// Inputs and outputs go by their values' names, and those that are omitted by "".
onnx::NodeProto to_proto(const Node& node);

/// As `load_model`, for a message that holds all of its data.
Model from_proto(onnx::ModelProto proto);

onnx::ModelProto to_proto(const Model& model);

/// Says in `proto`, which has its type and sizes already, where the elements of a large tensor are.
using PlaceTensor = std::function<void(const TensorPtr& tensor, onnx::TensorProto& proto, bool is_initializer)>;
/// Fills an empty message. Without `place`, large tensors are written into it like any other.
void write_proto(const Model& model, const PlaceTensor& place, onnx::ModelProto& proto);

}  // namespace onnxfit
