#include "target/limit.h"

#include <algorithm>

namespace onnxfit {
namespace {

using Kind = Requirement::Kind;

std::span<Value* const> values_in(const Slot& slot, const Subject& subject) {
  return subject.node ? slot.of(*subject.node) : std::span(&subject.value, 1);
}

Term broken_by_value(const Requirement& requirement, const Value& value) {
  switch (requirement.kind) {
    case Kind::Types:
      if (value.facts.type == DataType::Undefined) return type_of(value);
      return Term::flag(!has_type(requirement.types, value.facts.type));
    case Kind::Rank:
      if (!value.facts.shape) return Term::unknown(rank_of(value).doubt);
      return Term::flag(!requirement.ranks.holds(*value.facts.rank()));
    case Kind::Stored:
      return Term::flag(!value.is_stored());
    case Kind::NotStored:
      return Term::flag(value.is_stored());
    case Kind::BuildTime:
      return Term::flag(value.facts.from_data);
    case Kind::StaticShape:
      return Term::flag(!has_static_shape(value));
    case Kind::Absent:
      return Term::flag(true);
    case Kind::NotFeedingShape:
      return Term::flag(value.feeds_shape);
    case Kind::NonNegative:
      return value.facts.range.min >= 0 ? Term::flag(false) : less(least_of(value), Term::number(0));
    default:
      return Term::flag(false);
  }
}

Term broken_by_attribute(const Requirement& requirement, const Node& node) {
  const Term attribute = attribute_term(node, requirement.attribute);
  if (attribute.is(Term::Kind::None)) return Term::flag(false);
  Term broken = Term::flag(false);
  for (const Term& item : attribute.is(Term::Kind::List) ? std::span(attribute.items()) : std::span(&attribute, 1)) {
    broken = either(broken, negated(contains(requirement.allowed_values, item)));
  }
  return broken;
}

bool lacks_one(const Slot& slot, std::span<Value* const> values) {
  const bool open = slot.positions.max == Interval::kOpen;
  return std::ranges::count(values, nullptr) > 0 ||
         (!open && std::ssize(values) <= slot.positions.max - slot.positions.min);
}

Term is_broken(const Requirement& requirement, const Subject& subject) {
  if (requirement.kind == Kind::AttributeValues) return broken_by_attribute(requirement, *subject.node);
  if (requirement.kind == Kind::Written) return Term::flag(!subject.node->attribute(requirement.attribute));
  if (requirement.kind == Kind::NotWritten)
    return Term::flag(subject.node->attribute(requirement.attribute) != nullptr);
  const std::span<Value* const> values = values_in(requirement.slot, subject);
  if (requirement.kind == Kind::NonNegative) subject.note(Reads::Anything);
  if (requirement.kind == Kind::Present) return Term::flag(lacks_one(requirement.slot, values));
  Term broken = Term::flag(false);
  for (const Value* value : values) {
    if (!value) continue;
    const Term by_value = broken_by_value(requirement, *value);
    if (by_value.truth() != false) broken = either(broken, by_value);
  }
  return broken;
}

bool has_dynamic_size(const Value* value) { return value && value->facts.shape && !has_static_shape(*value); }
bool follows_from_dynamic_sizes(const Value* value) {
  return value && !value->facts.from_data && !value->facts.constant;
}

}  // namespace

Term Limit::is_hit(const Subject& subject) const {
  if (requirements.empty() && !when && kind == Kind::RunTime) return Term::unknown({"the data"});
  Term broken = Term::flag(requirements.empty());
  for (const Requirement& requirement : requirements) broken = either(broken, is_broken(requirement, subject));
  return when && broken.truth() != false ? both(broken, evaluate(*when, subject)) : broken;
}

bool Limit::hit_for_dynamic_size(const Subject& subject) const {
  if (when && when->asks_for_static_sizes && std::ranges::any_of(values_in(Slot{}, subject), has_dynamic_size)) {
    return true;
  }
  return std::ranges::any_of(requirements, [&](const Requirement& requirement) {
    const std::span<Value* const> values = values_in(requirement.slot, subject);
    if (requirement.kind == Requirement::Kind::StaticShape) return std::ranges::any_of(values, has_dynamic_size);
    return requirement.kind == Requirement::Kind::Stored && std::ranges::any_of(values, follows_from_dynamic_sizes);
  });
}

}  // namespace onnxfit
