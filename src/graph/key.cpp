#include "graph/key.h"

#include <algorithm>
#include <bit>

namespace onnxfit {

void Key::add_real(double number) {
  // The exponent goes last, so that whole numbers and infinities take few bytes.
  add_number(static_cast<std::int64_t>(__builtin_bswap64(std::bit_cast<std::uint64_t>(number))));
}

void Key::add_text(std::string_view text) {
  add_number(std::ssize(text));
  bytes_ += text;
}

void Key::add_tensor(const Tensor& tensor) {
  constexpr std::int64_t kMostBytesCopied = 256;
  add_number(static_cast<int>(tensor.type()));
  add_number(std::ssize(tensor.dims()));
  for (const std::int64_t size : tensor.dims()) add_number(size);
  for (const std::string& text : tensor.strings()) add_text(text);
  add_number(tensor.recipe() ? 2 : tensor.span() != nullptr);
  if (tensor.recipe()) {
    add_text(tensor.recipe()->key);
  } else if (tensor.span()) {
    add_text(tensor.span()->path);
    add_number(tensor.span()->offset);
  } else if (tensor.byte_size() <= kMostBytesCopied) {
    add_text(tensor.bytes());
  } else {
    add_number(static_cast<std::int64_t>(std::hash<std::string_view>()(tensor.bytes())));
  }
}

bool Key::add_attribute(const Attribute& attribute) {
  add_text(attribute.name);
  add_number(static_cast<std::int64_t>(attribute.payload.index()));
  const auto add_each = [this](const auto& items, auto add) {
    add_number(std::ssize(items));
    for (const auto& item : items) (this->*add)(item);
  };
  if (const auto* number = attribute.as<std::int64_t>()) add_number(*number);
  if (const auto* real = attribute.as<float>()) add_real(*real);
  if (const auto* text = attribute.as<std::string>()) add_text(*text);
  if (const auto* tensor = attribute.as<TensorPtr>()) add_tensor(**tensor);
  if (const auto* numbers = attribute.as<Ints>()) add_each(*numbers, &Key::add_number);
  if (const auto* reals = attribute.as<std::vector<float>>()) add_each(*reals, &Key::add_real);
  if (const auto* texts = attribute.as<std::vector<std::string>>()) add_each(*texts, &Key::add_text);
  return !attribute.as<GraphPtr>() && !attribute.as<OpaqueAttribute>();
}

bool Key::add_identity(std::uintptr_t thing) {
  const auto place = std::ranges::find(things_, thing) - things_.begin();
  add_number(place);
  if (place < std::ssize(things_)) return false;
  things_.push_back(thing);
  return true;
}

void Key::clear() {
  bytes_.clear();
  things_.clear();
}

}  // namespace onnxfit
