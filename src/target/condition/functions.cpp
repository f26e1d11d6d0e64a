#include "target/condition/functions.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "target/condition/properties.h"

namespace onnxfit {
namespace {

/// What an operation gives if not all its operands are of this kind.
std::optional<Term> unless_all(Term::Kind kind, Arguments operands) {
  std::optional<Term> result;
  for (const Term& operand : operands) {
    if (operand.is(Term::Kind::None)) return operand;
    if (!operand.is(kind) && !result) result = operand.is(Term::Kind::Unknown) ? operand : ill_typed();
  }
  return result;
}

std::optional<Term> unless_exact(Arguments operands) {
  if (auto result = unless_all(Term::Kind::Number, operands)) return result;
  for (const Term& operand : operands) {
    if (operand.doubt) return Term::unknown(operand.doubt);
  }
  return std::nullopt;
}

using Operation = double (*)(double, double);

/// For an operation whose extremes lie at the ends of its operands' bounds.
Term monotonic(const Term& a, const Term& b, Operation operation) {
  if (auto result = unless_all(Term::Kind::Number, std::array{a, b})) return *result;
  if (!a.doubt && !b.doubt) return Term::number(operation(a.bounds.min, b.bounds.min));
  const Doubt doubt = a.doubt ? a.doubt : b.doubt;
  std::array corners = {operation(a.bounds.min, b.bounds.min), operation(a.bounds.min, b.bounds.max),
                        operation(a.bounds.max, b.bounds.min), operation(a.bounds.max, b.bounds.max)};
  if (std::ranges::any_of(corners, [](double corner) { return std::isnan(corner); })) return Term::between({}, doubt);
  return Term::between({std::ranges::min(corners), std::ranges::max(corners)}, doubt);
}

double add(double a, double b) { return a + b; }
double subtract(double a, double b) { return a - b; }
/// An infinite bound stands for a finite number, so 0 wins.
double multiply(double a, double b) { return a == 0 || b == 0 ? 0 : a * b; }
double divide(double a, double b) { return a / b; }
double divide_down(double a, double b) { return std::floor(a / b); }
double lesser(double a, double b) { return std::min(a, b); }
double greater(double a, double b) { return std::max(a, b); }

Term quotient(Arguments x, Operation operation) {
  if (auto result = unless_exact(x.last(1))) return *result;
  return x[1].bounds.min == 0 ? Term() : monotonic(x[0], x[1], operation);
}

Term modulo(Arguments x) {
  if (x[1].is_exact_number() && x[1].bounds.min == 1 && x[0].size) return Term::number(0);
  if (auto result = unless_exact(x)) return *result;
  const double divisor = x[1].bounds.min;
  return divisor == 0 ? Term() : Term::number(x[0].bounds.min - divisor * divide_down(x[0].bounds.min, divisor));
}

/// Over one list, or over several numbers.
Term fold(Arguments x, Operation operation, const Term& if_empty) {
  if (x.size() == 1 && x[0].is(Term::Kind::Unknown)) return x[0];
  const Arguments numbers = x.size() == 1 && !x[0].is(Term::Kind::Number) ? Arguments(x[0].items()) : x;
  if (numbers.empty()) return if_empty;
  Term result = numbers[0];
  for (const Term& number : numbers.subspan(1)) result = monotonic(result, number, operation);
  return result;
}

Term absolute(Arguments x) {
  return monotonic(monotonic(x[0], monotonic(Term::number(0), x[0], subtract), greater), Term::number(0), greater);
}

Term length(Arguments x) {
  if (x[0].is(Term::Kind::Unknown)) return Term::between({.min = 0}, x[0].doubt);
  return Term::number(static_cast<double>(x[0].is(Term::Kind::Text) ? x[0].text.size() : x[0].items().size()));
}

Term number_range(Arguments x) {
  if (auto result = unless_exact(x)) return *result;
  const double first = x.size() == 2 ? x[0].bounds.min : 0;
  const double count = x.back().bounds.min - first;
  if (count > kMostListItems) return Term::unknown({"the outcome of a condition on so many elements"});
  std::vector<Term> numbers(count > 0 ? static_cast<std::size_t>(std::ceil(count)) : 0);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = Term::number(first + static_cast<double>(i));
  return Term::of_list(std::move(numbers));
}

Term split_text(Arguments x) {
  if (auto result = unless_all(Term::Kind::Text, x)) return *result;
  if (x[1].text.empty()) return ill_typed();
  std::vector<Term> pieces;
  for (std::size_t start = 0; start <= x[0].text.size();) {
    const std::size_t end = std::min(x[0].text.find(x[1].text, start), x[0].text.size());
    pieces.push_back(Term::of_text(x[0].text.substr(start, end - start)));
    start = end + x[1].text.size();
  }
  return Term::of_list(std::move(pieces));
}

double from_front(double position, std::size_t count) {
  return position < 0 ? position + static_cast<double>(count) : position;
}

Term item_at(Arguments x) {
  if (auto result = unless_exact(x.last(1))) return *result;
  const Term list = letters_if_text(x[0]);
  if (auto result = unless_all(Term::Kind::List, {&list, 1})) return *result;
  const double position = from_front(x[1].bounds.min, list.items().size());
  const bool inside = position >= 0 && position < static_cast<double>(list.items().size());
  return inside ? list.items()[static_cast<std::size_t>(position)] : Term();
}

Term items_between(Arguments x) {
  if (auto result = unless_exact(x.last(2))) return *result;
  if (auto result = unless_all(Term::Kind::List, x.first(1))) return *result;
  const std::vector<Term>& items = x[0].items();
  const auto clamped = [&](const Term& end) {
    const double position = from_front(end.bounds.min, items.size());
    return position > 0 ? static_cast<std::ptrdiff_t>(std::min(position, static_cast<double>(items.size()))) : 0;
  };
  return Term::of_list({items.begin() + clamped(x[1]), items.begin() + std::max(clamped(x[1]), clamped(x[2]))});
}

Term is_static(Arguments x) {
  if (x[0].is(Term::Kind::List)) return Term::flag(std::ranges::all_of(x[0].items(), &Term::is_exact_number));
  return x[0].is(Term::Kind::None) ? x[0] : Term::flag(x[0].is_exact_number());
}

Term axis_from_front(Arguments x) {
  if (auto result = unless_exact(x.first(1))) return *result;
  return x[0].bounds.min < 0 ? monotonic(x[0], x[1], add) : x[0];
}

/// Of the squarest rectangle that has exactly this many cells.
Term longer_side(Arguments x) {
  if (auto result = unless_exact(x)) return *result;
  constexpr double kMostCells = 1e12;  // Bounds the search.
  if (x[0].bounds.min < 1 || x[0].bounds.min > kMostCells) return x[0];
  const auto cells = static_cast<std::int64_t>(x[0].bounds.min);
  auto shorter = static_cast<std::int64_t>(std::sqrt(x[0].bounds.min));
  while (cells % shorter != 0) --shorter;
  return Term::number(static_cast<double>(cells) / static_cast<double>(shorter));
}

Term graph_values(Arguments x, bool outputs) {
  if (auto result = unless_all(Term::Kind::Graph, x)) return *result;
  return present_values(outputs ? x[0].graph->outputs() : x[0].graph->inputs);
}

/// The first output of each node of the graph that has this op.
Term results_of(Arguments x) {
  if (!x[0].is(Term::Kind::Graph) || !x[1].is(Term::Kind::Text)) return ill_typed();
  // A limit asks this of every node, so the bound keeps the work linear.
  constexpr std::size_t kMostNodes = 4096;
  if (x[0].graph->nodes().size() > kMostNodes) return Term::unknown({"the outcome of a condition on so many nodes"});
  std::vector<Term> results;
  for (const Node& node : x[0].graph->nodes()) {
    if (node.op.qualified() == x[1].text) results.push_back(Term::of_value(node.output()));
  }
  return Term::of_list(std::move(results));
}

constexpr std::size_t kMany = 1000;

constexpr auto kFunctions = std::to_array<Function>({
    {"+", 2, 2, [](Arguments x) { return monotonic(x[0], x[1], add); }},
    {"-", 2, 2, [](Arguments x) { return monotonic(x[0], x[1], subtract); }},
    {"*", 2, 2, [](Arguments x) { return monotonic(x[0], x[1], multiply); }},
    {"/", 2, 2, [](Arguments x) { return quotient(x, divide); }},
    {"//", 2, 2, [](Arguments x) { return quotient(x, divide_down); }},
    {"%", 2, 2, modulo},
    {"==", 2, 2, [](Arguments x) { return equal(x[0], x[1]); }},
    {"!=", 2, 2, [](Arguments x) { return negated(equal(x[0], x[1])); }},
    {"<", 2, 2, [](Arguments x) { return less(x[0], x[1]); }},
    {">", 2, 2, [](Arguments x) { return less(x[1], x[0]); }},
    {"<=", 2, 2, [](Arguments x) { return less_or_equal(x[0], x[1]); }},
    {">=", 2, 2, [](Arguments x) { return less_or_equal(x[1], x[0]); }},
    {".in", 2, 2, [](Arguments x) { return contains(x[1], x[0]); }},
    {".not", 1, 1, [](Arguments x) { return negated(x[0]); }},
    {".list", 0, kMany, [](Arguments x) { return Term::of_list({x.begin(), x.end()}); }},
    {".item", 2, 2, item_at},
    {".slice", 3, 3, items_between},
    {".present", 1, 1, [](Arguments x) { return Term::flag(!x[0].is(Term::Kind::None)); }},
    {".inputs", 1, 1, [](Arguments x) { return graph_values(x, false); }},
    {".outputs", 1, 1, [](Arguments x) { return graph_values(x, true); }},
    {"len", 1, 1, length},
    {"sum", 1, 1, [](Arguments x) { return fold(x, add, Term::number(0)); }},
    {"product", 1, 1, [](Arguments x) { return fold(x, multiply, Term::number(1)); }},
    {"min", 1, kMany, [](Arguments x) { return fold(x, lesser, Term()); }},
    {"max", 1, kMany, [](Arguments x) { return fold(x, greater, Term()); }},
    {"abs", 1, 1, absolute},
    {"floor", 1, 1, [](Arguments x) { return monotonic(x[0], Term::number(1), divide_down); }},
    {"longer_side", 1, 1, longer_side},
    {"range", 1, 2, number_range},
    {"results_of", 2, 2, results_of},
    {"split", 2, 2, split_text},
    {"static", 1, 1, is_static},
    {"surely", 1, 1, [](Arguments x) { return Term::flag(x[0].truth() == true); }},
    {"axis", 2, 2, axis_from_front},
    {"default", 2, 2, [](Arguments x) { return x[0].is(Term::Kind::None) ? x[1] : x[0]; }},
});

}  // namespace

std::span<const Function> functions() { return kFunctions; }

}  // namespace onnxfit
