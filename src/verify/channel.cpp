#include "verify/channel.h"

namespace onnxfit {
namespace {

void write_tensor(const platform::Channel& channel, const Tensor& tensor) {
  channel.write_number(static_cast<int>(tensor.type()));
  channel.write_number(tensor.dims().size());
  for (const std::int64_t dim : tensor.dims()) channel.write_number(dim);
  if (tensor.type() != DataType::String) return channel.write_text(tensor.bytes());
  channel.write_number(tensor.strings().size());
  for (const std::string& text : tensor.strings()) channel.write_text(text);
}

TensorPtr read_tensor(const platform::Channel& channel) {
  const auto type = static_cast<DataType>(channel.read_number());
  Ints dims(channel.read_number());
  for (std::int64_t& dim : dims) dim = channel.read_number();
  if (type != DataType::String) return Tensor::of_bytes(type, std::move(dims), channel.read_text());
  std::vector<std::string> strings(channel.read_number());
  for (std::string& text : strings) text = channel.read_text();
  return Tensor::of_strings(std::move(dims), std::move(strings));
}

}  // namespace

void write_data(const platform::Channel& channel, const Data& data) {
  channel.write_number(data.size());
  for (const auto& [name, datum] : data) {
    channel.write_text(name);
    channel.write_number(static_cast<int>(datum.kind));
    channel.write_number(datum.items.size());
    for (const TensorPtr& item : datum.items) write_tensor(channel, *item);
  }
}

Data read_data(const platform::Channel& channel) {
  Data data;
  for (std::int64_t left = channel.read_number(); left > 0; --left) {
    Datum& datum = data[channel.read_text()];
    datum.kind = static_cast<Datum::Kind>(channel.read_number());
    datum.items.resize(channel.read_number());
    for (TensorPtr& item : datum.items) item = read_tensor(channel);
  }
  return data;
}

}  // namespace onnxfit
