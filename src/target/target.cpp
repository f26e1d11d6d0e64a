#include "target/target.h"

#include <algorithm>

#include "onnxfit/error.h"
#include "opset/schema.h"
#include "support/text.h"
#include "target/file/catalog.h"
#include "target/file/read_table.h"
#include "target/file/write_table.h"

namespace onnxfit {
namespace {

Op parse_op_option(std::string_view option, std::string_view text) {
  const Op op = parse_op(text);
  if (op.name().empty()) {
    throw InputError(cat(option, " ", toml_string(text), " names no op. Write it as OP or DOMAIN::OP."));
  }
  return op;
}

}  // namespace

Target::Target(Table table) {
  table.seal();
  table_ = std::make_shared<const Table>(std::move(table));
}

Target Target::find(std::string_view name_or_path) { return Target(read_table(name_or_path)); }

Target Target::parse(std::string_view text, std::string_view file_name) {
  return Target(read_table_text(text, file_name));
}

const std::string& Target::name() const { return table_->info.name; }
const TargetInfo& Target::info() const { return table_->info; }
std::string Target::to_toml() const { return write_table(*table_); }

const Habits& habits_of(const Target& target) {
  static const Habits none;
  const std::optional<Habits>& habits = target.table().habits;
  return habits ? *habits : none;
}

std::vector<std::string> Target::later_versions() const {
  const std::optional<Version> own = parse_version(info().version);
  if (!own) return {};
  std::vector<std::string> names = targets_of(info().family);
  std::erase_if(names, [&](const std::string& name) {
    return name == info().family || parse_version(name.substr(info().family.size() + 1)) <= own;
  });
  return names;
}

bool Target::takes_opset(int opset) const { return table_->opsets.holds(opset) && opset <= newest_opset(); }

std::vector<int> Target::preferred_opsets() const {
  std::vector<int> opsets = table_->preferred_opsets;
  std::erase_if(opsets, [&](int opset) { return !takes_opset(opset); });
  if (!opsets.empty()) return opsets;
  for (int opset = newest_opset(); opset > 0; --opset) {
    if (takes_opset(opset) && (opset >= kOldestOpset || opsets.empty())) opsets.push_back(opset);
  }
  return opsets;
}

int Target::lowest_ir_version() const { return table_->ir_versions.min; }
int Target::highest_ir_version() const { return table_->ir_versions.max; }

TypeSupport Target::support(DataType type) const {
  if (has_type(table_->absent, type)) return TypeSupport::Absent;
  return table_->narrowed.contains(type) ? TypeSupport::Narrowed : TypeSupport::Native;
}

DataType Target::narrowed_to(DataType type) const {
  return table_->narrowed.contains(type) ? table_->narrowed.at(type).to : type;
}

std::string Target::narrowing_note(DataType type) const {
  return table_->narrowed.contains(type) ? table_->narrowed.at(type).note : "";
}

bool Target::stores(DataType type) const { return !has_type(table_->absent | table_->not_stored, type); }

bool Target::has_op(Op op) const { return table_->ops.contains(op.qualified()) || table_->plugins.contains(op.name()); }

bool Target::takes_functions() const { return table_->takes(Feature::Functions); }

Target Target::without_caches() const {
  Table table = *table_;
  table.caches = false;
  return Target(std::move(table));
}

bool Target::caches() const { return table_->caches; }

void Target::allow(std::string_view op) {
  const Op name = parse_op_option("--allow-op", op);
  Table table = *table_;
  table.allowed.emplace(name.qualified());
  *this = Target(std::move(table));
}

void Target::deny_quantization() {
  Table table = *table_;
  table.quantization_denied = true;
  *this = Target(std::move(table));
}

bool Target::denies_quantization() const { return table_->quantization_denied; }

void Target::deny(std::string_view op) {
  const Op name = parse_op_option("--deny-op", op);
  if (!op_exists(name) && !has_op(name)) {
    std::set<std::string> known(table_->plugins.begin(), table_->plugins.end());
    for (const auto& [listed, kernels] : table_->ops) known.insert(listed);
    for (std::string& standard : op_names()) known.insert(std::move(standard));
    throw InputError(cat("--deny-op ", toml_string(op), ": neither ONNX nor ", info().name, " has such an op.",
                         suggestion(op, {known.begin(), known.end()})));
  }
  Table table = *table_;
  table.denied.emplace(name.qualified());
  *this = Target(std::move(table));
}

}  // namespace onnxfit
