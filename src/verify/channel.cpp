#include "verify/channel.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

namespace onnxfit {

Channel::~Channel() { close(descriptor_); }

void Channel::write(const void* bytes, std::size_t length) const {
  for (std::size_t done = 0; done < length;) {
    const ssize_t sent = send(descriptor_, static_cast<const char*>(bytes) + done, length - done, MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent <= 0) throw Closed();
    done += sent;
  }
}

void Channel::read(void* bytes, std::size_t length) const {
  for (std::size_t done = 0; done < length;) {
    const ssize_t received = recv(descriptor_, static_cast<char*>(bytes) + done, length - done, 0);
    if (received < 0 && errno == EINTR) continue;
    if (received <= 0) throw Closed();
    done += received;
  }
}

void Channel::write_number(std::int64_t number) { write(&number, sizeof number); }

std::int64_t Channel::read_number() {
  std::int64_t number = 0;
  read(&number, sizeof number);
  return number;
}

void Channel::write_text(std::string_view text) {
  write_number(text.size());
  write(text.data(), text.size());
}

std::string Channel::read_text() {
  std::string text(read_number(), '\0');
  read(text.data(), text.size());
  return text;
}

void Channel::write_tensor(const Tensor& tensor) {
  write_number(static_cast<int>(tensor.type()));
  write_number(tensor.dims().size());
  write(tensor.dims().data(), tensor.dims().size() * sizeof(std::int64_t));
  if (tensor.type() != DataType::String) return write_text(tensor.bytes());
  write_number(tensor.strings().size());
  for (const std::string& text : tensor.strings()) write_text(text);
}

TensorPtr Channel::read_tensor() {
  const auto type = static_cast<DataType>(read_number());
  Ints dims(read_number());
  read(dims.data(), dims.size() * sizeof(std::int64_t));
  if (type != DataType::String) return Tensor::of_bytes(type, std::move(dims), read_text());
  std::vector<std::string> strings(read_number());
  for (std::string& text : strings) text = read_text();
  return Tensor::of_strings(std::move(dims), std::move(strings));
}

void Channel::write_data(const Data& data) {
  write_number(data.size());
  for (const auto& [name, datum] : data) {
    write_text(name);
    write_number(static_cast<int>(datum.kind));
    write_number(datum.items.size());
    for (const TensorPtr& item : datum.items) write_tensor(*item);
  }
}

Data Channel::read_data() {
  Data data;
  for (std::int64_t left = read_number(); left > 0; --left) {
    Datum& datum = data[read_text()];
    datum.kind = static_cast<Datum::Kind>(read_number());
    datum.items.resize(read_number());
    for (TensorPtr& item : datum.items) item = read_tensor();
  }
  return data;
}

}  // namespace onnxfit
