#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/extra.h"
#include "graph/tensor.h"

namespace onnxfit {

class Graph;
using GraphPtr = std::shared_ptr<Graph>;

/// An attribute of a kind that we do not model: all of it is in `Attribute::extra`.
struct OpaqueAttribute {};

struct Attribute {
  using Payload = std::variant<OpaqueAttribute, std::int64_t, float, std::string, TensorPtr, GraphPtr, Ints,
                               std::vector<float>, std::vector<std::string>>;

  Attribute(std::string name, Payload payload);
  Attribute(std::string name, std::integral auto number)
      : Attribute(std::move(name), Payload(static_cast<std::int64_t>(number))) {}
  Attribute(std::string name, std::floating_point auto number)
      : Attribute(std::move(name), Payload(static_cast<float>(number))) {}
  Attribute(std::string name, DataType type) : Attribute(std::move(name), static_cast<int>(type)) {}
  // Out of line, since every file that builds a node would otherwise compile the variant's copies anew.
  Attribute(const Attribute&);
  Attribute(Attribute&&) noexcept;
  Attribute& operator=(const Attribute&);
  Attribute& operator=(Attribute&&) noexcept;
  ~Attribute();

  /// The payload, or null if it is of another kind.
  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&payload);
  }

  /// Tensors compare by their elements, and graphs by their address.
  bool operator==(const Attribute& other) const;

  std::string name;
  Payload payload;
  Extra extra;
};

using Attributes = std::vector<Attribute>;

/// The payload, as a message would quote it.
std::string to_text(const Attribute& attribute);

}  // namespace onnxfit
