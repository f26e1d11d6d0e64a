#pragma once

#include <string>
#include <string_view>
#include <vector>
#include "graph/op.h"

namespace onnxfit {

class Builder;
class Match;
struct Replacement;
struct PassContext;

/// How a rule's result relates to what it replaces, from the best to the worst.
enum class Fidelity {
  Exact,
  Rounding,     ///< The same maths, rounded differently.
  Repair,       ///< The evident intent of an invalid model.
  Approximate,  ///< Within an error bound that the description gives.
  Conditional,  ///< Under an assumption that the verdict states.
};
std::string to_text(Fidelity fidelity);

enum class Stage {
  Model,  ///< Edits the whole model, before any node is legalized.
  Idiom,  ///< Replaces a pattern that ends in one of `ops`, if one of its nodes is refused. Runs before lowering.
  Lower,  ///< Replaces one refused node.
  /// Replaces a legal node, and any that only it reads, by something cheaper. It sees nodes in the output's opset.
  Simplify,
};

/// What a rule starts from: "[DOMAIN::]OP" with spaces between, or "*" for any standard op.
struct RuleOps {
  consteval RuleOps(const char* names = "") : text(names), is_any(text == "*"), set(is_any ? "" : names) {}

  std::string_view text;
  bool is_any;
  OpSet set;
  Op named;  ///< The one op of a rule that was read from a file. It need not be registered.
};

/// A rewrite, with its manual page. Rules have no state, and name no backend.
struct Rule {
  std::string_view name;
  RuleOps ops;
  Fidelity fidelity = Fidelity::Exact;
  Stage stage = Stage::Lower;
  /// By default a rule sees only valid nodes, respelled in the newest opset. With this, it also gets those that are
  /// invalid, or whose meaning the newest opset spells otherwise, as they stand.
  bool any_form = false;
  int opset = 0;  ///< If set, it sees nodes in this opset and not the newest.
  /// Its half-float inputs arrive as float32, and its results are cast back. For rules that square, exponentiate or
  /// sum.
  bool in_float32 = false;
  bool simplifies = false;  ///< It is of another stage, and is tried as a simplification too.
  /// How many inputs the rule knows and which attributes, with spaces between, beyond those of a standard op's schema.
  /// The driver keeps any node that has others from it.
  std::size_t inputs = 0;
  std::string_view attributes;
  std::string_view summary;  ///< One line.
  std::string_view details;  ///< Markdown: before and after, and any assumption or error bound.
  Replacement (*rewrite)(Builder&, const Match&) = nullptr;
  bool (*edit)(PassContext&) = nullptr;  ///< In place of that, for the whole model. True if it changed anything.
};

using RuleBook = std::vector<const Rule*>;

}  // namespace onnxfit
