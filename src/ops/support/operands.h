// A node as inference reads it: the facts of its inputs, and its parameters wherever its version keeps them.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "graph/graph.h"
#include "support/text.h"

namespace onnxfit::inference {

/// `infer` computes constants of up to this many elements, and follows symbolic ones of up to that many.
inline constexpr std::int64_t kMostConstantElements = 4096;
inline constexpr std::int64_t kMostSymbolicElements = 64;

/// The node cannot run on its inputs. It never leaves this layer.
class CannotRun : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Parts>
void require(bool holds, const Parts&... reason) {
  if (!holds) throw CannotRun(cat(reason...));
}

class Operands {
 public:
  explicit Operands(const Node& node) : node(node) {}

  std::size_t count() const { return node.inputs().size(); }
  bool has(std::size_t index) const { return node.input(index) != nullptr; }
  /// Throws CannotRun if the input is omitted.
  const Facts& operator[](std::size_t index) const;
  /// These two are for inputs that are known to be constant, or to have static sizes.
  const Tensor& tensor(std::size_t index) const { return *(*this)[index].constant; }
  Ints dims(std::size_t index) const { return (*this)[index].dims().value(); }
  /// Its range, cut to what its type holds.
  Range range(std::size_t index) const;
  /// Whether the node computes a size from sizes, which is taken not to overflow: the result goes into a shape, or a
  /// rule has written the node.
  bool computes_size() const;
  /// The number of its elements, if that is static.
  std::optional<std::int64_t> length(std::size_t index) const;
  /// The elements of a small input, with new symbols for those that are not known. None if their number is not known.
  std::optional<Shape> elements(std::size_t index) const;
  /// The element of an input that has just one.
  std::optional<Dim> element(std::size_t index) const;

  std::int64_t integer(std::string_view attribute, std::int64_t fallback) const;
  double real(std::string_view attribute, double fallback) const;
  std::string_view text(std::string_view attribute, std::string_view fallback) const;
  Ints integers(std::string_view attribute, const Ints& fallback) const;
  DataType type(std::string_view attribute, DataType fallback) const;

  /// These three read a list that some versions keep in the attribute, and others in the input.
  bool has_list(std::string_view attribute, std::size_t index) const;
  std::optional<Shape> list(std::string_view attribute, std::size_t index) const;
  std::optional<Ints> static_list(std::string_view attribute, std::size_t index) const;

  const Node& node;
};

/// The axis counted from the front. Throws CannotRun if it is out of range.
std::size_t resolve_axis(std::int64_t axis, std::size_t rank);
/// For each axis, whether `axes` names it.
std::vector<bool> axis_flags(const Ints& axes, std::size_t rank);

/// All numbers that a type holds, infinities included.
Range range_of_type(DataType type);
Range hull(const Range& a, const Range& b);

}  // namespace onnxfit::inference
