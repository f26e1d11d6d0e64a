#include "target/file/read_table.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <list>

#include "onnxfit/error.h"
#include "opset/schema.h"
#include "opset/signature.h"
#include "support/text.h"
#include "target/file/catalog.h"
#include "target/file/layer.h"

namespace onnxfit {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kMostFileBytes = 4 << 20;
/// Files that name others twice over would otherwise take exponential time.
constexpr int kMostFilesRead = 200;

struct Document {
  enum class Origin { Builtin, File, Text };

  const Setting* root;
  Origin origin;
};

std::string read_file(const fs::path& path) {
  const auto failure = [&](std::string_view cause) {
    return InputError(cat("cannot read the target file ", toml_string(path.string()), ": ", cause, "."));
  };
  std::error_code error;
  if (fs::is_directory(path, error)) throw failure("it is a directory");
  if (!fs::exists(path, error)) throw failure("there is no such file");
  std::ifstream file(path, std::ios::binary);
  if (!file) throw failure("it cannot be opened");
  std::string text(kMostFileBytes + 1, '\0');
  text.resize(file.read(text.data(), std::ssize(text)).gcount());
  if (text.size() > kMostFileBytes) throw failure("it is too large to be one");
  return text;
}

Table opset_table(const std::string& version) {
  const int opset = parse_version(version)->front();
  Table table;
  apply_layer(*builtin_file("parts/opset"), std::nullopt, table);
  table.info.family = kOpsetFamily;
  table.info.version = version;
  table.info.description = cat("Valid ONNX at an opset up to ", opset, ", with the standard's own ops");
  table.opsets = {kOldestOpset, opset};
  table.ir_versions.max = ir_version_for(opset);
  std::erase_if(table.ops, [&](const auto& entry) {
    return parse_op(entry.first).domain().empty() && !find_signature(parse_op(entry.first), opset);
  });
  return table;
}

void check_top_level(const Setting& root) {
  if (const Setting* format = root.find("format"); format && format->text != "1") {
    format->fail("this onnxfit reads target files of format = 1 only. A newer one may read this file.");
  }
  std::vector<std::string> keys = layer_keys();
  keys.insert(keys.end(), {"format", "name", "family", "version", "extends", "all_of"});
  root.expect_keys(keys);
  if (root.find("extends") && root.find("all_of")) root.find("all_of")->fail("use either extends or all_of, not both.");
}

std::string read_name(const Setting& root) {
  const Setting* name = root.find("name");
  if (!name) return fs::path(*root.file).stem().string();
  const auto is_unfit = [](unsigned char letter) { return letter < ' ' || letter == '/' || letter == '\\'; };
  if (name->as_text().empty() || std::ranges::any_of(name->text, is_unfit)) {
    name->fail("the name goes into the names of files, so it cannot be empty or hold a slash.");
  }
  return name->text;
}

void add_rule_file(const Document& document, const Setting& entry, Table& table) {
  if (document.origin != Document::Origin::File) entry.fail("only a target that is read from a file can name rules.");
  const std::string path = fs::path(*entry.file).parent_path() / entry.as_text();
  std::error_code error;
  if (entry.text.empty() || entry.text.find('\0') != std::string::npos || !fs::exists(path, error))
    entry.fail(cat("there is no file ", toml_string(path), ". Give its path from this file's folder."));
  if (std::ranges::count(table.rule_files, path) == 0) table.rule_files.push_back(path);
}

/// A table in the making.
struct Draft {
  Table table;
  std::optional<Version> version;  ///< At which files are read.
  bool untouched = true;
  bool has_own_habits = false;            ///< They are not just those of a built-in target that it extends.
  std::vector<const Setting*> unchecked;  ///< The user's layers. Those built in are checked by the tests.
};

class Reader {
 public:
  Table read(std::string_view name_or_path) {
    return looks_like_path(name_or_path) ? build(open(name_or_path)) : builtin(resolve_name(name_or_path));
  }

  Table read_text(std::string_view text, std::string_view file_name) {
    return build({&roots_.emplace_back(parse_settings(text, file_name)), Document::Origin::Text});
  }

 private:
  Document open(const fs::path& path) {
    return {&roots_.emplace_back(parse_settings(read_file(path), path.string())), Document::Origin::File};
  }

  Table builtin(const Resolution& resolution) {
    const auto at = [&](const std::string& version) {
      if (resolution.family == kOpsetFamily) return opset_table(version);
      return build({builtin_file(resolution.family), Document::Origin::Builtin}, version);
    };
    Table table = at(resolution.versions.empty() ? "" : resolution.versions.front());
    for (std::size_t i = 1; i < resolution.versions.size(); ++i) table = intersect(table, at(resolution.versions[i]));
    if (!resolution.between.empty()) table.info.version = resolution.between;
    table.info.name = resolution.name;
    table.info.resolution = resolution.note;
    table.info.warning = resolution.warning;
    return table;
  }

  /// A family is read at `version`, or else at its newest.
  Table build(const Document& document, std::string version = "") {
    const Setting& root = *document.root;
    const std::vector<FamilyVersion> versions = versions_in(root);
    if (version.empty() && root.find("version")) {
      version = versions.empty() ? root.required("version").as_text() : versions.back().layer->key;
    }
    Draft draft{.version = parse_version(version)};
    apply(document, draft);
    for (const Setting* layer : draft.unchecked) check_layer_names(*layer, draft.version, draft.table);
    check_usable(root, draft.table);
    name_table(document, version, draft.table.info);
    if (root.find("title") && !draft.has_own_habits) draft.table.habits.reset();
    if (document.origin != Document::Origin::Builtin) take_after_family(draft.table);
    return std::move(draft.table);
  }

  /// A file that names a built-in family as its own has that one's habits and builder, unless it has others.
  void take_after_family(Table& table) {
    TargetInfo& info = table.info;
    if (info.family.empty() || (table.habits && !info.builder.program.empty())) return;
    for (const std::string& name : {cat(info.family, "-", info.version), targets_of(info.family).back()}) {
      const std::optional<Table> release = builtin_if_any(name);
      if (!release) continue;
      if (!table.habits) table.habits = release->habits;
      if (info.builder.program.empty() && info.builder.load.empty()) info.builder = release->info.builder;
      return;
    }
  }

  std::optional<Table> builtin_if_any(const std::string& name) try {
    return builtin(resolve_name(name));
  } catch (const InputError&) {
    return std::nullopt;
  }

  static void check_usable(const Setting& root, const Table& table) {
    if (table.ops.empty() && table.plugins.empty()) {
      root.fail(R"(this target has no ops. List them, as in ops = ["Conv", "Relu"], or extend another target.)");
    }
    if (table.opsets.intersect({1, newest_opset()}).empty() || table.ir_versions.empty()) {
      root.fail("this target takes none of the opsets, or none of the IR versions, that ONNX has.");
    }
  }

  static void name_table(const Document& document, const std::string& version, TargetInfo& info) {
    const Setting& root = *document.root;
    const std::string name = read_name(root);
    const bool is_family = !versions_in(root).empty();
    // A title of its own makes it another backend than the one that it extends.
    if (root.find("title")) info.family = info.version = "";
    if (is_family) info.family = name;
    if (const Setting* family = root.find("family")) info.family = family->as_text();
    if (!version.empty()) info.version = version;
    info.name = is_family ? cat(name, "-", version) : name;
    if (info.title.empty()) info.title = name;
    if (document.origin != Document::Origin::Builtin) {
      // What was measured of a built-in target says nothing of the user's changes to it.
      if (!root.find("evidence")) info.evidence = "source";
      if (!root.find("evidence_phrase"))
        info.evidence_phrase = cat("going by ", fs::path(*root.file).filename().string());
    }
    if (info.evidence.empty()) info.evidence = "source";
    info.resolution = "";
  }

  void apply(const Document& document, Draft& draft) {
    const Setting& root = *document.root;
    check_top_level(root);
    chain_.push_back(identity(document));
    for (const Setting& parent : root.list("extends")) extend(document, parent, draft);
    if (const Setting* members = root.find("all_of")) start_from(*members, common_to(document, *members), draft);
    chain_.pop_back();
    apply_one(document, root, draft);
    for (const FamilyVersion& version : versions_in(root)) {
      if (draft.version && version.number > *draft.version) break;
      version.layer->expect_keys(layer_keys());
      apply_one(document, *version.layer, draft);
    }
  }

  static void apply_one(const Document& document, const Setting& layer, Draft& draft) {
    apply_layer(layer, draft.version, draft.table);
    for (const Setting& file : layer.list("rules")) add_rule_file(document, file, draft.table);
    draft.has_own_habits = draft.has_own_habits || layer.find("habits");
    draft.untouched = false;
    if (document.origin != Document::Origin::Builtin) draft.unchecked.push_back(&layer);
  }

  void extend(const Document& child, const Setting& parent, Draft& draft) {
    if (const std::optional<Document> document = follow(child, parent)) return apply(*document, draft);
    start_from(parent, builtin_named(parent), draft);
  }

  static void start_from(const Setting& place, Table table, Draft& draft) {
    if (!draft.untouched) place.fail("a whole target can only come first of all that is extended.");
    draft.table = std::move(table);
    draft.untouched = false;
  }

  Table common_to(const Document& child, const Setting& members) {
    std::optional<Table> common;
    for (const Setting& member : members.as_list()) {
      const std::optional<Document> document = follow(child, member);
      const Table table = document ? build(*document) : builtin_named(member);
      common = common ? intersect(*common, table) : table;
    }
    if (!common) members.fail("all_of names no target.");
    // It is none of them.
    TargetInfo& info = common->info;
    info.title = info.family = info.version = info.description = "";
    common->habits.reset();
    return std::move(*common);
  }

  Table builtin_named(const Setting& reference) {
    Resolution resolution;
    try {
      resolution = resolve_name(reference.text);
    } catch (const InputError& error) {
      reference.fail(error.what());
    }
    return builtin(resolution);
  }

  /// The file or the built-in part that is meant. None if it is a built-in target.
  std::optional<Document> follow(const Document& child, const Setting& reference) {
    const std::string& name = reference.as_text();
    if (++files_read_ > kMostFilesRead) reference.fail("too many files extend each other.");
    if (!looks_like_path(name)) return std::nullopt;
    Document document{builtin_file(name), Document::Origin::Builtin};
    if (!document.root) {
      if (child.origin != Document::Origin::File) reference.fail(cat(toml_string(name), " is not built in."));
      const fs::path path = fs::path(*child.root->file).parent_path() / name;
      std::error_code error;
      if (!fs::exists(path, error)) reference.fail(cat("there is no file ", toml_string(path.string()), "."));
      document = open(path);
    }
    if (std::ranges::count(chain_, identity(document)) > 0) {
      reference.fail(cat(toml_string(name), " extends this file in turn."));
    }
    return document;
  }

  static std::string identity(const Document& document) {
    if (document.origin != Document::Origin::File) return *document.root->file;
    std::error_code error;
    return fs::weakly_canonical(*document.root->file, error).string();
  }

  std::list<Setting> roots_;
  std::vector<std::string> chain_;
  int files_read_ = 0;
};

}  // namespace

Table read_table(std::string_view name_or_path) { return Reader().read(name_or_path); }

Table read_table_text(std::string_view text, std::string_view file_name) { return Reader().read_text(text, file_name); }

}  // namespace onnxfit
