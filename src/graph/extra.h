#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace onnxfit {

/// The fields of a protobuf message that are not modelled, serialized. Few messages have any, so it takes one word.
class Extra {
 public:
  Extra() = default;
  Extra(std::string bytes) : bytes_(bytes.empty() ? nullptr : std::make_unique<std::string>(std::move(bytes))) {}
  Extra(const Extra& other) : bytes_(other.bytes_ ? std::make_unique<std::string>(*other.bytes_) : nullptr) {}
  Extra(Extra&&) noexcept = default;
  Extra& operator=(const Extra& other) { return *this = Extra(other); }
  Extra& operator=(Extra&&) noexcept = default;
  ~Extra() = default;

  operator std::string_view() const { return bytes_ ? *bytes_ : std::string_view(); }

 private:
  std::unique_ptr<std::string> bytes_;
};

}  // namespace onnxfit
