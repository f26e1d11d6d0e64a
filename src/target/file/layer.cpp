#include "target/file/layer.h"

#include <algorithm>

#include "opset/schema.h"
#include "support/text.h"
#include "target/file/fields.h"

namespace onnxfit {
namespace {

void read_text(const Setting& layer, std::string_view key, std::string& text) {
  if (const Setting* entry = layer.find(key)) text = entry->as_text();
}

void read_info(const Setting& layer, TargetInfo& info) {
  if (const Setting* evidence = layer.find("evidence")) evidence->as_choice({"measured", "source"});
  read_text(layer, "title", info.title);
  read_text(layer, "description", info.description);
  read_text(layer, "evidence", info.evidence);
  read_text(layer, "evidence_phrase", info.evidence_phrase);
  read_text(layer, "notice", info.notice);
  read_text(layer, "successor", info.successor);
  for (const Setting& source : layer.list("sources")) {
    if (std::ranges::count(info.sources, source.as_text()) == 0) info.sources.push_back(source.text);
  }
}

void read_builder(const Setting& entry, EngineBuilder& builder) {
  entry.expect_keys({"program", "flags", "quantized", "mixed", "obeys_types", "float32_layers", "load"});
  if (entry.find("load")) builder.load.clear();
  for (const Setting& line : entry.list("load")) builder.load.push_back(line.as_text());
  read_text(entry, "float32_layers", builder.float32_layers);
  if (const Setting* obeys = entry.find("obeys_types")) builder.obeys_types = obeys->as_flag();
  if (entry.find("mixed")) builder.mixed.clear();
  for (const Setting& flag : entry.list("mixed")) builder.mixed.push_back(flag.as_text());
  read_text(entry, "program", builder.program);
  if (entry.find("flags")) builder.flags.clear();
  for (const Setting& flag : entry.list("flags")) builder.flags.push_back(flag.as_text());
  if (entry.find("quantized")) builder.quantized.clear();
  for (const Setting& flag : entry.table("quantized")) builder.quantized[read_type(flag, flag.key)] = flag.as_text();
}

void read_habits(const Setting& entry, Table& table) {
  Habits& habits = table.habits ? *table.habits : table.habits.emplace();
  std::vector<std::string> keys;
  for (const auto& [key, habit] : kHabitKeys) {
    keys.emplace_back(key);
    if (const Setting* flag = entry.find(key)) habits.*habit = flag->as_flag();
  }
  entry.expect_keys(keys);
}

void read_opsets(const Setting& layer, Table& table) {
  if (const Setting* opsets = layer.find("opsets")) {
    table.opsets = read_interval(*opsets);
    table.tolerated_opsets.reset();
  }
  if (const Setting* tolerated = layer.find("tolerated_opsets")) {
    table.tolerated_opsets = read_interval(*tolerated);
    if (table.tolerated_opsets->intersect(table.opsets) != table.opsets) {
      tolerated->fail(cat("tolerated_opsets must include the target's opsets, ", in_words(table.opsets), "."));
    }
  }
  if (const Setting* versions = layer.find("ir_versions")) table.ir_versions = read_interval(*versions);
  for (const Setting& domain : layer.table("domains")) table.domains[domain.key] = read_interval(domain);
  if (layer.find("preferred_opsets")) table.preferred_opsets.clear();
  for (const Setting& item : layer.list("preferred_opsets")) {
    const std::optional<Interval> opset = Interval::parse(item.text);
    if (!opset || opset->min != opset->max || !table.opsets.holds(opset->min)) {
      item.fail(cat("preferred_opsets must list numbers from the target's opsets, ", in_words(table.opsets), "."));
    }
    table.preferred_opsets.push_back(opset->min);
  }
}

void read_features(const Setting& model, Table& table) {
  model.expect_keys(kFeatureKeys);
  for (const Setting& entry : model.as_table()) {
    const auto feature = static_cast<Feature>(std::ranges::find(kFeatureKeys, entry.key) - kFeatureKeys.begin());
    if (entry.as_flag()) {
      table.refused_features.erase(feature);
    } else {
      table.refused_features.insert(feature);
    }
  }
}

Narrowing read_narrowing(const Setting& entry) {
  entry.expect_keys({"to", "out_of_range", "note"});
  const Setting& to = entry.required("to");
  Narrowing narrowing{.to = read_type(to, to.as_text())};
  if (const Setting* fate = entry.find("out_of_range")) {
    narrowing.refuses_out_of_range = fate->as_choice({"clamped", "refused"}) == 1;
  }
  narrowing.note = cat(entry.key, " is computed as ", narrowing.to, ".");
  read_text(entry, "note", narrowing.note);
  return narrowing;
}

void read_type_support(const Setting& types, Table& table) {
  types.expect_keys({"only", "native", "absent", "narrowed", "not_stored", "not_input", "not_output"});
  const auto listed = [&](std::string_view key, const Types& otherwise) {
    const Setting* entry = types.find(key);
    return entry ? read_types(*entry, table.type_sets) : otherwise;
  };
  const Types native = listed("native", {});
  table.absent = (every_type() & ~listed("only", ~table.absent) & ~native) | listed("absent", {});
  std::erase_if(table.narrowed, [&](const auto& entry) { return has_type(native | table.absent, entry.first); });
  for (const Setting& entry : types.table("narrowed")) {
    const DataType type = read_type(entry, entry.key);
    table.narrowed[type] = read_narrowing(entry);
    table.absent.reset(static_cast<std::size_t>(type));
  }
  table.not_stored = listed("not_stored", table.not_stored);
  table.not_input = listed("not_input", table.not_input);
  table.not_output = listed("not_output", table.not_output);
}

void remove_inherited(const Setting& layer, Table& table) {
  for (const Setting& op : layer.list("remove_ops")) table.ops.erase(read_op_name(op, op.as_text()));
  for (const Setting& plugin : layer.list("remove_plugins")) {
    if (table.plugins.erase(plugin.as_text()) > 0) continue;
    plugin.fail_unknown("plugin", plugin.text, {table.plugins.begin(), table.plugins.end()});
  }
  for (const Setting& id : layer.list("former_limits")) table.other_limits.insert(id.as_text());
  for (const Setting& id : layer.list("lift")) {
    if (std::erase_if(table.limits, [&](const auto& limit) { return limit->id == id.as_text(); }) > 0) continue;
    if (table.other_limits.contains(id.text)) continue;
    std::set<std::string> ids;
    for (const auto& limit : table.limits) ids.insert(limit->id);
    id.fail_unknown("limit", id.as_text(), {ids.begin(), ids.end()});
  }
}

/// "MaxPool 1-9"
std::pair<std::string, Interval> read_listed_op(const Setting& item) {
  const std::vector<std::string> words = split(item.as_text(), ' ');
  const std::optional<Interval> opsets = words.size() == 2 ? Interval::parse(words[1]) : std::nullopt;
  if (words.size() != 1 && !opsets) {
    item.fail(
        cat(toml_string(item.text), R"( is no op. Write each in quotes of its own, as "Relu" or "MaxPool 1-9".)"));
  }
  return {read_op_name(item, words[0]), opsets.value_or(Interval{})};
}

void add_listed_op(const Setting& item, Table& table) {
  const auto [name, opsets] = read_listed_op(item);
  const std::string domain(parse_op(name).domain());
  const std::string op(parse_op(name).name());
  const std::vector<std::string> ops = op == "*" ? op_names(domain) : std::vector{op};
  if (ops.empty()) item.fail(cat("ONNX does not define the domain ", toml_string(domain), ", so list its ops."));
  for (const std::string& each : ops)
    table.ops[std::string(Op::named(each, domain).qualified())] = {Kernel{.opsets = opsets}};
}

Kernel read_kernel(const Setting& setting, const TypeSets& sets) {
  Kernel kernel;
  for (const Setting& entry : setting.as_table()) {
    if (entry.key == "opsets") {
      kernel.opsets = read_interval(entry);
    } else {
      kernel.types.emplace_back(read_slot(entry, entry.key), read_types(entry, sets));
    }
  }
  return kernel;
}

void add_ops(const Setting& layer, Table& table) {
  for (const Setting& item : layer.list("ops")) add_listed_op(item, table);
  for (const Setting& entry : layer.table("kernels")) {
    std::vector<Kernel> kernels;
    for (const Setting& kernel : entry.as_list()) kernels.push_back(read_kernel(kernel, table.type_sets));
    if (kernels.empty()) entry.fail(cat(toml_key(entry.key), " has no kernel. Use remove_ops to take it away."));
    table.ops[read_op_name(entry, entry.key)] = std::move(kernels);
  }
  for (const Setting& plugin : layer.list("plugins")) {
    table.plugins.emplace(parse_op(read_op_name(plugin, plugin.as_text())).name());
  }
}

}  // namespace

const std::vector<std::string>& layer_keys() {
  static const std::vector<std::string> keys = {
      "title",
      "description",
      "evidence",
      "evidence_phrase",
      "sources",
      "notice",
      "successor",
      "opsets",
      "preferred_opsets",
      "ir_versions",
      "domains",
      "ops",
      "plugins",
      "remove_ops",
      "lift",
      "remove_plugins",
      "type_sets",
      "types",
      "kernels",
      "model",
      "limit",
      "tolerated_opsets",
      "former_limits",
      "builder",
      "habits",
      "rules",
  };
  return keys;
}

void apply_layer(const Setting& layer, const std::optional<Version>& version, Table& table) {
  read_info(layer, table.info);
  if (const Setting* builder = layer.find("builder")) read_builder(*builder, table.info.builder);
  if (const Setting* habits = layer.find("habits")) read_habits(*habits, table);
  read_opsets(layer, table);
  if (const Setting* model = layer.find("model")) read_features(*model, table);
  for (const Setting& set : layer.table("type_sets")) table.type_sets[set.key] = read_types(set, table.type_sets);
  if (const Setting* types = layer.find("types")) read_type_support(*types, table);
  remove_inherited(layer, table);
  add_ops(layer, table);
  for (const Setting& limit : layer.list("limit")) {
    if (applies_to_version(limit, version)) {
      table.limits.push_back(std::make_shared<const Limit>(read_limit(limit, table.type_sets)));
    } else {
      table.other_limits.insert(limit.required("id").as_text());
    }
  }
}

void check_layer_names(const Setting& layer, const std::optional<Version>& version, const Table& table) {
  for (const Setting& item : layer.list("ops")) {
    const std::string name = read_listed_op(item).first;
    if (parse_op(name).name() != "*") check_op_exists(item, name);
  }
  for (const Setting& entry : layer.table("kernels")) check_op_exists(entry, entry.key);
  for (const Setting& op : layer.list("remove_ops")) check_op_exists(op, op.text);
  for (const Setting& limit : layer.list("limit")) {
    if (!applies_to_version(limit, version)) continue;
    for (const std::string_view key : {"ops", "except_ops"}) {
      for (const Setting& op : limit.list(key)) {
        if (!table.plugins.contains(op.text)) check_op_exists(op, op.text);
      }
    }
    check_attribute_names(limit, read_limit(limit, table.type_sets));
  }
}

}  // namespace onnxfit
