#include <algorithm>
#include <array>

#include "opset/schema.h"
#include "support/text.h"
#include "target/file/fields.h"

namespace onnxfit {
namespace {

using Kind = Requirement::Kind;

/// The keys whose value is a list of slots, or of attributes.
struct ListKey {
  std::string_view key;
  Kind kind;
};
constexpr auto kListKeys = std::to_array<ListKey>({
    {"stored", Kind::Stored},
    {"not_stored", Kind::NotStored},
    {"build_time", Kind::BuildTime},
    {"static_shape", Kind::StaticShape},
    {"present", Kind::Present},
    {"absent", Kind::Absent},
    {"not_feeding_shape", Kind::NotFeedingShape},
    {"non_negative", Kind::NonNegative},
    {"written", Kind::Written},
    {"not_written", Kind::NotWritten},
});

const std::vector<std::string>& limit_keys() {
  static const std::vector<std::string> keys = [] {
    std::vector<std::string> all = {"id",   "message",  "ops",   "except_ops", "on",   "kind",      "source",
                                    "when", "versions", "types", "not_types",  "rank", "attributes"};
    for (const ListKey& entry : kListKeys) all.emplace_back(entry.key);
    return all;
  }();
  return keys;
}

Term allowed_values(const Setting& setting) {
  std::vector<Term> values;
  for (const Setting& item : setting.as_list()) {
    const bool is_number = item.kind == Setting::Kind::Number;
    values.push_back(is_number ? Term::number(item.number) : Term::of_text(item.as_text()));
  }
  return Term::of_list(std::move(values));
}

std::vector<std::string> read_ops(std::span<const Setting> names) {
  std::vector<std::string> ops;
  for (const Setting& name : names) ops.push_back(read_op_name(name, name.as_text()));
  return ops;
}

class RequirementReader {
 public:
  RequirementReader(const TypeSets& sets, Limit& limit) : sets_(sets), limit_(limit) {}

  /// Returns the entry's value as TOML.
  std::string read(const Setting& entry) {
    if (entry.key == "types" || entry.key == "not_types") return read_slot_types(entry);
    if (entry.key == "rank") {
      for (const Setting& item : entry.as_table()) {
        add({.kind = Kind::Rank, .slot = slot(item, item.key), .ranks = read_interval(item)});
      }
    } else if (entry.key == "attributes") {
      for (const Setting& item : entry.as_table()) {
        add({.kind = Kind::AttributeValues,
             .attribute = attribute(item, item.key),
             .allowed_values = allowed_values(item)});
      }
    } else if (const auto* list = std::ranges::find(kListKeys, entry.key, &ListKey::key); list != kListKeys.end()) {
      read_list(entry, list->kind);
    }
    return toml_value(entry);
  }

 private:
  std::string read_slot_types(const Setting& entry) {
    std::vector<std::string> spelled;
    for (const Setting& item : entry.as_table()) {
      const Types types = read_types(item, sets_);
      add({.kind = Kind::Types, .slot = slot(item, item.key), .types = entry.key == "types" ? types : ~types});
      spelled.push_back(cat(toml_key(item.key), " = ", toml_string(short_spelling(types))));
    }
    return cat("{ ", join(spelled), " }");
  }

  void read_list(const Setting& entry, Kind kind) {
    for (const Setting& item : entry.as_list()) {
      if (kind == Kind::Written || kind == Kind::NotWritten) {
        add({.kind = kind, .attribute = attribute(item, item.as_text())});
      } else {
        add({.kind = kind, .slot = slot(item, item.as_text())});
      }
    }
  }

  Slot slot(const Setting& setting, const std::string& name) const {
    if (limit_.places.empty()) return read_slot(setting, name);
    if (name != "value") setting.fail("the only slot of a limit with `on` is value.");
    return {};
  }

  std::string attribute(const Setting& setting, const std::string& name) const {
    if (!limit_.places.empty()) setting.fail("a limit with `on` is about values, which have no attributes.");
    return name;
  }

  void add(Requirement requirement) { limit_.requirements.push_back(std::move(requirement)); }

  const TypeSets& sets_;
  Limit& limit_;
};

void read_scope(const Setting& setting, Limit& limit) {
  limit.ops = read_ops(setting.list("ops"));
  limit.except_ops = read_ops(setting.list("except_ops"));
  for (const Setting& place : setting.list("on")) {
    limit.places.push_back(static_cast<Limit::Place>(place.as_choice(Limit::kPlaceNames)));
  }
  if (!limit.places.empty() && !limit.ops.empty()) setting.fail("a limit has either `ops` or `on`, not both.");
  if (setting.find("ops") && limit.ops.empty()) setting.fail("`ops` is empty. Leave it out to mean every op.");
}

void check_names(const Setting& place, std::string_view noun, const std::vector<std::string>& names,
                 std::vector<std::string> known) {
  std::ranges::sort(known);
  known.erase(std::ranges::unique(known).begin(), known.end());
  for (const std::string& name : names) {
    if (!std::ranges::binary_search(known, name)) place.fail_unknown(noun, name, known);
  }
}

}  // namespace

bool applies_to_version(const Setting& limit, const std::optional<Version>& version) {
  const Setting* versions = limit.find("versions");
  if (!versions) return true;
  if (!version) versions->fail("`versions` needs a target that has a version.");
  bool applies = false;
  for (const Setting& range : versions->as_list()) {
    const std::optional<bool> holds = version_in(*version, range.as_text());
    if (!holds) range.fail(R"(versions must be a range such as "7.1-8.4", "8.0" or "8.5+".)");
    applies = applies || *holds;
  }
  return applies;
}

Limit read_limit(const Setting& setting, const TypeSets& sets) {
  setting.expect_keys(limit_keys());
  Limit limit{.id = setting.required("id").as_text(), .message = setting.required("message").as_text()};
  if (const Setting* kind = setting.find("kind"))
    limit.kind = static_cast<Limit::Kind>(kind->as_choice(Limit::kKindNames));
  if (limit.id.empty() || limit.message.empty()) setting.fail("a limit's id and message cannot be empty.");
  read_scope(setting, limit);
  if (const Setting* when = setting.find("when")) limit.when = parse_condition(*when, limit.places.empty());
  RequirementReader reader(sets, limit);
  for (const Setting& entry : setting.as_table()) {
    if (entry.key == "id" || entry.key == "versions" || entry.key == "ops" || entry.key == "except_ops") continue;
    limit.spelling += cat(entry.key, " = ", reader.read(entry), "\n");
  }
  return limit;
}

void check_attribute_names(const Setting& setting, const Limit& limit) {
  if (limit.ops.empty()) return;
  std::vector<std::string> attributes;
  std::vector<std::string> parameters;
  for (const std::string& name : limit.ops) {
    const Op op = parse_op(name);
    if (!op_exists(op)) return;
    std::ranges::copy(attribute_names(op), std::back_inserter(attributes));
    std::ranges::copy(input_names(op), std::back_inserter(parameters));
  }
  for (const Requirement& requirement : limit.requirements) {
    if (requirement.attribute.empty()) continue;
    const char* key = requirement.kind == Kind::Written ? "written" : "not_written";
    const Setting& place = setting.required(requirement.kind == Kind::AttributeValues ? "attributes" : key);
    check_names(place, "attribute", {requirement.attribute}, attributes);
  }
  if (!limit.when) return;
  std::ranges::copy(attributes, std::back_inserter(parameters));
  check_names(setting.required("when"), "attribute", limit.when->attributes, attributes);
  check_names(setting.required("when"), "attribute or input", limit.when->parameters, parameters);
}

}  // namespace onnxfit
