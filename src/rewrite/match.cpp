#include "rewrite/match.h"

#include "opset/schema.h"
#include "support/text.h"

namespace onnxfit {
namespace {

template <typename Kind>
Kind read(const Node& node, std::string_view name, std::optional<Kind> fallback) {
  const Attribute* attribute = attribute_or_default(node, name);
  if (!attribute && fallback) return std::move(*fallback);
  if (!attribute || !attribute->as<Kind>()) decline(cat("its attribute '", name, "' is missing or malformed"));
  return *attribute->as<Kind>();
}

}  // namespace

Vals Match::inputs() const {
  Vals values;
  for (Value* value : node_.inputs()) values.emplace_back(builder_, value);
  return values;
}

bool Match::wants(std::size_t index) const {
  return original_.output(index) && !original_.output(index)->uses().empty();
}

const Facts& Match::output(std::size_t index) const {
  if (!node_.output(index)) decline("an output is missing");
  return node_.output(index)->facts;
}

std::int64_t Match::integer(std::string_view attribute, std::optional<std::int64_t> fallback) const {
  return read(node_, attribute, fallback);
}

double Match::real(std::string_view attribute, std::optional<float> fallback) const {
  return read(node_, attribute, fallback);
}

std::string Match::text(std::string_view attribute, std::optional<std::string> fallback) const {
  return read(node_, attribute, std::move(fallback));
}

Ints Match::ints(std::string_view attribute, std::optional<Ints> fallback) const {
  return read(node_, attribute, std::move(fallback));
}

}  // namespace onnxfit
