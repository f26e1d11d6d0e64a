#include <absl/container/inlined_vector.h>
#include "target/condition/condition.h"

namespace onnxfit {
namespace {

using Kind = Expression::Kind;

/// Nested loops in a user's file must not hang a run.
constexpr int kMostSteps = 1 << 20;

class Evaluator {
 public:
  explicit Evaluator(const Subject& subject) : subject_(subject) {}

  Term evaluate(const Expression& expression) {
    subject_.note(expression.reads);
    switch (expression.kind) {
      case Kind::Literal:
        return expression.literal;
      case Kind::OfNode:
        return of_node(expression);
      case Kind::OfValue:
        return Term::of_value(subject_.value);
      case Kind::Variable:
        return variables_[expression.index];
      case Kind::Property:
        return property(expression);
      case Kind::Call:
        return call(expression);
      case Kind::And:
      case Kind::Or:
        return connective(expression);
      case Kind::Choice:
        return choice(expression);
      case Kind::Any:
      case Kind::All:
      case Kind::Count:
        break;
    }
    return over_items(expression);
  }

 private:
  Term of_node(const Expression& expression) const {
    Term term = expression.read_node(*subject_.node, expression);
    const bool falls_back = subject_.defaults && !expression.name.empty() && term.is(Term::Kind::None);
    return falls_back ? expression.read_node(*subject_.defaults, expression) : term;
  }

  Term property(const Expression& expression) {
    Term owner = evaluate(expression.operands[0]);
    if (owner.is(Term::Kind::None) || owner.is(Term::Kind::Unknown)) return owner;
    if (!owner.is(Term::Kind::Value)) return ill_typed();
    return charged(expression.property->read(*owner.value));
  }

  Term call(const Expression& expression) {
    absl::InlinedVector<Term, 2> arguments;
    for (const Expression& operand : expression.operands) arguments.push_back(charged(evaluate(operand)));
    return expression.function->call(arguments);
  }

  Term connective(const Expression& expression) {
    const bool is_or = expression.kind == Kind::Or;
    const Term first = evaluate(expression.operands[0]);
    if (first.truth() == is_or) return Term::flag(is_or);
    return (is_or ? either : both)(first, evaluate(expression.operands[1]));
  }

  Term choice(const Expression& expression) {
    const Term condition = evaluate(expression.operands[0]);
    if (const auto truth = condition.truth()) return evaluate(expression.operands[*truth ? 1 : 2]);
    Term first = evaluate(expression.operands[1]);
    return equal(first, evaluate(expression.operands[2])).truth() == true ? first : Term::unknown(condition.doubt);
  }

  Term over_items(const Expression& expression) {
    Term list = charged(letters_if_text(evaluate(expression.operands[0])));
    if (list.is(Term::Kind::Unknown)) return list;
    if (!list.is(Term::Kind::List) && !list.is(Term::Kind::None)) return ill_typed();
    const bool is_all = expression.kind == Kind::All;
    Range hits{0, 0};  // For All, the items that fail.
    Doubt doubt;
    for (const Term& item : list.items()) {
      if (steps_ > kMostSteps) return Term::unknown({"the outcome of a condition on so many elements"});
      variables_.push_back(item);
      const Term outcome = evaluate(expression.operands[1]);
      variables_.pop_back();
      if (outcome.truth() == is_all) continue;
      ++hits.max;
      if (outcome.truth()) ++hits.min;
      if (!outcome.truth() && !doubt) doubt = outcome.doubt;
      if (hits.min > 0 && expression.kind != Kind::Count) break;
    }
    Term count = Term::between(hits, doubt);
    if (expression.kind == Kind::Count) return count;
    return is_all ? negated(count) : negated(negated(count));
  }

  /// Work on a list takes a step for each item.
  Term charged(Term term) {
    steps_ += static_cast<std::int64_t>(term.items().size());
    return term;
  }

  Subject subject_;
  absl::InlinedVector<Term, 2> variables_;
  std::int64_t steps_ = 0;
};

}  // namespace

Term evaluate(const Condition& condition, const Subject& subject) {
  return Evaluator(subject).evaluate(condition.expression);
}

}  // namespace onnxfit
