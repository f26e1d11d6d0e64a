#include "target/condition/properties.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "analysis/whole.h"
#include "opset/schema.h"

namespace onnxfit {
namespace {

/// The number as its author wrote it, so that an epsilon of 1e-4f is not less than 1e-4.
Term float_term(float number) {
  std::array<char, 32> digits{};
  double widened = number;
  std::from_chars(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr, widened);
  return Term::number(widened);
}

Term size_term(const Dim& size, const Value& of, const char* fact) {
  if (size.is_static()) return Term::number(static_cast<double>(*size.value()));
  Range bounds;
  if (const auto least = size.lower_bound()) bounds.min = static_cast<double>(*least);
  Term term = Term::between(bounds, {fact, &of, true});
  term.size = size;
  return term;
}

template <typename Items, typename Convert>
Term list_of(const Items& items, Convert convert) {
  std::vector<Term> terms;
  terms.reserve(items.size());
  for (const auto& item : items) terms.push_back(convert(item));
  return Term::of_list(std::move(terms));
}

Term shape_of(const Value& value) {
  if (!value.facts.shape) return Term::unknown({"the shape", &value});
  return list_of(*value.facts.shape, [&](const Dim& size) { return size_term(size, value, "a size"); });
}

Term size_of(const Value& value) {
  if (!value.facts.shape) return Term::between({.min = 0}, {"the shape", &value});
  return size_term(product(*value.facts.shape), value, "a size");
}

const Tensor* readable_constant(const Value& value) {
  const Tensor* tensor = value.facts.constant.get();
  return tensor && is_plain(tensor->type()) ? tensor : nullptr;
}

Term some_element(const Value& value) {
  return Term::between(value.facts.range, {"the content", &value, !value.facts.from_data && !value.facts.constant});
}

Term elements_of(const Value& value) {
  const Tensor* tensor = readable_constant(value);
  if (tensor && tensor->size() <= kMostListItems) return list_of(tensor->reals(), Term::number);
  if (value.facts.elements) {
    return list_of(*value.facts.elements, [&](const Dim& size) { return size_term(size, value, "the content"); });
  }
  const std::optional<Ints> dims = value.facts.dims();
  const std::optional<std::int64_t> count = dims ? element_count(*dims) : std::nullopt;
  if (count && *count <= kMostListItems) return Term::of_list(std::vector<Term>(*count, some_element(value)));
  return Term::unknown({"the content", &value});
}

Term first_of(const Value& value) {
  if (const Tensor* tensor = readable_constant(value)) {
    return tensor->size() == 0 ? Term() : Term::number(tensor->real(0));
  }
  const auto& elements = value.facts.elements;
  return elements && !elements->empty() ? size_term(elements->front(), value, "the content") : some_element(value);
}

Term extreme_of(const Value& value, bool greatest) {
  const Tensor* tensor = readable_constant(value);
  if (!tensor) return some_element(value);
  if (tensor->size() == 0) return {};
  return Term::number(greatest ? std::ranges::max(tensor->reals()) : std::ranges::min(tensor->reals()));
}

Term readers_of(const Value& value) {
  std::vector<Term> ops;
  for (const Use& use : value.uses()) {
    if (use.node->op) ops.push_back(Term::of_text(to_text(use.node->op)));
  }
  return Term::of_list(std::move(ops));
}

Term tensor_term(const TensorPtr& tensor) {
  const auto value = std::make_shared<Value>();
  value->facts = Facts::of(tensor);
  return {.kind = Term::Kind::Value, .value = value.get(), .attribute_value = value};
}

Term integer_term(std::int64_t number) { return Term::number(static_cast<double>(number)); }

constexpr auto kProperties = std::to_array<Property>({
    {"type", type_of, Reads::Profile},
    {"rank", rank_of, Reads::Profile},
    {"shape", shape_of, Reads::Sizes},
    {"size", size_of, Reads::Sizes},
    {"values", elements_of},
    {"value", first_of},
    {"min", least_of},
    {"max", greatest_of},
    {"whole", [](const Value& x) { return Term::flag(is_whole(x)); }},
    {"stored", [](const Value& x) { return Term::flag(x.is_stored()); }, Reads::Profile},
    {"constant", [](const Value& x) { return Term::flag(x.facts.constant != nullptr); }, Reads::Profile},
    {"build_time", [](const Value& x) { return Term::flag(!x.facts.from_data); }, Reads::Profile},
    {"static", [](const Value& x) { return Term::flag(has_static_shape(x)); }, Reads::Profile},
    {"sized_by_data", [](const Value& x) { return Term::flag(x.facts.sized_by_data); }, Reads::Profile},
    {"feeds_shape", [](const Value& x) { return Term::flag(x.feeds_shape); }, Reads::Profile},
    {"is_tensor", [](const Value& x) { return Term::flag(x.facts.container == Container::Tensor); }, Reads::Profile},
    {"is_input", [](const Value& x) { return Term::flag(x.kind() == Value::Kind::Input); }, Reads::Profile},
    {"is_output", [](const Value& x) { return Term::flag(x.is_graph_output()); }, Reads::Profile},
    {"producer", [](const Value& x) { return !x.producer_op() ? Term() : Term::of_text(to_text(x.producer_op())); }},
    {"operands", [](const Value& x) { return x.producer() ? present_values(x.producer()->inputs()) : Term(); }},
    {"readers", readers_of},
});

}  // namespace

std::span<const Property> properties() { return kProperties; }

Term type_of(const Value& value) {
  if (value.facts.type == DataType::Undefined) return Term::unknown({"the type", &value});
  return Term::of_text(to_text(value.facts.type));
}

Term rank_of(const Value& value) {
  const std::optional<int> rank = value.facts.rank();
  return rank ? Term::number(*rank) : Term::between({.min = 0}, {"the rank", &value});
}

Term least_of(const Value& value) { return extreme_of(value, false); }
Term greatest_of(const Value& value) { return extreme_of(value, true); }

bool has_static_shape(const Value& value) {
  return value.facts.shape && std::ranges::all_of(*value.facts.shape, &Dim::is_static);
}

Term present_values(std::span<Value* const> values) {
  std::vector<Term> terms;
  for (const Value* value : values) {
    if (value) terms.push_back(Term::of_value(value));
  }
  return Term::of_list(std::move(terms));
}

Term attribute_term(const Node& node, std::string_view name) {
  const Attribute* attribute = attribute_or_default(node, name);
  if (!attribute) return {};
  if (const auto* number = attribute->as<std::int64_t>()) return integer_term(*number);
  if (const auto* number = attribute->as<float>()) return float_term(*number);
  if (const auto* text = attribute->as<std::string>()) return Term::of_text(*text);
  if (const auto* numbers = attribute->as<Ints>()) return list_of(*numbers, integer_term);
  if (const auto* numbers = attribute->as<std::vector<float>>()) return list_of(*numbers, float_term);
  if (const auto* texts = attribute->as<std::vector<std::string>>()) return list_of(*texts, Term::of_text);
  if (const auto* tensor = attribute->as<TensorPtr>()) return tensor_term(*tensor);
  if (const auto* graph = attribute->as<GraphPtr>()) return {.kind = Term::Kind::Graph, .graph = graph->get()};
  return Term::unknown({"the content of an attribute"});
}

Term parameter_term(const Node& node, std::string_view name) {
  const std::optional<int> index = input_index(node, name);
  if (index && node.input(*index)) return elements_of(*node.input(*index));
  Term attribute = attribute_term(node, name);
  return attribute.is(Term::Kind::Number) ? Term::of_list({attribute}) : attribute;
}

}  // namespace onnxfit
