#include "target/precedent.h"

#include <algorithm>

#include "support/hash_table.h"

namespace onnxfit {
namespace {

constexpr std::size_t kMostValues = 16;
constexpr std::size_t kMostProfiles = 1 << 14;

struct Passed {
  Shape dynamic_sizes;
  std::vector<const Limit*> open_limits;
};

HashMap<std::string, Passed>& passed() {
  thread_local HashMap<std::string, Passed> profiles;
  return profiles;
}

template <typename Item>
std::string_view bytes_of(const std::vector<Item>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)};
}

}  // namespace

Precedent::Precedent(const Node& node, const Table& table) {
  add_number(table.serial);
  if (!table.caches || !describe(node)) length_ = 0;
}

const std::vector<const Limit*>* Precedent::open_limits() const {
  const auto found = passed().find(key());
  const bool same = found != passed().end() && found->second.dynamic_sizes == dynamic_sizes_;
  return same ? &found->second.open_limits : nullptr;
}

void Precedent::remember(std::vector<const Limit*> open_limits) {
  if (key().empty()) return;
  if (passed().size() >= kMostProfiles) passed().clear();
  passed()[std::string(key())] = {dynamic_sizes_, std::move(open_limits)};
}

bool Precedent::describe(const Node& node) {
  const std::vector<Value*>& inputs = node.inputs();
  if (inputs.size() + node.outputs().size() > kMostValues) return false;
  add_number(static_cast<std::int64_t>(node.op.id()));
  add_number(node.opset);
  add_number(node.made_by.empty());
  for (const std::vector<Value*>* values : {&inputs, &node.outputs()}) {
    add_number(std::ssize(*values));
    for (const Value* value : *values) {
      add_number(value ? std::ranges::find(inputs, value) - inputs.begin() + 1 : 0);  // Which are one and the same.
      if (value) describe(*value);
    }
  }
  return std::ranges::all_of(node.attributes, [&](const Attribute& attribute) { return describe(attribute); });
}

bool Precedent::describe(const Attribute& attribute) {
  add_bytes(attribute.name);
  add_number(static_cast<std::int64_t>(attribute.payload.index()));
  if (const auto* number = attribute.as<std::int64_t>()) {
    add_number(*number);
  } else if (const auto* real = attribute.as<float>()) {
    add_bytes({reinterpret_cast<const char*>(real), sizeof(float)});
  } else if (const auto* text = attribute.as<std::string>()) {
    add_bytes(*text);
  } else if (const auto* numbers = attribute.as<Ints>()) {
    add_bytes(bytes_of(*numbers));
  } else {
    return false;
  }
  return true;
}

void Precedent::describe(const Value& value) {
  const Facts& facts = value.facts;
  add_number(static_cast<int>(facts.container));
  add_number(static_cast<int>(facts.type));
  int roles = 0;
  for (const bool role : {value.is_stored(), facts.constant != nullptr, facts.from_data, value.feeds_shape,
                          value.kind() == Value::Kind::Input, value.is_graph_output()}) {
    roles = 2 * roles + role;
  }
  add_number(roles);
  add_number(facts.rank().value_or(-1) + 1);
  if (!facts.shape) return;
  for (const Dim& size : *facts.shape) {
    add_number(size.is_static());
    if (size.is_static()) {
      add_number(*size.value());
    } else {
      dynamic_sizes_.push_back(size);
    }
  }
}

inline void Precedent::add_number(std::int64_t number) {
  auto rest = static_cast<std::uint64_t>(number);
  for (; rest >= 0x80; rest >>= 7) add_byte(rest | 0x80);
  add_byte(rest);
}

void Precedent::add_bytes(std::string_view bytes) {
  add_number(std::ssize(bytes));
  if (length_ + bytes.size() <= key_.size()) std::ranges::copy(bytes, key_.begin() + length_);
  length_ += bytes.size();
}

inline void Precedent::add_byte(std::uint64_t byte) {
  if (length_ < key_.size()) key_[length_] = static_cast<char>(byte);
  ++length_;
}

}  // namespace onnxfit
