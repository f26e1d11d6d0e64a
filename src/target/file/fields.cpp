#include "target/file/fields.h"

#include <algorithm>
#include <cctype>

#include "opset/schema.h"
#include "support/text.h"

namespace onnxfit {
namespace {

Types types_named(const Setting& setting, const std::string& name, const TypeSets& sets) {
  if (const std::optional<DataType> type = parse_data_type(name)) return Types().set(static_cast<std::size_t>(*type));
  if (const auto own = sets.find(name); own != sets.end()) return own->second;
  std::vector<std::string> known = type_names(every_type());
  for (const auto& [set_name, set] : builtin_type_sets()) {
    if (set_name == name) return set;
    known.push_back(set_name);
  }
  for (const auto& [set_name, set] : sets) known.push_back(set_name);
  setting.fail_unknown("type", name, known);
}

}  // namespace

Interval read_interval(const Setting& setting) {
  const std::optional<Interval> interval = Interval::parse(setting.text);
  if (!interval) setting.fail(cat(toml_key(setting.key), R"( must be a range such as "7-11", "9" or "7+".)"));
  return *interval;
}

DataType read_type(const Setting& setting, const std::string& name) {
  const std::optional<DataType> type = parse_data_type(name);
  if (!type) setting.fail_unknown("type", name, type_names(every_type()));
  return *type;
}

Types read_types(const Setting& setting, const TypeSets& sets) {
  Types types;
  for (const Setting& item : setting.as_list()) {
    for (const std::string& name : split(item.as_text(), ' ')) types |= types_named(item, name, sets);
  }
  return types;
}

Slot read_slot(const Setting& setting, const std::string& name) {
  const std::optional<Slot> slot = Slot::parse(name);
  if (!slot) setting.fail(cat(toml_string(name), " is no slot. Write one as in0, out1, in1-4, in or out."));
  return *slot;
}

std::string read_op_name(const Setting& setting, const std::string& name) {
  const Op op = parse_op(name);
  const auto is_blank = [](unsigned char letter) { return letter <= ' ' || letter == ','; };
  if (op.name().empty() || op.name().find("::") != std::string::npos || std::ranges::any_of(name, is_blank)) {
    setting.fail(cat(toml_string(name), R"( is no op's name. Write each as "Relu" or "com.microsoft::Gelu".)"));
  }
  return std::string(op.qualified());
}

void check_op_exists(const Setting& setting, const std::string& name) {
  const Op op = parse_op(name);
  if (op_exists(op)) return;
  const std::vector<std::string> known = op_names(op.domain());
  if (!known.empty())
    setting.fail_unknown("op", to_text(op), known, "An op that ONNX does not define belongs in plugins.");
}

}  // namespace onnxfit
