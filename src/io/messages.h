// The parts of reading and writing messages that only this layer uses.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "io/proto.h"

namespace onnxfit {

/// Where a tensor's elements are, if the message does not hold them. They should be `bytes` long.
using LocateTensor = std::function<std::optional<FileSpan>(const onnx::TensorProto& proto, std::int64_t bytes)>;

/// Puts the fields of an `extra` string back into their message.
void restore(std::string_view extra, google::protobuf::Message& message);

DataType checked_type(std::int32_t number);
/// Whether the sizes other than 0 multiply to no more than `kMostElements`.
bool is_addressable(const Ints& dims);

TensorPtr read_tensor(const onnx::TensorProto& proto, const LocateTensor& locate);
/// Takes what it builds off `budget`, which counts bytes.
TensorPtr read_sparse_tensor(const onnx::SparseTensorProto& proto, const LocateTensor& locate, std::int64_t& budget);
/// Clears the fields that `read_tensor` reads.
void clear_tensor(onnx::TensorProto& proto);
void write_tensor_header(const Tensor& tensor, onnx::TensorProto& proto);
void write_tensor(const Tensor& tensor, onnx::TensorProto& proto);
/// Moves into the message the elements of every tensor, at any depth, that has them elsewhere.
void embed_tensors(google::protobuf::Message& message, const LocateTensor& locate);

/// Leaves `proto` spent. Sizes that overflow are an error in an input, and merely false anywhere else.
std::shared_ptr<const Declaration> read_declaration(onnx::ValueInfoProto& proto, bool is_input);
/// From what is declared of the value, or else from its facts.
void write_value_info(const Value& value, onnx::ValueInfoProto& proto);

/// Messages of the main graph that are still serialized.
struct Unparsed {
  std::span<const std::string_view> nodes;
  std::span<const std::string_view> initializers;
};

/// Leaves `proto` spent.
Model read_model(onnx::ModelProto& proto, const LocateTensor& locate, const Unparsed& unparsed = {});

}  // namespace onnxfit
