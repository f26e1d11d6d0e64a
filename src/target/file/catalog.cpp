#include "target/file/catalog.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <mutex>
#include <ranges>

#include "onnxfit/error.h"
#include "opset/schema.h"
#include "support/text.h"
#include "target/file/builtin_files.h"
#include "target/target.h"

namespace onnxfit {
namespace {

constexpr std::string_view kAliases = "aliases";

std::vector<std::string> families() {
  std::vector<std::string> names;
  for (const BuiltinFile& file : builtin_files()) {
    if (file.name != kAliases && file.name.find('/') == std::string_view::npos) names.emplace_back(file.name);
  }
  names.emplace_back(kOpsetFamily);
  return names;
}

bool is_family(std::string_view name) { return std::ranges::count(families(), name) > 0; }

std::span<const Setting> aliases(std::string_view kind) { return builtin_file(kAliases)->table(kind); }

/// As spelled, lowest first.
std::vector<std::string> versions_of(std::string_view family) {
  std::vector<std::string> versions;
  if (family == kOpsetFamily) {
    for (int opset = kOldestOpset; opset <= newest_opset(); ++opset) versions.push_back(to_text(opset));
  } else if (const Setting* file = builtin_file(family)) {
    for (const FamilyVersion& version : versions_in(*file)) versions.push_back(version.layer->key);
  }
  return versions;
}

/// "TRT_v8.2" and "trt8.2" are "tensorrt-8.2".
std::string normalised(std::string_view typed) {
  std::string name = lower_case(typed);
  std::ranges::replace_if(
      name, [](char letter) { return letter == ' ' || letter == '_' || letter == '=' || letter == ':'; }, '-');
  name = join(split(name, '-'), "-");
  if (std::size_t digit = name.find_first_of("0123456789"); digit != std::string::npos && digit > 0) {
    if (name.substr(0, digit).ends_with("-v")) name.erase(--digit, 1);
    if (name[digit - 1] != '-') name.insert(digit, "-");
  }
  for (const Setting& alias : aliases("families")) {
    if (name == alias.key || name.starts_with(alias.key + "-")) return alias.as_text() + name.substr(alias.key.size());
  }
  return name;
}

[[noreturn]] void fail_unknown(std::string_view typed, const std::string& name) {
  std::vector<std::string> known = builtin_targets();
  for (const Setting& alias : aliases("names")) {
    if (alias.key.find(' ') == std::string::npos) known.push_back(alias.key);
  }
  std::string hint = suggestion(name, known);
  if (hint.empty()) hint = suggestion(name, families());
  throw InputError(cat("unknown target ", toml_string(typed), ".", hint, " `onnxfit targets` lists them all."));
}

[[noreturn]] void fail_version(std::string_view typed, std::string_view problem, const std::string& family) {
  throw InputError(cat("the target ", toml_string(typed), " ", problem, ". There are tables for ", family, "-",
                       join(versions_of(family)), "."));
}

Resolution resolve_version(std::string_view typed, const std::string& family, const Version& asked) {
  const std::vector<std::string> versions = versions_of(family);
  const auto above =
      std::ranges::find_if(versions, [&](const auto& version) { return *parse_version(version) > asked; });
  const std::size_t precision = parse_version(versions.back())->size();
  if (asked.size() < precision) fail_version(typed, "does not say enough of its version", family);
  if (above == versions.begin()) fail_version(typed, "is older than any table", family);
  const std::string& below = *std::prev(above);
  Resolution resolution{.name = cat(family, "-", below), .family = family, .versions = {below}};
  const Version release(asked.begin(), asked.begin() + static_cast<std::ptrdiff_t>(precision));
  if (*version_in(*parse_version(below), join(release, "."))) return resolution;
  if (above == versions.end()) {
    resolution.warning = cat(family, "-", join(asked, "."), " is newer than any table, so that of ", resolution.name,
                             " is used. A later release may take more, or less.");
    return resolution;
  }
  resolution.note = cat("what both ", resolution.name, " and ", family, "-", *above, " accept");
  resolution.name = cat(family, "-", join(release, "."));
  resolution.versions.push_back(*above);
  resolution.between = join(release, ".");
  return resolution;
}

Resolution resolve_normalised(std::string_view typed, const std::string& name) {
  if (is_family(name)) {
    const std::vector<std::string> versions = versions_of(name);
    if (versions.size() > 1) fail_version(typed, "needs a version", name);
    return {.name = targets_of(name).front(), .family = name, .versions = versions};
  }
  const std::size_t dash = name.rfind('-');
  const std::string family = name.substr(0, dash);
  const std::optional<Version> asked = parse_version(name.substr(dash + 1));
  if (!asked || !is_family(family)) fail_unknown(typed, name);
  if (!versions_of(family).empty()) return resolve_version(typed, family, *asked);
  const Setting* only = builtin_file(family)->find("version");
  if (!only || version_in(*asked, only->text) != true) fail_unknown(typed, name);
  return {.name = family, .family = family};
}

/// A key is a whole name, or the start of one and a range of versions, which any tag may follow.
const Setting* find_alias(const std::string& name) {
  const std::vector<std::string> words = split(name, '-');
  const std::optional<Version> version = words.size() > 1 ? parse_version(words[1]) : std::nullopt;
  for (const Setting& alias : aliases("names")) {
    const std::vector<std::string> key = split(alias.key, ' ');
    const bool in_range = version && key.size() == 2 && key[0] == words[0] && version_in(*version, key[1]) == true;
    if (in_range || alias.key == name) return &alias;
  }
  return nullptr;
}

/// An alias of several versions keeps its own name.
Resolution resolve_alias(std::string_view typed, const std::string& name, const Setting& alias) {
  std::vector<std::string> meant;
  for (const Setting& item : alias.as_list()) meant.push_back(item.as_text());
  Resolution resolution = resolve_normalised(typed, meant.front());
  if (meant.size() == 1) return resolution;
  for (const std::string& other : meant | std::views::drop(1)) {
    resolution.versions.push_back(resolve_normalised(typed, other).versions.front());
  }
  resolution.name = name;
  resolution.note = cat("what ", join(meant, " and "), " accept alike");
  return resolution;
}

bool matches(std::string_view name, std::string_view pattern) {
  const std::vector<std::string> pieces = split(pattern, '*');
  if (!pattern.starts_with('*') && !name.starts_with(pieces.front())) return false;
  if (!pattern.ends_with('*') && !name.ends_with(pieces.back())) return false;
  for (const std::string& piece : pieces) {
    const std::size_t found = name.find(piece);
    if (found == std::string_view::npos) return false;
    name.remove_prefix(found + piece.size());
  }
  return true;
}

std::vector<std::string> expand_one(const std::string& typed) {
  if (looks_like_path(typed)) return {typed};
  const std::string pattern = normalised(typed);
  if (pattern == "all") return builtin_targets();
  if (pattern.find('*') == std::string::npos) return {typed};
  std::vector<std::string> names = builtin_targets();
  std::erase_if(names, [&](const std::string& name) { return !matches(name, pattern); });
  if (names.empty()) fail_unknown(typed, pattern);
  return names;
}

}  // namespace

const Setting* builtin_file(std::string_view name) {
  static std::mutex mutex;
  static std::map<std::string_view, Setting> parsed;
  const auto file = std::ranges::find(builtin_files(), name, &BuiltinFile::name);
  if (file == builtin_files().end()) return nullptr;
  const std::scoped_lock lock(mutex);
  if (!parsed.contains(name)) parsed[file->name] = parse_settings(file->text, cat("targets/", name, ".toml"));
  return &parsed.at(name);
}

std::vector<FamilyVersion> versions_in(const Setting& file) {
  const Setting* entry = file.find("version");
  if (!entry || entry->kind != Setting::Kind::Table) return {};
  std::vector<FamilyVersion> versions;
  for (const Setting& layer : entry->items) {
    const std::optional<Version> number = parse_version(layer.key);
    if (!number) layer.fail(cat(toml_string(layer.key), R"( is no version. Write the header as [version."8.2"].)"));
    versions.push_back({*number, &layer});
  }
  std::ranges::sort(versions, {}, &FamilyVersion::number);
  return versions;
}

std::vector<std::string> targets_of(std::string_view family) {
  std::vector<std::string> names = versions_of(family);
  for (std::string& name : names) name = cat(family, "-", name);
  if (names.empty()) names.emplace_back(family);
  return names;
}

Resolution resolve_name(std::string_view typed) {
  const std::string name = normalised(typed);
  const Setting* alias = find_alias(name);
  Resolution resolution = alias ? resolve_alias(typed, name, *alias) : resolve_normalised(typed, name);
  const std::string& meaning = resolution.note.empty() ? resolution.name : resolution.note;
  resolution.note = typed == meaning ? "" : cat(typed, " means ", meaning, ".");
  return resolution;
}

bool looks_like_path(std::string_view text) {
  return text.find('/') != std::string_view::npos || lower_case(text).ends_with(".toml");
}

std::vector<std::string> builtin_targets() {
  std::vector<std::string> names;
  for (const std::string& family : families()) std::ranges::copy(targets_of(family), std::back_inserter(names));
  return names;
}

std::vector<std::string> expand_targets(std::string_view list) {
  std::vector<std::string> names;
  for (std::string item : split(list, ',')) {
    item.erase(item.find_last_not_of(' ') + 1).erase(0, item.find_first_not_of(' '));
    if (item.empty()) continue;
    for (std::string& name : expand_one(item)) {
      if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
    }
  }
  if (names.empty()) throw InputError("no target was named. `onnxfit targets` lists them all.");
  return names;
}

}  // namespace onnxfit
