// The facts of values and nodes, as terms.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "target/condition/term.h"

namespace onnxfit {

/// How much of a node a condition looks at, from the least to the most. legality_cache.h says what a profile is.
enum class Reads { Profile, Sizes, Anything };

/// What `x.NAME` gives for a value.
struct Property {
  std::string_view name;
  Term (*read)(const Value& value);
  Reads reads = Reads::Anything;
};
std::span<const Property> properties();

Term type_of(const Value& value);
Term rank_of(const Value& value);
/// Exact for a constant, and otherwise as far as its range is known.
Term least_of(const Value& value);
Term greatest_of(const Value& value);
bool has_static_shape(const Value& value);

/// The list of those that are not null.
Term present_values(std::span<Value* const> values);
/// The attribute, or else its default, or else none.
Term attribute_term(const Node& node, std::string_view name);
/// The attribute, or else the elements of the input of that name.
Term parameter_term(const Node& node, std::string_view name);

/// Longer lists are treated as unknown.
inline constexpr std::int64_t kMostListItems = 1 << 16;

}  // namespace onnxfit
