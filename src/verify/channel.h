#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "verify/datum.h"

namespace onnxfit {

/// One end of a socket between this process and a fork of it. Reading and writing throw Closed once the other has gone.
class Channel {
 public:
  struct Closed : std::runtime_error {
    Closed() : std::runtime_error("the other process has gone") {}
  };

  explicit Channel(int descriptor) : descriptor_(descriptor) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  void write_number(std::int64_t number);
  void write_text(std::string_view text);
  void write_data(const Data& data);

  std::int64_t read_number();
  std::string read_text();
  Data read_data();

 private:
  void write(const void* bytes, std::size_t length) const;
  void read(void* bytes, std::size_t length) const;
  void write_tensor(const Tensor& tensor);
  TensorPtr read_tensor();

  int descriptor_;
};

}  // namespace onnxfit
