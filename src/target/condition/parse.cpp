#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <utility>

#include "support/text.h"
#include "target/condition/condition.h"
#include "target/condition/tokens.h"
#include "target/notation.h"

namespace onnxfit {
namespace {

using Kind = Expression::Kind;
using Self = const Expression&;

// These bound the depth of the parser's recursion, and of the tree.
constexpr int kMostNesting = 40;
constexpr std::size_t kMostLetters = 2000;

struct NodeTerm {
  std::string_view name;
  Expression::NodeReader read;
  Reads reads = Reads::Anything;
};

constexpr auto kNodeTerms = std::to_array<NodeTerm>({
    {"op", [](const Node& node, Self) { return Term::of_text(to_text(node.op)); }, Reads::Profile},
    {"opset", [](const Node& node, Self) { return Term::number(node.opset); }, Reads::Profile},
    {"inputs", [](const Node& node, Self) { return present_values(node.inputs()); }, Reads::Profile},
    {"outputs", [](const Node& node, Self) { return present_values(node.outputs()); }, Reads::Profile},
    {"input_count", [](const Node& node, Self) { return Term::number(node.inputs().size()); }, Reads::Profile},
    {"graph", [](const Node& node, Self) { return Term{.kind = Term::Kind::Graph, .graph = &node.graph()}; }},
    {"output_count", [](const Node& node, Self) { return Term::number(node.outputs().size()); }, Reads::Profile},
    {"attr", [](const Node& node, Self self) { return attribute_term(node, self.name); }, Reads::Profile},
    {"written", [](const Node& node, Self self) { return Term::flag(node.attribute(self.name) != nullptr); },
     Reads::Profile},
    {"param", [](const Node& node, Self self) { return parameter_term(node, self.name); }},
});

Term read_input(const Node& node, Self self) { return Term::of_value(node.input(self.index)); }
Term read_output(const Node& node, Self self) { return Term::of_value(node.output(self.index)); }

template <typename Entries>
const auto* entry_named(const Entries& entries, std::string_view name) {
  const auto found = std::ranges::find_if(entries, [&](const auto& entry) { return entry.name == name; });
  return found == entries.end() ? nullptr : &*found;
}

/// Those that can be typed as a word.
template <typename Entries>
std::vector<std::string> names_of(const Entries& entries, std::vector<std::string> more) {
  for (const auto& entry : entries) {
    if (entry.name[0] >= 'a') more.emplace_back(entry.name);
  }
  return more;
}

Expression literal(Term term) { return {.literal = std::move(term)}; }

template <typename... Operands>
Expression make(Kind kind, Operands... operands) {
  Expression expression{.kind = kind};
  (expression.operands.push_back(std::move(operands)), ...);
  return expression;
}

template <typename... Operands>
Expression call(std::string_view function, Operands... operands) {
  Expression expression = make(Kind::Call, std::move(operands)...);
  expression.function = entry_named(functions(), function);
  return expression;
}

std::optional<Term> named_constant(std::string_view name) {
  if (name == "true" || name == "false") return Term::flag(name == "true");
  if (name == "none") return Term();
  for (const auto& [set_name, set] : builtin_type_sets()) {
    if (set_name != name) continue;
    std::vector<Term> types;
    for (std::string& type : type_names(set)) types.push_back(Term::of_text(std::move(type)));
    return Term::of_list(std::move(types));
  }
  return std::nullopt;
}

/// Recursive descent, from the loosest operator to the tightest.
class Parser {
 public:
  Parser(const Setting& setting, bool about_node)
      : setting_(setting), about_node_(about_node), rest_(setting.as_text()) {
    if (rest_.size() > kMostLetters) setting.fail("this condition is too long. Divide it among several limits.");
    advance();
  }

  Condition parse() {
    condition_.expression = choice();
    if (token_.kind != Token::Kind::End) fail("an operator or the end");
    return std::move(condition_);
  }

 private:
  Expression choice() {
    if (++depth_ > kMostNesting) setting_.fail("this condition nests too deeply.");
    Expression result = disjunction();
    if (accept("if")) {
      Expression condition = disjunction();
      expect("else");
      result = make(Kind::Choice, std::move(condition), std::move(result), choice());
    }
    --depth_;
    return result;
  }

  Expression disjunction() {
    Expression result = conjunction();
    while (accept("or")) result = make(Kind::Or, std::move(result), conjunction());
    return result;
  }

  Expression conjunction() {
    Expression result = negation();
    while (accept("and")) result = make(Kind::And, std::move(result), negation());
    return result;
  }

  Expression negation() { return accept("not") ? call(".not", negation()) : comparison(); }

  Expression comparison() {
    Expression left = sum();
    const bool negate = accept("not");
    if (negate && token_.spelling != "in") fail("in");
    const std::string_view sign = accept_any({"==", "!=", "<", "<=", ">", ">=", "in"});
    if (sign.empty()) return left;
    Expression right = sum();
    if (left.property && left.property->name == "type") check_types(right);
    Expression result = call(sign == "in" ? ".in" : sign, std::move(left), std::move(right));
    return negate ? call(".not", std::move(result)) : std::move(result);
  }

  void check_types(Expression& types) const {
    if (types.function && types.function->name == ".list") {
      for (Expression& item : types.operands) check_types(item);
    }
    if (!types.literal.is(Term::Kind::Text)) return;
    const std::optional<DataType> type = parse_data_type(types.literal.text);
    if (!type) setting_.fail_unknown("type", types.literal.text, type_names(every_type()));
    types.literal.text = to_text(*type);
  }

  Expression sum() { return chain({"+", "-"}, &Parser::product); }
  Expression product() { return chain({"*", "/", "//", "%"}, &Parser::signed_term); }

  Expression chain(std::initializer_list<std::string_view> signs, Expression (Parser::*operand)()) {
    Expression result = (this->*operand)();
    for (auto sign = accept_any(signs); !sign.empty(); sign = accept_any(signs)) {
      result = call(sign, std::move(result), (this->*operand)());
    }
    return result;
  }

  Expression signed_term() { return accept("-") ? call("-", literal(Term::number(0)), selection()) : selection(); }

  Expression selection() {
    Expression result = atom();
    for (auto sign = accept_any({".", "["}); !sign.empty(); sign = accept_any({".", "["})) {
      result = sign == "." ? property(std::move(result)) : subscript(std::move(result));
    }
    return result;
  }

  Expression property(Expression owner) {
    const std::string_view name = word();
    if (name == "present" || name == "inputs" || name == "outputs") return call(cat(".", name), std::move(owner));
    Expression result = make(Kind::Property, std::move(owner));
    result.property = entry_named(properties(), name);
    if (!result.property) setting_.fail_unknown("property", name, names_of(properties(), {"present"}));
    if (name == "static") condition_.asks_for_static_sizes = true;
    result.reads = result.property->reads;
    return result;
  }

  Expression subscript(Expression list) {
    Expression first = token_.spelling == ":" ? literal(Term::number(0)) : choice();
    if (accept("]")) return call(".item", std::move(list), std::move(first));
    expect(":");
    Expression last = token_.spelling == "]" ? literal(Term::number(std::numeric_limits<double>::max())) : choice();
    expect("]");
    return call(".slice", std::move(list), std::move(first), std::move(last));
  }

  Expression atom() {
    if (token_.kind == Token::Kind::Number) return number(advance());
    if (token_.kind == Token::Kind::Text) {
      const std::string_view quoted = advance();
      return literal(Term::of_text(std::string(quoted.substr(1, quoted.size() - 2))));
    }
    if (accept("[")) return with_arguments(call(".list"), "]");
    if (accept("(")) {
      Expression inner = choice();
      expect(")");
      return inner;
    }
    const std::string_view name = word();
    return accept("(") ? function_call(name) : named(name);
  }

  Expression number(std::string_view digits) const {
    double value = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc()) {
      setting_.fail(cat(digits, " is out of range."));
    }
    return literal(Term::number(value));
  }

  Expression function_call(std::string_view name) {
    if (name == "any") return over_items(Kind::Any);
    if (name == "all") return over_items(Kind::All);
    if (name == "count") return over_items(Kind::Count);
    if (name == "static") condition_.asks_for_static_sizes = true;
    Expression result = call(name);
    if (!result.function) setting_.fail_unknown("function", name, names_of(functions(), {"any", "all", "count"}));
    return with_arguments(std::move(result), ")");
  }

  Expression with_arguments(Expression result, std::string_view closer) {
    while (!accept(closer)) {
      result.operands.push_back(choice());
      if (!accept(",") && token_.spelling != closer) fail(cat("a comma or ", closer));
    }
    const std::size_t count = result.operands.size();
    if (count < result.function->least_arguments || count > result.function->most_arguments) {
      setting_.fail(cat(result.function->name, " does not take ", counted(count, "argument"), "."));
    }
    return result;
  }

  Expression over_items(Kind kind) {
    const std::string_view variable = word();
    expect("in");
    Expression list = choice();
    expect(":");
    variables_.emplace_back(variable);
    Expression result = make(kind, std::move(list), choice());
    variables_.pop_back();
    expect(")");
    return result;
  }

  Expression named(std::string_view name) {
    for (std::size_t i = variables_.size(); i-- > 0;) {
      if (variables_[i] == name) return {.kind = Kind::Variable, .index = i};
    }
    if (std::optional<Term> constant = named_constant(name)) return literal(std::move(*constant));
    if (about_node_) return node_term(name);
    if (name != "value") setting_.fail_unknown("name", name, {"value"});
    return make(Kind::OfValue);
  }

  Expression node_term(std::string_view name) {
    Expression result = make(Kind::OfNode);
    if (const auto slot = Slot::parse(name); slot && slot->positions.min == slot->positions.max) {
      result.read_node = slot->output ? read_output : read_input;
      result.index = slot->positions.min;
      return result;
    }
    const NodeTerm* term = entry_named(kNodeTerms, name);
    if (!term) setting_.fail_unknown("name", name, names_of(kNodeTerms, {"in0", "in1", "out0"}));
    result.read_node = term->read;
    result.reads = term->reads;
    if (name == "attr" || name == "written" || name == "param") {
      expect(".");
      result.name = word();
      (name == "param" ? condition_.parameters : condition_.attributes).push_back(result.name);
    }
    return result;
  }

  /// Returns the token that it leaves behind.
  std::string_view advance() { return std::exchange(token_, take_token(rest_)).spelling; }
  bool accept(std::string_view spelling) { return !accept_any({spelling}).empty(); }

  std::string_view accept_any(std::initializer_list<std::string_view> spellings) {
    return std::ranges::find(spellings, token_.spelling) == spellings.end() ? "" : advance();
  }

  void expect(std::string_view spelling) {
    if (!accept(spelling)) fail(toml_string(spelling));
  }

  std::string_view word() {
    if (token_.kind != Token::Kind::Word) fail("a name or a value");
    return advance();
  }

  [[noreturn]] void fail(std::string_view expected) const {
    const bool at_end = token_.kind == Token::Kind::End;
    setting_.fail(cat("the condition needs ", expected, at_end ? " at its end" : " where it has ",
                      at_end ? "" : toml_string(token_.spelling), "."));
  }

  const Setting& setting_;
  bool about_node_;
  std::string_view rest_;
  Token token_;
  int depth_ = 0;
  std::vector<std::string> variables_;
  Condition condition_;
};

}  // namespace

Condition parse_condition(const Setting& setting, bool about_node) { return Parser(setting, about_node).parse(); }

}  // namespace onnxfit
