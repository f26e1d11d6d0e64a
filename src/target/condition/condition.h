// The `when` of a limit: a small expression about one node. docs/target-files.md defines the language.
#pragma once

#include <string>
#include <vector>

#include "target/condition/functions.h"
#include "target/condition/properties.h"
#include "target/file/setting.h"

namespace onnxfit {

/// What a limit is asked about: a node, or else a value at the graph's edge.
struct Subject {
  const Node* node = nullptr;
  Value* value = nullptr;
  Reads* reads = nullptr;          ///< If set, it is raised to the most that the limit has read.
  const Node* defaults = nullptr;  ///< If set, its attributes stand in for those that the node lacks.

  void note(Reads more) const {
    if (reads && more > *reads) *reads = more;
  }
};

struct Expression {
  enum class Kind { Literal, OfNode, OfValue, Variable, Property, Call, And, Or, Choice, Any, All, Count };
  using NodeReader = Term (*)(const Node& node, const Expression& self);

  Kind kind = Kind::Literal;
  std::vector<Expression> operands;  ///< Choice: condition, then, else. Any, All and Count: list, condition.
  Term literal;
  std::string name;       ///< Of an attribute.
  std::size_t index = 0;  ///< Of an input, an output, or a variable counted from the outermost.
  NodeReader read_node = nullptr;
  Reads reads = Reads::Profile;  ///< Apart from its operands.
  const Property* property = nullptr;
  const Function* function = nullptr;
};

struct Condition {
  Expression expression;
  std::vector<std::string> attributes;  ///< The names after "attr." and "written.".
  std::vector<std::string> parameters;  ///< The names after "param.".
  bool asks_for_static_sizes = false;
};

/// Throws InputError. A condition is about a node, or else about the `value`.
Condition parse_condition(const Setting& setting, bool about_node);

Term evaluate(const Condition& condition, const Subject& subject);

}  // namespace onnxfit
