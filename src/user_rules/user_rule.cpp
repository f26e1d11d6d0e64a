#include "user_rules/user_rule.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <filesystem>

#include "ops/infer.h"
#include "opset/schema.h"
#include "opset/signature.h"
#include "rewrite/builder.h"
#include "support/printable.h"
#include "support/wording.h"
#include "target/condition/condition.h"

namespace onnxfit {
namespace {

std::string code_block(std::string_view text) {
  std::string block;
  for (const std::string& line : split(absl::StrReplaceAll(text, {{"\t", "  "}}), '\n'))
    block += cat("    ", printable(line), "\n");
  return block;
}

bool contradicts(const Facts& found, const Declaration& declared) {
  if (found.type != declared.type && found.type != DataType::Undefined && declared.type != DataType::Undefined)
    return true;
  const auto may_equal = [](const Dim& a, const Dim& b) { return a == b || !a.is_static() || !b.is_static(); };
  return found.shape && declared.shape && !std::ranges::equal(*found.shape, *declared.shape, may_equal);
}

/// What the file declares is all that there is to hold a definition to, where the standard has none.
std::optional<std::string> misfit_result(const Graph& body, const Node& node) {
  for (std::size_t i = 0; i < body.outputs().size() && !op_exists(node.op); ++i) {
    const Value* result = body.outputs()[i];
    const Declaration* declared = result ? node.output(i)->declared.get() : nullptr;
    if (!declared || !contradicts(result->facts, *declared)) continue;
    return cat("it would give ", Facts{.type = result->facts.type, .shape = result->facts.shape}, " for ",
               quote(node.output(i)->name), ", which is declared as ",
               Facts{.type = declared->type, .shape = declared->shape},
               "; if that is wrong, correct it with `--tensor`");
  }
  return std::nullopt;
}

/// A copy has no readers and no graph for a condition to ask about, so it serves only where its spelling is needed.
const Node* subject_among(const Node& copy, const Node& original) {
  return op_version(copy.op, copy.opset) == op_version(original.op, original.opset) ? &original : &copy;
}

}  // namespace

Replacement apply_user_rule(Builder& b, const Match& match) {
  const auto& rule = static_cast<const UserRule&>(b.rule());
  // A false condition is worth reporting only if no other rule has a better reason.
  const auto is_out = [&](const UserRule* each) {
    return each->is_ruled_out(*subject_among(match.node(), match.original()));
  };
  if (is_out(&rule) && (op_exists(match.op()) || !std::ranges::all_of(rule.alternatives, is_out))) return {};
  const FunctionBody body = rule.body_for(match.node(), match.original());
  if (!body.graph) decline(body.reason);
  if (!rule.written_.assumes.empty()) b.assume("user-assumption", printable(rule.written_.assumes));
  return b.inline_graph(*body.graph, match.inputs());
}

UserRule::UserRule(WrittenRule written, std::string full_name, const Definitions& definitions)
    : Rule{.fidelity = written.fidelity, .rewrite = apply_user_rule},
      written_(std::move(written)),
      definitions_(definitions),
      name_(std::move(full_name)),
      op_(printable(function().op.qualified())),
      attributes_(join(function().attributes, " ")),
      summary_(printable(function().doc_string.empty() ? cat("Your rule at ", place(), ".") : function().doc_string)),
      details_(cat("\nFrom ", printable(*function().file), ", line ", function().line, ":\n\n", source())) {
  if (!op_exists(function().op)) defaults_.attributes = function().defaults;
  name = name_;
  ops.text = op_;
  ops.named = function().op;
  any_form = !op_exists(function().op);
  opset = function().opset;
  inputs = function().input_types.size();
  attributes = attributes_;
  summary = summary_;
  details = details_;
}

std::string UserRule::source() const {
  const auto key = [](std::string_view word, const std::string& text) {
    return text.empty() ? "" : cat(word, " = ", toml_string(text), "\n");
  };
  return code_block(cat(key("when", written_.when_text), key("assumes", written_.assumes), function().text));
}

std::string UserRule::place() const {
  return printable(cat(std::filesystem::path(*function().file).filename().string(), ":", function().line));
}

Term UserRule::condition_for(const Node& node) const {
  return written_.when ? evaluate(*written_.when, {.node = &node, .defaults = &defaults_}) : Term::flag(true);
}

bool UserRule::is_ruled_out(const Node& node) const { return condition_for(node).truth() == false; }

FunctionBody UserRule::body_for(const Node& node, const Node& original) const {
  const Term holds = condition_for(*subject_among(node, original));
  if (holds.truth() != true) {
    const char* unknown = holds.doubt.fact ? holds.doubt.fact : "something";
    return {.reason = cat("its condition `", written_.when_text, "` ",
                          holds.truth() ? "is false" : cat("depends on ", unknown, ", which is not known"))};
  }
  if (std::optional<std::string> objection = objection_to(node)) return {.reason = std::move(*objection)};
  FunctionBody body = function_body(function().definition, node);
  if (!body.graph) return body;
  std::optional<std::string> fault = analyse_body(*body.graph);
  if (!fault) fault = misfit_result(*body.graph, original);
  return fault ? FunctionBody{.reason = std::move(*fault)} : std::move(body);
}

/// A function that passes over a part of the node may have been written for another meaning.
std::optional<std::string> UserRule::objection_to(const Node& node) const {
  if (const auto part = unknown_part(node, inputs, attributes)) return cat("it does not know the node's ", *part);
  const Signature* signature = find_signature(node.op, node.opset);
  for (const Attribute& attribute : node.attributes) {
    const FormalAttribute* formal = signature ? signature->attribute(attribute.name) : nullptr;
    if (!formal || (formal->fallback && *formal->fallback == attribute)) continue;
    const auto is_in = [&](const std::vector<std::string>& names) {
      return std::ranges::count(names, attribute.name) > 0;
    };
    const auto& when = written_.when;
    if (is_in(function().attributes) || (when && (is_in(when->attributes) || is_in(when->parameters)))) continue;
    return cat("it does not know the node's attribute '", attribute.name, "'");
  }
  for (std::size_t i = 0; i < function().input_types.size(); ++i) {
    const DataType type = function().input_types[i];
    if (type != DataType::Undefined && node.input(i) && node.input(i)->facts.type != type)
      return cat("it takes only ", type, " as input ", i);
  }
  return std::nullopt;
}

std::optional<std::string> UserRule::analyse_body(Graph& body) const {
  for_each_node(body, [&](Node& node) {
    node.definitions = &definitions_;
    if (node.is("Reshape")) node.trust = Trust::Nothing;  // No report would state the belief.
    while (!node.inputs().empty() && !node.inputs().back())
      node.set_inputs({node.inputs().begin(), node.inputs().end() - 1});
  });
  for (auto line = function().node_lines.begin(); Node& node : body.nodes()) {
    std::optional<std::string> fault = form_violation(node);
    if (node.is("Constant") && node.attributes.empty()) fault = "the node lacks its attribute, which has no default";
    if (!fault) fault = infer(node);
    if (!fault) fault = schema_violation(node);
    if (fault)
      return cat("its ", node.op, " at ", printable(*function().file), ":", *line, " would be invalid: ", *fault);
    ++line;
  }
  return std::nullopt;
}

}  // namespace onnxfit
