#include "target/findings.h"

#include <algorithm>
#include <array>

#include "opset/schema.h"
#include "support/text.h"

namespace onnxfit {
namespace {

/// What follows the backend's name, in the order of Feature.
constexpr auto kFeatureMessages = std::to_array<std::string_view>({
    "does not expand calls to a model's own functions.",
    "takes no subgraphs.",
    "takes only tensors, and no sequences, maps or optionals.",
    "does not read weights from external data files.",
    "does not read sparse initializers.",
    "needs the names of nodes to differ.",
    "takes no empty name in place of an optional input.",
    "needs a name for each dynamic size of an input.",
    "needs a name for each dynamic size of an input.",
    "needs the sizes of every input to be static.",
    "needs a declared shape on every input and output.",
    "takes no graph output that is a stored constant.",
    "takes no graph output that is also an input.",
    "needs the standard domain to be imported by the empty name.",
    "misreads float16 constants that are stored in int32_data, not raw_data.",
    "ties sizes by name, and the inputs use one placeholder, such as '?', for several.",
    "takes a tensor for int8 if its name ends in 'quantized'.",
});

std::string with_op(std::string message, std::string_view op) {
  constexpr std::string_view kPlaceholder = "{op}";
  for (auto at = message.find(kPlaceholder); at != std::string::npos; at = message.find(kPlaceholder, at + op.size())) {
    message.replace(at, kPlaceholder.size(), op);
  }
  return message;
}

std::string doubt_sentence(const Doubt& doubt, const Subject& subject) {
  const std::string owner = doubt.of && subject.node ? cat(" of ", role_of(doubt.of, *subject.node)) : "";
  return cat(" Whether that applies here depends on ", doubt.fact, owner, ", which ",
             doubt.dynamic_size ? "is dynamic." : "is not known.");
}

/// Where a huge number just means "no bound", so that the largest of a narrower type does as well.
bool is_read_as_bound(const Value& value, const Node* reader) {
  if (!reader || value.feeds_shape) return true;
  if (reader->is("Slice Clip")) return reader->input(0) != &value;
  if (reader->is("Loop")) return reader->input(0) == &value;
  return reader->is("Min NonMaxSuppression");
}

bool fits(const Value& value, DataType type) {
  const Range room = integer_range(type);
  if (value.facts.range.within(room)) return true;
  return less(least_of(value), Term::number(room.min)).truth() != true &&
         less(Term::number(room.max), greatest_of(value)).truth() != true;
}

}  // namespace

bool is_allowed(const Node& node, const Table& table) {
  return !table.allowed.empty() &&
         (table.allowed.contains(node.op.name()) || table.allowed.contains(node.op.qualified()));
}

bool is_custom_plugin(const Node& node, const Table& table) {
  return table.plugins.contains(node.op.name()) && op_version(node.op, node.opset) == 0;
}

std::optional<Finding> limit_finding(const Limit& limit, const Subject& subject) {
  const Term outcome = limit.is_hit(subject);
  const std::optional<bool> hit = outcome.truth();
  const bool only_warns = limit.kind == Limit::Kind::Warning || limit.kind == Limit::Kind::Avoided;
  if (hit == false || (!hit && only_warns)) return std::nullopt;
  Finding finding{.code = limit.id, .node = subject.node, .value = subject.value};
  finding.message = with_op(limit.message, subject.node ? subject.node->op.name() : "the model");
  finding.silently_wrong = limit.kind == Limit::Kind::Wrong || limit.kind == Limit::Kind::RunTime;
  finding.dynamic_size = outcome.doubt.dynamic_size || limit.hit_for_dynamic_size(subject);
  if (hit) {
    finding.warning = only_warns;
    finding.avoided = limit.kind == Limit::Kind::Avoided;
  } else if (limit.kind == Limit::Kind::RunTime) {
    finding.warning = !subject.node || subject.node->made_by.empty();
  } else {
    finding.undecided = true;
    finding.message += doubt_sentence(outcome.doubt, subject);
  }
  return finding;
}

std::optional<Finding> storage_finding(const Value& value, const Node* reader, const Table& table) {
  const DataType type = value.facts.type;
  if (has_type(table.absent | table.not_stored, type)) {
    return Finding{.code = "initializer-type",
                   .message = cat(table.backend(), " cannot use a constant of type ", type, "."),
                   .node = reader,
                   .value = &value};
  }
  const auto narrowed = table.narrowed.find(type);
  if (narrowed == table.narrowed.end() || !is_integer(type)) return std::nullopt;
  const Narrowing& narrowing = narrowed->second;
  if (!narrowing.refuses_out_of_range && is_read_as_bound(value, reader)) return std::nullopt;
  if (fits(value, narrowing.to)) return std::nullopt;
  return Finding{.code = "initializer-range",
                 .message = cat(table.backend(), narrowing.refuses_out_of_range ? " refuses" : " clamps",
                                " a constant of type ", type, " that does not fit ", narrowing.to, "."),
                 .node = reader,
                 .value = &value,
                 .silently_wrong = !narrowing.refuses_out_of_range};
}

Finding feature_finding(Feature feature, const Table& table) {
  const auto index = static_cast<std::size_t>(feature);
  Finding finding{.code = kFeatureKeys[index], .message = cat(table.backend(), " ", kFeatureMessages.at(index))};
  std::ranges::replace(finding.code, '_', '-');
  finding.silently_wrong = feature == Feature::TypedHalves;
  finding.dynamic_size = feature == Feature::DynamicDimensions;
  return finding;
}

void add_finding(std::vector<Finding>& findings, std::optional<Finding> finding) {
  if (!finding) return;
  const auto is_same = [&](const Finding& other) {
    return other.value == finding->value && other.code == finding->code && other.message == finding->message;
  };
  if (std::ranges::none_of(findings, is_same)) findings.push_back(std::move(*finding));
}

}  // namespace onnxfit
