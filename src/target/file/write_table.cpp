#include "target/file/write_table.h"

#include <algorithm>
#include <filesystem>

#include "opset/schema.h"
#include "support/text.h"

namespace onnxfit {
namespace {

constexpr std::size_t kLineWidth = 120;

std::string text_line(std::string_view key, std::string_view text) {
  return text.empty() ? "" : cat(key, " = ", toml_string(text), "\n");
}

/// On one line if it fits, and otherwise filled into several.
template <typename Texts>
std::string list_lines(std::string_view key, const Texts& texts) {
  if (texts.empty()) return "";
  std::vector<std::string> items;
  std::ranges::transform(texts, std::back_inserter(items), toml_string);
  std::string lines = cat(key, " = ", items, "\n");
  if (lines.size() <= kLineWidth) return lines;
  lines = cat(key, " = [");
  std::size_t width = kLineWidth;
  for (const std::string& item : items) {
    if (width + item.size() + 2 > kLineWidth) {
      lines += "\n ";
      width = 1;
    }
    lines += cat(" ", item, ",");
    width += item.size() + 2;
  }
  return lines + "\n]\n";
}

std::string section(std::string_view header, std::string_view lines) {
  return lines.empty() ? "" : cat("\n", header, "\n", lines);
}

std::string info_lines(const TargetInfo& info) {
  return cat("format = 1\n", text_line("name", info.name), text_line("title", info.title),
             text_line("family", info.family), text_line("version", info.version),
             text_line("description", info.description), text_line("evidence", info.evidence),
             text_line("evidence_phrase", info.evidence_phrase), text_line("notice", info.notice),
             text_line("successor", info.successor), list_lines("sources", info.sources));
}

std::string builder_lines(const EngineBuilder& builder) {
  std::string lines = text_line("program", builder.program) + list_lines("flags", builder.flags);
  lines += list_lines("mixed", builder.mixed) + text_line("float32_layers", builder.float32_layers);
  lines += list_lines("load", builder.load);
  if (builder.obeys_types) lines += "obeys_types = true\n";
  for (const auto& [type, flag] : builder.quantized) lines += text_line(cat("quantized.", type), flag);
  return lines;
}

std::string habit_lines(const std::optional<Habits>& habits) {
  if (!habits) return "";
  std::string lines;
  for (const auto& [key, habit] : kHabitKeys) lines += cat(key, " = ", *habits.*habit ? "true" : "false", "\n");
  return lines;
}

std::string opset_lines(const Table& table) {
  std::vector<int> preferred = table.preferred_opsets;
  std::erase_if(preferred, [&](int opset) { return !table.opsets.holds(opset); });
  return cat(text_line("opsets", to_text(table.opsets)),
             table.tolerated_opsets ? text_line("tolerated_opsets", to_text(*table.tolerated_opsets)) : "",
             preferred.empty() ? "" : cat("preferred_opsets = ", preferred, "\n"),
             text_line("ir_versions", to_text(table.ir_versions)));
}

/// The paths are absolute, since the text may be saved in any folder.
std::string rule_lines(std::vector<std::string> files) {
  std::error_code ignored;
  for (std::string& file : files)
    file = std::filesystem::weakly_canonical(std::filesystem::absolute(file, ignored), ignored);
  return list_lines("rules", files);
}

bool is_listable(const std::vector<Kernel>& kernels) { return kernels.size() == 1 && kernels[0].types.empty(); }

std::vector<std::string> listed_ops(const Table& table) {
  std::vector<std::string> ops;
  for (const auto& [name, kernels] : table.ops) {
    if (!is_listable(kernels)) continue;
    ops.push_back(kernels[0].opsets == Interval{} ? name : cat(name, " ", kernels[0].opsets));
  }
  return ops;
}

std::string kernel_text(const Kernel& kernel) {
  std::vector<std::string> entries;
  entries.reserve(kernel.types.size() + 1);
  for (const auto& [slot, types] : kernel.types) {
    entries.push_back(cat(toml_key(to_text(slot)), " = ", toml_string(short_spelling(types))));
  }
  std::ranges::sort(entries);
  entries.insert(entries.begin(), cat("opsets = ", toml_string(to_text(kernel.opsets))));
  return cat("{ ", join(entries), " }");
}

std::string kernel_lines(const Table& table) {
  std::string lines;
  for (const auto& [name, kernels] : table.ops) {
    if (is_listable(kernels)) continue;
    std::vector<std::string> items;
    std::ranges::transform(kernels, std::back_inserter(items), kernel_text);
    lines += cat(toml_key(name), " = ", items.size() == 1 ? to_text(items) : cat("[\n  ", join(items, ",\n  "), ",\n]"),
                 "\n");
  }
  return lines;
}

std::string domain_lines(const Table& table) {
  std::string lines;
  for (const auto& [domain, versions] : table.domains) lines += text_line(toml_key(domain), to_text(versions));
  return lines;
}

std::string feature_lines(const Table& table) {
  std::string lines;
  for (const Feature feature : table.refused_features)
    lines += cat(kFeatureKeys[static_cast<int>(feature)], " = false\n");
  return lines;
}

std::string type_lines(const Table& table) {
  Types native = every_type() & ~table.absent;
  std::string narrowings;
  for (const auto& [type, narrowing] : table.narrowed) {
    native.reset(static_cast<std::size_t>(type));
    narrowings += cat("narrowed.", type, " = { to = ", toml_string(to_text(narrowing.to)),
                      narrowing.refuses_out_of_range ? R"(, out_of_range = "refused")" : "",
                      ", note = ", toml_string(narrowing.note), " }\n");
  }
  return cat(table.absent.any() ? cat("only = ", toml_string(short_spelling(native)), "\n") : "", narrowings,
             text_line("not_stored", short_spelling(table.not_stored)),
             text_line("not_input", short_spelling(table.not_input)),
             text_line("not_output", short_spelling(table.not_output)));
}

/// A limit can outlive a plugin that it names, and that name would read back as a typo.
std::vector<std::string> known_ops(std::vector<std::string> ops, const Table& table) {
  std::erase_if(ops, [&](const std::string& name) {
    return parse_op(name).domain().empty() && !op_exists(parse_op(name)) && !table.plugins.contains(name);
  });
  return ops;
}

std::string limit_lines(const Limit& limit, const Table& table) {
  const std::vector<std::string> ops = known_ops(limit.ops, table);
  if (ops.empty() && !limit.ops.empty()) return "";
  return cat("id = ", toml_string(limit.id), "\n", list_lines("ops", ops),
             list_lines("except_ops", known_ops(limit.except_ops, table)), limit.spelling);
}

}  // namespace

std::string write_table(const Table& table) {
  std::string text = cat(info_lines(table.info), "\n", opset_lines(table), list_lines("ops", listed_ops(table)),
                         list_lines("plugins", table.plugins), rule_lines(table.rule_files),
                         section("[domains]", domain_lines(table)), section("[model]", feature_lines(table)),
                         section("[types]", type_lines(table)), section("[kernels]", kernel_lines(table)));
  text += section("[builder]", builder_lines(table.info.builder)) + section("[habits]", habit_lines(table.habits));
  for (const auto& limit : table.limits) text += section("[[limit]]", limit_lines(*limit, table));
  return text;
}

}  // namespace onnxfit
