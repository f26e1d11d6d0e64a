// Writing and reading reports. Each struct lists its fields once, for both directions.
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "onnxfit/error.h"
#include "report/formats.h"
#include "support/text.h"

namespace onnxfit {
namespace {

using Json = nlohmann::ordered_json;
using Parsed = nlohmann::json;  // Reading needs no order, and is faster without.

// How JSON spells the report's enumerations, in their order.
constexpr std::array<std::string_view, 4> kCommandNames = {"convert", "check", "verify", "split"};
constexpr std::array<std::string_view, 4> kVerificationNames = {"passed", "partial", "failed", "skipped"};
constexpr std::array<std::string_view, 2> kFailOnNames = {"any", "unfixable"};  // By `Report::fixable_passes`.

/// How a field is written when it is an empty text or a negative index.
enum class IfUnset {
  Keep,
  Null,
  Omit,  ///< A reader must not count on such a field either, so this also suits one that older reports lack.
};

void list_fields(const Note& /*of*/, const auto& field) {
  field("code", &Note::code);
  field("message", &Note::message);
  field("tensor", &Note::tensor, IfUnset::Omit);
}

void list_fields(const Blocker& /*of*/, const auto& field) {
  field("code", &Blocker::code);
  field("op", &Blocker::op);
  field("domain", &Blocker::domain);
  field("node", &Blocker::node);
  field("graph_path", &Blocker::graph_path);
  field("message", &Blocker::message);
  field("fixable", &Blocker::fixable);
  field("node_index", &Blocker::node_index, IfUnset::Null);
  field("tensor", &Blocker::tensor, IfUnset::Null);
  field("silently_wrong", &Blocker::silently_wrong);
  field("after_rewriting", &Blocker::after_rewriting);
  field("follows", &Blocker::follows, IfUnset::Null);
  field("accepted_from", &Blocker::accepted_from, IfUnset::Null);
  field("rules", &Blocker::rules);
  field("assumptions", &Blocker::assumptions);
  field("reason", &Blocker::reason, IfUnset::Null);
}

void list_fields(const Rewrite& /*of*/, const auto& field) {
  field("rule", &Rewrite::rule);
  field("count", &Rewrite::count);
}

void list_fields(const Step& /*of*/, const auto& field) {
  field("code", &Step::code);
  field("message", &Step::message);
  field("command", &Step::command, IfUnset::Null);
}

void list_fields(const Outline& /*of*/, const auto& field) {
  field("nodes", &Outline::nodes);
  field("opset", &Outline::opset);
  field("quantized_layers", &Outline::quantized_layers, IfUnset::Omit);
}

void list_fields(const Part& /*of*/, const auto& field) {
  field("file", &Part::file, IfUnset::Null);
  field("fits", &Part::fits);
  field("inputs", &Part::inputs);
  field("outputs", &Part::outputs);
  field("nodes", &Part::nodes);
  field("work", &Part::work);
  field("work_known", &Part::work_known, IfUnset::Omit);
}

void list_fields(const FloatNode& /*of*/, const auto& field) {
  field("node", &FloatNode::node);
  field("op", &FloatNode::op);
  field("code", &FloatNode::code);
  field("message", &FloatNode::message);
}

void list_fields(const MixedPrecision& /*of*/, const auto& field) {
  field("type", &MixedPrecision::type);
  field("work", &MixedPrecision::work);
  field("error", &MixedPrecision::error);
  field("in_float32", &MixedPrecision::in_float32);
}

void list_fields(const Verification& /*of*/, const auto& field) {
  field("status", &Verification::status);
  field("message", &Verification::message);
  field("tensor", &Verification::tensor, IfUnset::Null);
  field("rule", &Verification::rule, IfUnset::Null);
}

void list_fields(const ModelReport& /*of*/, const auto& field) {
  field("path", &ModelReport::path);
  field("compared_with", &ModelReport::compared_with, IfUnset::Omit);
  field("target", &ModelReport::target, IfUnset::Null);
  field("output", &ModelReport::output, IfUnset::Null);
  field("error", &ModelReport::error, IfUnset::Null);
  field("status", &ModelReport::status);
  field("known_not_to_fit", &ModelReport::known_not_to_fit);
  field("evidence", &ModelReport::evidence, IfUnset::Null);
  field("evidence_phrase", &ModelReport::evidence_phrase, IfUnset::Null);
  field("blockers", &ModelReport::blockers);
  field("rewrites", &ModelReport::rewrites);
  field("assumptions", &ModelReport::assumptions);
  field("warnings", &ModelReport::warnings);
  field("interface_changes", &ModelReport::interface_changes);
  field("verification", &ModelReport::verification);
  field("before", &ModelReport::before);
  field("after", &ModelReport::after);
  field("notes", &ModelReport::notes);
  field("next_steps", &ModelReport::next_steps);
  field("parts", &ModelReport::parts);
  field("work_ratio", &ModelReport::work_ratio, IfUnset::Omit);
  field("failed_on", &ModelReport::failed_on, IfUnset::Omit);
  field("precision", &ModelReport::precision, IfUnset::Omit);
}

void list_fields(const ShardLabel& /*of*/, const auto& field) {
  field("index", &ShardLabel::index);
  field("count", &ShardLabel::count);
  field("zoo", &ShardLabel::zoo);
  field("positions", &ShardLabel::positions);
  field("options", &ShardLabel::options, IfUnset::Omit);
}

template <typename Value>
concept Plain = std::is_arithmetic_v<Value> || std::same_as<Value, std::string>;

bool is_unset(const std::string& text) { return text.empty(); }
bool is_unset(int index) { return index < 0; }
bool is_unset(const auto& /*value*/) { return false; }

Json encode(Status status) { return to_text(status); }
Json encode(Verification::Status status) { return kVerificationNames.at(static_cast<std::size_t>(status)); }

template <typename Value>
Json encode(const Value& value) {
  Json json;
  if constexpr (Plain<Value>) {
    json = value;
  } else if constexpr (requires { value.has_value(); }) {
    if (value) json = encode(*value);
  } else if constexpr (std::ranges::range<Value>) {
    json = Json::array();
    for (const auto& item : value) json.push_back(encode(item));
  } else {
    constexpr std::size_t kMostFields = 26;
    json = Json::object();
    json.get_ref<Json::object_t&>().reserve(kMostFields);  // To grow, it would copy every member.
    list_fields(value, [&](const char* key, auto member, IfUnset if_unset = IfUnset::Keep) {
      if (if_unset == IfUnset::Keep || !is_unset(value.*member)) {
        json[key] = encode(value.*member);
      } else if (if_unset == IfUnset::Null) {
        json[key] = nullptr;
      }
    });
  }
  return json;
}

template <typename Enum>
Enum choice(const Parsed& name, const char* key, const auto& names) {
  const auto found = std::ranges::find(names, name.get<std::string>());
  if (found == names.end()) throw InputError(cat("its ", key, " is none that onnxfit knows"));
  return static_cast<Enum>(found - names.begin());
}

void decode(const Parsed& json, Verification::Status& status) {
  status = choice<Verification::Status>(json, "status", kVerificationNames);
}

/// "error" is read as Failed, since only the exit code tells BadInput from it.
void decode(const Parsed& json, Status& status) {
  for (const Status known : {Status::Fits, Status::Fixable, Status::DoesNotFit, Status::Mismatch, Status::Failed}) {
    status = known;
    if (json.get<std::string>() == to_text(known)) return;
  }
  throw InputError("a model's status is none that onnxfit knows");
}

/// Null leaves the value as it is.
template <typename Value>
void decode(const Parsed& json, Value& value) {
  if (json.is_null()) return;
  if constexpr (Plain<Value>) {
    json.get_to(value);
  } else if constexpr (requires { value.has_value(); }) {
    decode(json, value.emplace());
  } else if constexpr (std::ranges::range<Value>) {
    for (const Parsed& item : json.get_ref<const Parsed::array_t&>()) decode(item, value.emplace_back());
  } else {
    list_fields(value, [&](const char* key, auto member, IfUnset if_unset = IfUnset::Keep) {
      if (if_unset != IfUnset::Omit || json.contains(key)) decode(json.at(key), value.*member);
    });
  }
}

Json encode_model(const Report& report, const ModelReport& model) {
  Json json = encode(model);
  json["exit_code"] = exit_code(report, model);
  return json;
}

ModelReport decode_model(const Parsed& json) {
  ModelReport model;
  decode(json, model);
  if (model.status == Status::Failed && json.at("exit_code") == 2) model.status = Status::BadInput;
  return model;
}

/// ASCII only, so that nothing in a name can act on a terminal. A byte that is not UTF-8 becomes U+FFFD.
std::string dump(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n"; }

}  // namespace

std::string as_json(const Report& report, const std::optional<ShardLabel>& shard) {
  Json json;
  json["schema"] = 1;
  json["tool_version"] = report.tool_version;
  json["command"] = kCommandNames.at(static_cast<std::size_t>(report.command));
  json["fail_on"] = kFailOnNames.at(report.fixable_passes ? 1 : 0);
  json["exit_code"] = exit_code(report);
  if (shard) json["shard"] = encode(*shard);
  json["models"] = Json::array();
  for (const ModelReport& model : report.models) json["models"].push_back(encode_model(report, model));
  return dump(json);
}

StoredReport read_json(std::string_view text) try {
  const Parsed json = Parsed::parse(text);
  if (json.at("schema") != 1) throw InputError("this onnxfit reads reports of schema 1 only; a newer one may read it");
  StoredReport stored;
  Report& report = stored.report;
  report.command = choice<Command>(json.at("command"), "command", kCommandNames);
  report.fixable_passes = choice<bool>(json.at("fail_on"), "fail_on", kFailOnNames);
  decode(json.at("tool_version"), report.tool_version);
  for (const Parsed& model : json.at("models").get_ref<const Parsed::array_t&>())
    report.models.push_back(decode_model(model));
  if (!json.contains("shard")) return stored;
  ShardLabel& shard = stored.shard.emplace();
  decode(json.at("shard"), shard);
  if (shard.index < 1 || shard.index > shard.count || shard.positions.size() != report.models.size()) {
    throw InputError("what it says of its shard does not add up; run that shard again");
  }
  return stored;
} catch (const Json::exception& error) {
  const std::string_view cause = error.what();
  constexpr std::size_t kLongestCause = 160;
  throw InputError(cat("it is not a whole JSON report of onnxfit (", cause.substr(cause.find("] ") + 2, kLongestCause),
                       "); write one with --report FILE.json"));
}

std::string pack(const ModelReport& model) {
  Json json = encode_model({}, model);
  json["drawing"] = model.drawing;
  json["verification"]["warnings"] = encode(model.verification.warnings);
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

ModelReport unpack(std::string_view bytes) {
  const Parsed json = Parsed::from_cbor(bytes);
  ModelReport model = decode_model(json);
  decode(json.at("drawing"), model.drawing);
  decode(json.at("verification").at("warnings"), model.verification.warnings);
  return model;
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
