#include "opset/respell.h"

#include <algorithm>

#include "opset/changelog.h"
#include "opset/schema.h"
#include "opset/signature.h"
#include "opset/spelling.h"
#include "support/text.h"

namespace onnxfit {
namespace {

std::string why_absent(const Node& node, int opset) {
  const auto history = op_history(node.op);
  if (history.empty()) return "the standard has no such op";
  const auto next =
      std::ranges::find_if(history, [&](const Signature& later) { return later.version > opset && !later.removed; });
  if (next != history.end()) return cat("the standard has it from opset ", next->version);
  return cat("the standard removed it in opset ", history.back().version);
}

/// `from` and `to` are in the same history, so the versions between them lie between them in memory too.
Spelling walk(const Node& node, const Signature* from, const Signature* to) {
  Spelling spelling(node);
  while (from != to) {
    const Signature* next = from < to ? from + 1 : from - 1;
    const int version = std::max(from->version, next->version);
    const Change* change = find_change(node.op, version);
    if (!change) throw Unspellable(cat("onnxfit does not know what opset ", version, " changed in it"));
    spelling.cross(*from, *next, change->step);
    from = next;
  }
  return spelling;
}

bool has_types_of(const std::vector<Value*>& values, const Formals& formals) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!values[i]) continue;
    if (!formals.at(i) || !formals.at(i)->types.contains(values[i]->facts.type, values[i]->facts.container))
      return false;
  }
  return true;
}

}  // namespace

std::optional<std::string> respell(Node& node, int opset) {
  if (!node.op.domain().empty()) return "it is not in the standard domain";
  for (const int version : {node.opset, opset}) {
    if (version < 1 || version > newest_opset()) return cat("onnxfit does not know opset ", version);
  }
  const Signature* to = find_signature(node.op, opset);
  if (!to || to->removed) return why_absent(node, opset);
  const Signature* from = find_signature(node.op, node.opset);
  if (!from) return why_absent(node, node.opset);
  if (from == to) {
    node.opset = opset;
    return std::nullopt;
  }
  if (auto violation = form_violation(node)) return violation;
  try {
    walk(node, from, to).commit(node, opset);
  } catch (const Unspellable& refusal) {
    return refusal.what();
  }
  return std::nullopt;
}

bool reads_alike(const Node& node, int opset) {
  const Signature* from = find_signature(node.op, node.opset);
  const Signature* to = find_signature(node.op, opset);
  if (from == to) return true;
  if (!from || !to || to->removed || form_violation(node)) return false;
  if (!has_types_of(node.inputs(), to->inputs) || !has_types_of(node.outputs(), to->outputs)) return false;
  try {
    return walk(node, from, to).only_drops();
  } catch (const Unspellable&) {
    return false;
  }
}

}  // namespace onnxfit
