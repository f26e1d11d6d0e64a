// An op's identity. Code names ops by string literals, which the compiler checks against the registry in src/ops/.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "graph/op_names.h"

namespace onnxfit {

/// A domain and a name, interned: it compares in constant time.
class Op {
 public:
  static constexpr std::size_t kRegistered = kOpNames.size();

  constexpr Op() = default;
  /// "Gather" or "com.microsoft::Gelu". It does not compile unless the op is registered.
  consteval Op(const char* qualified) : entry_(&kEntries[registered_id(qualified)]) {}
  /// Any op, such as one that a file names. The standard's domain is empty.
  static Op named(std::string_view name, std::string_view domain = "");

  constexpr std::string_view name() const { return entry_->qualified.substr(entry_->name_start); }
  constexpr std::string_view domain() const { return entry_->qualified.substr(0, entry_->domain_size); }
  constexpr std::string_view qualified() const { return entry_->qualified; }
  /// Small, and below `kRegistered` for a registered op.
  constexpr std::size_t id() const { return entry_->id; }

  /// False for the one that is made by default.
  constexpr explicit operator bool() const { return id() != 0; }
  constexpr bool operator==(const Op&) const = default;

 private:
  friend class OpSet;
  struct Entry {
    std::string_view qualified;
    std::size_t domain_size;
    std::size_t name_start;
    std::size_t id;
  };

  static constexpr std::array<Entry, kRegistered> kEntries = [] {
    std::array<Entry, kRegistered> entries{};
    for (std::size_t id = 0; id < kRegistered; ++id) {
      const std::size_t colons = kOpNames[id].find("::");
      const bool standard = colons == std::string_view::npos;
      entries[id] = {kOpNames[id], standard ? 0 : colons, standard ? 0 : colons + 2, id};
    }
    return entries;
  }();

  static consteval std::size_t registered_id(std::string_view qualified) {
    std::size_t id = 0;
    for (std::size_t step = 512; step > 0; step /= 2) {
      if (id + step < kRegistered && kOpNames[id + step] <= qualified) id += step;
    }
    return kOpNames[id] == qualified ? id : throw "No file in src/ops/ registers this op.";
  }

  const Entry* entry_ = kEntries.data();
};

/// The name without its domain.
inline std::string to_text(Op op) { return std::string(op.name()); }

/// Some registered ops.
class OpSet {
 public:
  constexpr OpSet() = default;
  /// Qualified names with spaces between, checked like an Op's.
  consteval OpSet(const char* ops) {
    for (std::string_view rest = ops; !rest.empty();) {
      const std::string_view name = rest.substr(0, rest.find(' '));
      const std::size_t id = Op::registered_id(name);
      bits_[id / 64] |= std::uint64_t{1} << id % 64;
      rest.remove_prefix(name.size() + (name.size() < rest.size() ? 1 : 0));
    }
  }

  constexpr bool contains(Op op) const { return contains(op.id()); }
  constexpr bool contains(std::size_t id) const { return id < Op::kRegistered && (bits_[id / 64] >> id % 64 & 1) != 0; }
  constexpr bool operator==(const OpSet&) const = default;

 private:
  std::array<std::uint64_t, (Op::kRegistered + 63) / 64> bits_{};
};

/// The entry of the first row that has the op, or null.
template <typename Entry, std::size_t Rows>
constexpr const Entry* find_row(const std::array<std::pair<OpSet, Entry>, Rows>& rows, Op op) {
  for (const auto& [ops, entry] : rows) {
    if (ops.contains(op)) return &entry;
  }
  return nullptr;
}

}  // namespace onnxfit
