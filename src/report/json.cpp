#include <nlohmann/json.hpp>

#include "report/formats.h"
#include "report/json_names.h"

namespace onnxfit {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json index_or_null(int index) { return index < 0 ? Json() : Json(index); }

/// ASCII only, so that nothing in a name can act on a terminal. A byte that is not UTF-8 becomes U+FFFD.
std::string dump(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n"; }

}  // namespace

// nlohmann/json looks these up in the namespace of the type, which an unnamed namespace would hide them from.
// NOLINTBEGIN(misc-use-anonymous-namespace)

static void to_json(Json& json, const Note& note) {
  json = {{"code", note.code}, {"message", note.message}};
  if (!note.tensor.empty()) json["tensor"] = note.tensor;
}

static void to_json(Json& json, const Blocker& blocker) {
  json["code"] = blocker.code;
  json["op"] = blocker.op;
  json["domain"] = blocker.domain;
  json["node"] = blocker.node;
  json["graph_path"] = blocker.graph_path;
  json["message"] = blocker.message;
  json["fixable"] = blocker.fixable;
  json["node_index"] = index_or_null(blocker.node_index);
  json["tensor"] = or_null(blocker.tensor);
  json["silently_wrong"] = blocker.silently_wrong;
  json["after_rewriting"] = blocker.after_rewriting;
  json["follows"] = index_or_null(blocker.follows);
  json["accepted_from"] = or_null(blocker.accepted_from);
  json["rules"] = blocker.rules;
  json["assumptions"] = blocker.assumptions;
  json["reason"] = or_null(blocker.reason);
}

static void to_json(Json& json, const Rewrite& rewrite) { json = {{"rule", rewrite.rule}, {"count", rewrite.count}}; }

static void to_json(Json& json, const Step& step) {
  json = {{"code", step.code}, {"message", step.message}, {"command", or_null(step.command)}};
}

static void to_json(Json& json, const Outline& outline) { json = {{"nodes", outline.nodes}, {"opset", outline.opset}}; }

static void to_json(Json& json, const Part& part) {
  json = {{"file", or_null(part.file)}, {"fits", part.fits},   {"inputs", part.inputs},
          {"outputs", part.outputs},    {"nodes", part.nodes}, {"work", part.work}};
}

static void to_json(Json& json, const Verification& verification) {
  json["status"] = kVerificationNames.at(static_cast<std::size_t>(verification.status));
  json["message"] = verification.message;
  json["tensor"] = or_null(verification.tensor);
  json["rule"] = or_null(verification.rule);
}

static void to_json(Json& json, const ModelReport& model) {
  json["path"] = model.path;
  if (!model.compared_with.empty()) json["compared_with"] = model.compared_with;
  json["target"] = or_null(model.target);
  json["output"] = or_null(model.output);
  json["error"] = or_null(model.error);
  json["status"] = to_text(model.status);
  json["known_not_to_fit"] = model.known_not_to_fit;
  json["evidence"] = or_null(model.evidence);
  json["evidence_phrase"] = or_null(model.evidence_phrase);
  json["blockers"] = model.blockers;
  json["rewrites"] = model.rewrites;
  json["assumptions"] = model.assumptions;
  json["warnings"] = model.warnings;
  json["interface_changes"] = model.interface_changes;
  json["verification"] = model.verification;
  json["before"] = model.before;
  json["after"] = model.after;
  json["notes"] = model.notes;
  json["next_steps"] = model.next_steps;
  json["parts"] = model.parts;
}

// NOLINTEND(misc-use-anonymous-namespace)

std::string as_json(const Report& report, const std::optional<ShardLabel>& shard) {
  Json json;
  json["schema"] = 1;
  json["tool_version"] = report.tool_version;
  json["command"] = kCommandNames.at(static_cast<std::size_t>(report.command));
  json["fail_on"] = kFailOnNames.at(report.fixable_passes ? 1 : 0);
  json["exit_code"] = exit_code(report);
  if (shard) {
    json["shard"] = {
        {"index", shard->index}, {"count", shard->count}, {"zoo", shard->zoo}, {"positions", shard->positions}};
    if (!shard->options.empty()) json["shard"]["options"] = shard->options;
  }
  json["models"] = Json::array();
  for (const ModelReport& model : report.models) {
    json["models"].emplace_back(model)["exit_code"] = exit_code(report, model);
  }
  return dump(json);
}

std::string as_json(const std::vector<Record>& records) {
  Json list = Json::array();
  for (const Record& record : records) {
    Json& object = list.emplace_back(Json::object());
    for (const auto& [key, value] : record) {
      const auto* text = std::get_if<std::string>(&value);
      object[key] = text ? Json(*text) : Json(std::get<std::vector<std::string>>(value));
    }
  }
  return dump(list);
}

}  // namespace onnxfit
