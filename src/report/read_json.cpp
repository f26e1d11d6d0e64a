// The way back from json.cpp.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "onnxfit/error.h"
#include "report/formats.h"
#include "report/json_names.h"
#include "support/text.h"

namespace onnxfit {
namespace {

using Json = nlohmann::ordered_json;

/// Null leaves the field as it is.
template <typename Value>
void read(const Json& object, const char* key, Value& field) {
  if (const Json& value = object.at(key); !value.is_null()) value.get_to(field);
}

template <typename Enum>
Enum choice(const Json& object, const char* key, const auto& names) {
  const auto found = std::ranges::find(names, object.at(key).get<std::string>());
  if (found == names.end()) throw InputError(cat("its ", key, " is none that onnxfit knows"));
  return static_cast<Enum>(found - names.begin());
}

Status status_of(const Json& model) {
  const std::string name = model.at("status");
  if (name == to_text(Status::BadInput)) return model.at("exit_code") == 2 ? Status::BadInput : Status::Failed;
  for (const Status status : {Status::Fits, Status::Fixable, Status::DoesNotFit, Status::Mismatch}) {
    if (name == to_text(status)) return status;
  }
  throw InputError("a model's status is none that onnxfit knows");
}

}  // namespace

// nlohmann/json looks these up in the namespace of the type, which an unnamed namespace would hide them from.
// NOLINTBEGIN(misc-use-anonymous-namespace)

static void from_json(const Json& json, Note& note) {
  note = {json.at("code"), json.at("message"), json.value("tensor", "")};
}

static void from_json(const Json& json, Blocker& blocker) {
  read(json, "code", blocker.code);
  read(json, "op", blocker.op);
  read(json, "domain", blocker.domain);
  read(json, "node", blocker.node);
  read(json, "graph_path", blocker.graph_path);
  read(json, "message", blocker.message);
  read(json, "fixable", blocker.fixable);
  read(json, "node_index", blocker.node_index);
  read(json, "tensor", blocker.tensor);
  read(json, "silently_wrong", blocker.silently_wrong);
  read(json, "after_rewriting", blocker.after_rewriting);
  read(json, "follows", blocker.follows);
  read(json, "accepted_from", blocker.accepted_from);
  read(json, "rules", blocker.rules);
  read(json, "assumptions", blocker.assumptions);
  read(json, "reason", blocker.reason);
}

static void from_json(const Json& json, Rewrite& rewrite) { rewrite = {json.at("rule"), json.at("count")}; }

static void from_json(const Json& json, Step& step) {
  step = {json.at("code"), json.at("message")};
  read(json, "command", step.command);
}

static void from_json(const Json& json, Outline& outline) { outline = {json.at("nodes"), json.at("opset")}; }

static void from_json(const Json& json, Part& part) {
  read(json, "file", part.file);
  read(json, "fits", part.fits);
  read(json, "inputs", part.inputs);
  read(json, "outputs", part.outputs);
  read(json, "nodes", part.nodes);
  read(json, "work", part.work);
}

static void from_json(const Json& json, Verification& verification) {
  verification.status = choice<Verification::Status>(json, "status", kVerificationNames);
  read(json, "message", verification.message);
  read(json, "tensor", verification.tensor);
  read(json, "rule", verification.rule);
}

static void from_json(const Json& json, ModelReport& model) {
  read(json, "path", model.path);
  model.compared_with = json.value("compared_with", "");
  read(json, "target", model.target);
  read(json, "output", model.output);
  read(json, "error", model.error);
  model.status = status_of(json);
  read(json, "known_not_to_fit", model.known_not_to_fit);
  read(json, "evidence", model.evidence);
  read(json, "evidence_phrase", model.evidence_phrase);
  read(json, "blockers", model.blockers);
  read(json, "rewrites", model.rewrites);
  read(json, "assumptions", model.assumptions);
  read(json, "warnings", model.warnings);
  read(json, "interface_changes", model.interface_changes);
  read(json, "verification", model.verification);
  if (!json.at("before").is_null()) read(json, "before", model.before.emplace());
  if (!json.at("after").is_null()) read(json, "after", model.after.emplace());
  read(json, "notes", model.notes);
  read(json, "next_steps", model.next_steps);
  read(json, "parts", model.parts);
}

static void from_json(const Json& json, ShardLabel& shard) {
  read(json, "index", shard.index);
  read(json, "count", shard.count);
  read(json, "zoo", shard.zoo);
  read(json, "positions", shard.positions);
  shard.options = json.value("options", "");
}

// NOLINTEND(misc-use-anonymous-namespace)

StoredReport read_json(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    if (json.at("schema") != 1)
      throw InputError("this onnxfit reads reports of schema 1 only; a newer one may read it");
    StoredReport stored;
    Report& report = stored.report;
    report.command = choice<Command>(json, "command", kCommandNames);
    report.fixable_passes = choice<bool>(json, "fail_on", kFailOnNames);
    read(json, "tool_version", report.tool_version);
    json.at("models").get_to(report.models);
    if (!json.contains("shard")) return stored;
    const ShardLabel& shard = json.at("shard").get_to(stored.shard.emplace());
    if (shard.index < 1 || shard.index > shard.count || shard.positions.size() != report.models.size()) {
      throw InputError("what it says of its shard does not add up; run that shard again");
    }
    return stored;
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    constexpr std::size_t kLongestCause = 160;
    throw InputError(cat("it is not a whole JSON report of onnxfit (",
                         cause.substr(cause.find("] ") + 2, kLongestCause), "); write one with --report FILE.json"));
  }
}

}  // namespace onnxfit
