#include <algorithm>
#include <cstring>
#include <vector>

#include "io/limits.h"
#include "io/messages.h"
#include "io/naming.h"
#include "io/wire.h"
#include "support/text.h"

namespace onnxfit {
namespace {

Ints checked_dims(const google::protobuf::RepeatedField<std::int64_t>& field) {
  check_rank(field.size());
  Ints dims(field.begin(), field.end());
  if (std::ranges::any_of(dims, [](std::int64_t dim) { return dim < 0; })) {
    malformed(cat("its shape ", dims, " has a negative size"));
  }
  if (!is_addressable(dims)) malformed(cat("its sizes ", dims, " overflow"));
  return dims;
}

std::int64_t byte_count(DataType type, const Ints& dims) { return (*element_count(dims) * bit_width(type) + 7) / 8; }

/// The low `width` bytes of each number.
template <typename Number>
std::string pack(const google::protobuf::RepeatedField<Number>& numbers, std::size_t width = sizeof(Number)) {
  std::string bytes(numbers.size() * width, '\0');
  for (int i = 0; i < numbers.size(); ++i) std::memcpy(&bytes[i * width], &numbers[i], width);
  return bytes;
}

std::string typed_bytes(const onnx::TensorProto& proto, DataType type) {
  switch (type) {
    case DataType::Float:
    case DataType::Complex64:
      return pack(proto.float_data());
    case DataType::Double:
    case DataType::Complex128:
      return pack(proto.double_data());
    case DataType::Int64:
      return pack(proto.int64_data());
    case DataType::UInt32:
    case DataType::UInt64:
      return pack(proto.uint64_data(), bit_width(type) / 8);
    default:  // Elements narrower than a byte come packed, a byte to each number.
      return pack(proto.int32_data(), std::max(bit_width(type) / 8, 1));
  }
}

TensorPtr read_strings(const onnx::TensorProto& proto, Ints dims) {
  if (proto.string_data_size() != element_count(dims)) {
    malformed(cat("its data does not match its shape: ", counted(proto.string_data_size(), "string"), " for ", dims));
  }
  return Tensor::of_strings(std::move(dims), {proto.string_data().begin(), proto.string_data().end()});
}

/// The place of each of a sparse tensor's values in the dense one.
Ints flat_positions(const Tensor& indices, std::int64_t count, const Ints& dims) {
  const bool flat = indices.dims() == Ints{count};
  if (indices.type() != DataType::Int64 || (!flat && indices.dims() != Ints{count, std::ssize(dims)})) {
    malformed(cat("its indices, ", indices.type(), indices.dims(), ", do not match its ", counted(count, "value")));
  }
  const Ints bounds = flat ? Ints{*element_count(dims)} : dims;
  Ints positions(count);
  std::int64_t next = 0;
  for (std::int64_t& position : positions) {
    for (const std::int64_t bound : bounds) {
      const std::int64_t index = indices.integer(next++);
      if (index < 0 || index >= bound) malformed(cat("its index ", index, " is outside its shape ", dims));
      position = position * bound + index;
    }
  }
  return positions;
}

}  // namespace

DataType checked_type(std::int32_t number) {
  if (number < 0 || number >= kDataTypeCount) {
    throw InputError(cat("its element type, number ", number,
                         ", is unknown to this version of onnxfit; update it, or export for an older opset"));
  }
  return static_cast<DataType>(number);
}

bool is_addressable(const Ints& dims) {
  std::int64_t count = 1;
  for (const std::int64_t dim : dims) {
    if (dim > 0 && __builtin_mul_overflow(count, dim, &count)) return false;
  }
  return count <= kMostElements;
}

TensorPtr read_tensor(const onnx::TensorProto& proto, const LocateTensor& locate) {
  const DataType type = checked_type(proto.data_type());
  if (type == DataType::Undefined) malformed("it has no element type");
  Ints dims = checked_dims(proto.dims());
  if (type == DataType::String) return read_strings(proto, std::move(dims));

  const std::int64_t needed = byte_count(type, dims);
  const auto check_length = [&](std::int64_t length) {
    if (length == needed) return;
    malformed(cat("its data does not match its shape: ", type, dims, " takes ", counted(needed, "byte"),
                  ", and it has ", length));
  };
  if (std::optional<FileSpan> span = locate ? locate(proto, needed) : std::nullopt) {
    check_length(span->length);
    return Tensor::of_file(type, std::move(dims), std::move(*span));
  }
  if (proto.data_location() == onnx::TensorProto::EXTERNAL)
    throw InputError("its data is in another file; save it with its data inside");
  std::string bytes = proto.raw_data().empty() ? typed_bytes(proto, type) : proto.raw_data();
  check_length(std::ssize(bytes));
  return Tensor::of_bytes(type, std::move(dims), std::move(bytes));
}

TensorPtr read_sparse_tensor(const onnx::SparseTensorProto& proto, const LocateTensor& locate, std::int64_t& budget) {
  const TensorPtr values = read_tensor(proto.values(), locate);
  const DataType type = values->type();
  const std::size_t width = bit_width(type) / 8;
  if (width == 0) throw InputError(cat("sparse tensors of ", type, " are not supported; save it as a dense one"));
  Ints dims = checked_dims(proto.dims());
  budget -= byte_count(type, dims);
  if (budget < 0) {
    throw InputError(cat("as a dense ", type, dims, " it takes the sparse initializers past the limit of ",
                         kMostDensifiedBytes >> 20, " MiB; save them as dense ones"));
  }
  std::string bytes(byte_count(type, dims), '\0');
  if (values->size() > 0) {
    const Ints positions = flat_positions(*read_tensor(proto.indices(), locate), values->size(), dims);
    for (std::size_t i = 0; i < positions.size(); ++i)
      values->bytes().copy(&bytes[positions[i] * width], width, i * width);
  }
  return Tensor::of_bytes(type, std::move(dims), std::move(bytes));
}

void clear_tensor(onnx::TensorProto& proto) {
  proto.clear_dims();
  proto.clear_data_type();
  proto.clear_raw_data();
  proto.clear_float_data();
  proto.clear_double_data();
  proto.clear_int32_data();
  proto.clear_int64_data();
  proto.clear_uint64_data();
  proto.clear_string_data();
  proto.clear_external_data();
  proto.clear_data_location();
  if (!proto.unknown_fields().empty()) proto.mutable_unknown_fields()->DeleteByNumber(kStandInField);
}

void write_tensor_header(const Tensor& tensor, onnx::TensorProto& proto) {
  proto.set_data_type(static_cast<std::int32_t>(tensor.type()));
  proto.mutable_dims()->Assign(tensor.dims().begin(), tensor.dims().end());
}

void write_tensor(const Tensor& tensor, onnx::TensorProto& proto) {
  write_tensor_header(tensor, proto);
  if (tensor.type() == DataType::String) {
    proto.mutable_string_data()->Assign(tensor.strings().begin(), tensor.strings().end());
  } else {
    proto.set_raw_data(std::string(tensor.bytes()));
  }
}

void embed_tensors(google::protobuf::Message& message, const LocateTensor& locate) {
  if (auto* proto = google::protobuf::DynamicCastMessage<onnx::TensorProto>(&message)) {
    if (proto->data_location() != onnx::TensorProto::EXTERNAL && proto->unknown_fields().empty()) return;
    const TensorPtr tensor = read_tensor(*proto, locate);
    clear_tensor(*proto);
    write_tensor(*tensor, *proto);
    return;
  }
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const google::protobuf::FieldDescriptor* field : fields) {
    if (!field->message_type()) continue;
    if (!field->is_repeated()) {
      embed_tensors(*reflection.MutableMessage(&message, field), locate);
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      embed_tensors(*reflection.MutableRepeatedMessage(&message, field, i), locate);
    }
  }
}

TensorPtr from_proto(const onnx::TensorProto& proto) { return read_tensor(proto, nullptr); }

onnx::TensorProto to_proto(const Tensor& tensor) {
  onnx::TensorProto proto;
  write_tensor(tensor, proto);
  return proto;
}

}  // namespace onnxfit
