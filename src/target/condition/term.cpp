#include "target/condition/term.h"

namespace onnxfit {
namespace {

Term doubt_of(const Term& a, const Term& b) { return Term::unknown(a.doubt ? a.doubt : b.doubt); }

Term equal_numbers(const Term& a, const Term& b) {
  if (!a.doubt && !b.doubt) return Term::flag(a.bounds.min == b.bounds.min);
  if (a.size && a.size == b.size) return Term::flag(true);
  if (a.bounds.max < b.bounds.min || b.bounds.max < a.bounds.min) return Term::flag(false);
  return doubt_of(a, b);
}

Term equal_lists(const std::vector<Term>& a, const std::vector<Term>& b) {
  if (a.size() != b.size()) return Term::flag(false);
  Term result = Term::flag(true);
  for (std::size_t i = 0; i < a.size(); ++i) result = both(result, equal(a[i], b[i]));
  return result;
}

Term ordered(const Term& a, const Term& b, bool or_equal) {
  if (a.is(Term::Kind::None) || b.is(Term::Kind::None)) return Term::flag(false);
  if (a.is(Term::Kind::Unknown) || b.is(Term::Kind::Unknown)) return doubt_of(a, b);
  if (!a.is(Term::Kind::Number) || !b.is(Term::Kind::Number)) return ill_typed();
  if (a.size && a.size == b.size) return Term::flag(or_equal);
  const auto precedes = [or_equal](double x, double y) { return or_equal ? x <= y : x < y; };
  if (precedes(a.bounds.max, b.bounds.min)) return Term::flag(true);
  if (!precedes(a.bounds.min, b.bounds.max)) return Term::flag(false);
  return doubt_of(a, b);
}

}  // namespace

Term Term::between(Range bounds, Doubt doubt) {
  return {.kind = Term::Kind::Number, .bounds = bounds, .doubt = bounds.min == bounds.max ? Doubt{} : doubt};
}

Term Term::of_list(std::vector<Term> items) {
  return {.kind = Term::Kind::List, .list = std::make_shared<const std::vector<Term>>(std::move(items))};
}

std::optional<bool> Term::truth() const {
  switch (kind) {
    case Term::Kind::None:
      return false;
    case Term::Kind::Unknown:
      return std::nullopt;
    case Term::Kind::Number:
      if (doubt && bounds.min <= 0 && bounds.max >= 0) return std::nullopt;
      return bounds.min != 0;
    case Term::Kind::Text:
      return !text.empty();
    case Term::Kind::List:
      return !list->empty();
    case Term::Kind::Value:
    case Term::Kind::Graph:
      break;
  }
  return true;
}

const std::vector<Term>& Term::items() const {
  static const std::vector<Term> none;
  return list ? *list : none;
}

Term negated(const Term& term) {
  const std::optional<bool> truth = term.truth();
  return truth ? Term::flag(!*truth) : Term::unknown(term.doubt);
}

Term both(const Term& a, const Term& b) {
  if (a.truth() == false || b.truth() == false) return Term::flag(false);
  if (a.truth() && b.truth()) return Term::flag(true);
  return Term::unknown(a.truth() ? b.doubt : a.doubt);
}

Term either(const Term& a, const Term& b) {
  if (a.truth() == true || b.truth() == true) return Term::flag(true);
  if (a.truth() && b.truth()) return Term::flag(false);
  return Term::unknown(a.truth() ? b.doubt : a.doubt);
}

Term equal(const Term& a, const Term& b) {
  if (a.is(Term::Kind::None) || b.is(Term::Kind::None)) return Term::flag(a.kind == b.kind);
  if (a.is(Term::Kind::Unknown) || b.is(Term::Kind::Unknown)) return doubt_of(a, b);
  if (a.kind != b.kind) return Term::flag(false);
  if (a.is(Term::Kind::Number)) return equal_numbers(a, b);
  if (a.is(Term::Kind::List)) return equal_lists(a.items(), b.items());
  return Term::flag(a.text == b.text && a.value == b.value && a.graph == b.graph);
}

Term less(const Term& a, const Term& b) { return ordered(a, b, false); }
Term less_or_equal(const Term& a, const Term& b) { return ordered(a, b, true); }

Term contains(const Term& whole, const Term& part) {
  if (whole.is(Term::Kind::None)) return Term::flag(false);
  if (whole.is(Term::Kind::Unknown)) return whole;
  if (whole.is(Term::Kind::Text) && part.is(Term::Kind::Text))
    return Term::flag(whole.text.find(part.text) != std::string::npos);
  if (!whole.is(Term::Kind::List)) return ill_typed();
  Term found = Term::flag(false);
  for (const Term& item : whole.items()) {
    found = either(found, equal(item, part));
    if (found.truth() == true) break;
  }
  return found;
}

Term letters_if_text(Term term) {
  if (!term.is(Term::Kind::Text)) return term;
  std::vector<Term> letters;
  letters.reserve(term.text.size());
  for (const char letter : term.text) letters.push_back(Term::of_text({letter}));
  return Term::of_list(std::move(letters));
}

Term ill_typed() { return Term::unknown({"the outcome of a condition that mixes numbers, text and lists"}); }

}  // namespace onnxfit
