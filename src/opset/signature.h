// Each version of an op, as plain data. Signatures are read from libonnx on first use, and live as long as the program.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/attribute.h"
#include "graph/facts.h"
#include "graph/op.h"

namespace onnxfit {

/// The types that an input or output may have.
class TypeSet {
 public:
  void add(Container container, DataType type);
  /// An element type that is not known (Undefined) counts if any is in the set.
  bool contains(DataType type, Container container = Container::Tensor) const;

 private:
  std::array<std::uint64_t, static_cast<int>(Container::Other) + 1> bits_{};
};

/// An input or output.
struct Formal {
  enum class Arity { Required, Optional, Variadic };

  std::string name;
  Arity arity = Arity::Required;
  TypeSet types;
  std::string type_variable;  ///< Values whose formals share one have the same type. Empty if they are free to differ.
};

struct FormalAttribute {
  std::string name;
  std::size_t kind = 0;  ///< An index into Attribute::Payload.
  bool required = false;
  std::optional<Attribute> fallback;  ///< The default.
};

/// The inputs of an op, or its outputs.
struct Formals {
  std::vector<Formal> list;
  int least = 0;
  int most = 0;

  /// The formal that the value at `index` stands for; a variadic one covers all from its place on. Null if none does.
  const Formal* at(std::size_t index) const;
  std::optional<int> index_of(std::string_view name) const;
};

struct Signature {
  int version = 0;       ///< The opset that brought it in.
  bool removed = false;  ///< The standard has withdrawn it.
  Formals inputs;
  Formals outputs;
  std::vector<FormalAttribute> attributes;  ///< Sorted by name.

  const FormalAttribute* attribute(std::string_view name) const;
};

/// Every version of the op, oldest first. Empty if the standard has no such op.
std::span<const Signature> op_history(Op op);

/// The version that is in force at `opset`, even if it is a removed one. Null before the op's first.
const Signature* find_signature(Op op, int opset);

}  // namespace onnxfit
