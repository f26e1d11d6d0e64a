#include "graph/attribute.h"

#include <bit>
#include <type_traits>

#include "graph/facts.h"
#include "support/text.h"

namespace onnxfit {

Attribute::Attribute(std::string name, Payload payload) : name(std::move(name)), payload(std::move(payload)) {}
Attribute::Attribute(const Attribute&) = default;
Attribute::Attribute(Attribute&&) noexcept = default;
Attribute& Attribute::operator=(const Attribute&) = default;
Attribute& Attribute::operator=(Attribute&&) noexcept = default;
Attribute::~Attribute() = default;

bool Attribute::operator==(const Attribute& other) const {
  if (name != other.name || payload.index() != other.payload.index()) return false;
  return std::visit(
      [&]<typename Kind>(const Kind& mine) {
        const Kind& theirs = *other.as<Kind>();
        if constexpr (std::is_same_v<Kind, OpaqueAttribute>) {
          return std::string_view(extra) == std::string_view(other.extra);
        } else if constexpr (std::is_same_v<Kind, TensorPtr>) {
          return *mine == *theirs;
        } else if constexpr (std::is_same_v<Kind, float>) {
          return std::bit_cast<std::uint32_t>(mine) == std::bit_cast<std::uint32_t>(theirs);
        } else {
          return mine == theirs;
        }
      },
      payload);
}

std::string to_text(const Attribute& attribute) {
  return std::visit(
      []<typename Kind>(const Kind& payload) -> std::string {
        if constexpr (std::is_same_v<Kind, OpaqueAttribute>) {
          return "(opaque)";
        } else if constexpr (std::is_same_v<Kind, GraphPtr>) {
          return "(a graph)";
        } else if constexpr (std::is_same_v<Kind, TensorPtr>) {
          return cat(payload->type(), payload->dims());
        } else {
          return to_text(payload);
        }
      },
      attribute.payload);
}

}  // namespace onnxfit
