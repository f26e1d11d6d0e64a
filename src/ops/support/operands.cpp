#include "ops/support/operands.h"

#include <algorithm>

#include "ops/support/sizes.h"

namespace onnxfit::inference {

const Facts& Operands::operator[](std::size_t index) const {
  require(has(index), "its input ", index + 1, " is missing");
  return node.input(index)->facts;
}

Range Operands::range(std::size_t index) const {
  const Facts& facts = (*this)[index];
  return facts.range.intersect(range_of_type(facts.type));
}

bool Operands::computes_size() const {
  const auto is_data = [](const Value* input) { return input && input->facts.from_data && !input->facts.elements; };
  return (!node.made_by.empty() || (node.output() && node.output()->feeds_shape)) &&
         std::ranges::none_of(node.inputs(), is_data);
}

std::optional<std::int64_t> Operands::length(std::size_t index) const {
  const std::optional<Ints> dims = (*this)[index].dims();
  return dims ? element_count(*dims) : std::nullopt;
}

std::optional<Shape> Operands::elements(std::size_t index) const {
  const Facts& facts = (*this)[index];
  if (facts.constant && is_plain(facts.type) && facts.constant->size() <= kMostConstantElements) {
    const Ints values = facts.constant->integers();
    const bool misread = facts.type == DataType::UInt64 && std::ranges::any_of(values, [](auto n) { return n < 0; });
    if (!misread) return Shape(values.begin(), values.end());
  }
  if (facts.elements) return facts.elements;
  const std::optional<std::int64_t> count = length(index);
  if (!count || *count > kMostSymbolicElements) return std::nullopt;
  Shape opaque(*count);
  for (Dim& element : opaque) element = range(index).min >= 0 ? Dim::unknown() : unknown_integer();
  return opaque;
}

std::optional<Dim> Operands::element(std::size_t index) const {
  return length(index) == 1 ? std::optional(elements(index).value().at(0)) : std::nullopt;
}

std::int64_t Operands::integer(std::string_view attribute, std::int64_t fallback) const {
  const auto* given = node.get<std::int64_t>(attribute);
  return given ? *given : fallback;
}

double Operands::real(std::string_view attribute, double fallback) const {
  const auto* given = node.get<float>(attribute);
  return given ? *given : fallback;
}

std::string_view Operands::text(std::string_view attribute, std::string_view fallback) const {
  const auto* given = node.get<std::string>(attribute);
  return given ? *given : fallback;
}

Ints Operands::integers(std::string_view attribute, const Ints& fallback) const {
  const auto* given = node.get<Ints>(attribute);
  return given ? *given : fallback;
}

DataType Operands::type(std::string_view attribute, DataType fallback) const {
  const std::int64_t number = integer(attribute, static_cast<int>(fallback));
  return number > 0 && number < kDataTypeCount ? static_cast<DataType>(number) : DataType::Undefined;
}

bool Operands::has_list(std::string_view attribute, std::size_t index) const {
  return has(index) || node.attribute(attribute);
}

std::optional<Shape> Operands::list(std::string_view attribute, std::size_t index) const {
  if (has(index)) return elements(index);
  const auto* given = node.get<Ints>(attribute);
  return given ? std::optional(Shape(given->begin(), given->end())) : std::nullopt;
}

std::optional<Ints> Operands::static_list(std::string_view attribute, std::size_t index) const {
  const std::optional<Shape> given = list(attribute, index);
  return given ? static_dims(*given) : std::nullopt;
}

std::size_t resolve_axis(std::int64_t axis, std::size_t rank) {
  const auto axes = static_cast<std::int64_t>(rank);
  require(axis >= -axes && axis < axes, "axis ", axis, " is out of range for rank ", rank);
  return axis < 0 ? axis + axes : axis;
}

std::vector<bool> axis_flags(const Ints& axes, std::size_t rank) {
  std::vector<bool> flags(rank);
  for (const std::int64_t axis : axes) flags[resolve_axis(axis, rank)] = true;
  return flags;
}

Range range_of_type(DataType type) { return is_float(type) ? Range{} : integer_range(type); }

Range hull(const Range& a, const Range& b) { return {std::min(a.min, b.min), std::max(a.max, b.max)}; }

}  // namespace onnxfit::inference
