#include "target/table.h"

#include <algorithm>
#include <atomic>

namespace onnxfit {
namespace {

Kernel intersect(Kernel a, const Kernel& b) {
  a.opsets = a.opsets.intersect(b.opsets);
  for (const auto& [slot, types] : b.types) {
    const auto same = std::ranges::find(a.types, slot, &std::pair<Slot, Types>::first);
    if (same == a.types.end()) {
      a.types.emplace_back(slot, types);
    } else {
      same->second &= types;
    }
  }
  return a;
}

std::vector<Kernel> intersect(const std::vector<Kernel>& a, const std::vector<Kernel>& b) {
  std::vector<Kernel> kernels;
  for (const Kernel& first : a) {
    for (const Kernel& second : b) {
      Kernel kernel = intersect(first, second);
      const bool has_types = std::ranges::all_of(kernel.types, [](const auto& entry) { return entry.second.any(); });
      if (!kernel.opsets.empty() && has_types) kernels.push_back(std::move(kernel));
    }
  }
  return kernels;
}

/// An op that one has as a plugin counts as the other has it.
void intersect_ops(const Table& a, const Table& b, Table& common) {
  common.ops.clear();
  for (const auto& [name, kernels] : a.ops) {
    const auto other = b.ops.find(name);
    if (other == b.ops.end()) {
      if (b.plugins.contains(parse_op(name).name())) common.ops[name] = kernels;
    } else if (std::vector<Kernel> shared = intersect(kernels, other->second); !shared.empty()) {
      common.ops[name] = std::move(shared);
    }
  }
  for (const auto& [name, kernels] : b.ops) {
    if (!a.ops.contains(name) && a.plugins.contains(parse_op(name).name())) common.ops[name] = kernels;
  }
  std::erase_if(common.plugins, [&](const std::string& name) { return !b.plugins.contains(name); });
}

void intersect_types(const Table& other, Table& common) {
  common.type_sets.insert(other.type_sets.begin(), other.type_sets.end());
  common.absent |= other.absent;
  common.not_stored |= other.not_stored;
  common.not_input |= other.not_input;
  common.not_output |= other.not_output;
  for (const auto& [type, narrowing] : other.narrowed) {
    Narrowing& kept = common.narrowed.try_emplace(type, narrowing).first->second;
    const bool refuses = kept.refuses_out_of_range || narrowing.refuses_out_of_range;
    if (bit_width(narrowing.to) < bit_width(kept.to)) kept = narrowing;
    kept.refuses_out_of_range = refuses;
  }
  std::erase_if(common.narrowed, [&](const auto& entry) { return has_type(common.absent, entry.first); });
}

void add_limits(const Table& other, Table& common) {
  for (const auto& limit : other.limits) {
    const auto is_same = [&](const auto& kept) {
      return kept->id == limit->id && kept->spelling == limit->spelling && kept->ops == limit->ops &&
             kept->except_ops == limit->except_ops;
    };
    if (std::ranges::none_of(common.limits, is_same)) common.limits.push_back(limit);
  }
}

}  // namespace

void Target::Table::seal() {
  static std::atomic<std::int64_t> sealed = 0;
  serial = ++sealed;
  limits_by_op.clear();
  general_limits.clear();
  edge_limits.clear();
  for (const auto& limit : limits) {
    for (const std::string& op : limit->ops) limits_by_op[op].push_back(limit.get());
    if (limit->ops.empty() && limit->places.empty()) general_limits.push_back(limit.get());
    if (!limit->places.empty()) edge_limits.push_back(limit.get());
  }
}

Table intersect(const Table& a, const Table& b) {
  Table common = a;
  if (b.info.evidence != "measured" && a.info.evidence == "measured") {
    common.info.evidence = b.info.evidence;
    common.info.evidence_phrase = b.info.evidence_phrase;
  }
  for (const std::string& source : b.info.sources) {
    if (std::ranges::count(common.info.sources, source) == 0) common.info.sources.push_back(source);
  }
  common.opsets = a.opsets.intersect(b.opsets);
  common.tolerated_opsets = a.tolerated_opsets.value_or(a.opsets).intersect(b.tolerated_opsets.value_or(b.opsets));
  if (common.tolerated_opsets == common.opsets) common.tolerated_opsets.reset();
  common.other_limits.insert(b.other_limits.begin(), b.other_limits.end());
  common.ir_versions = a.ir_versions.intersect(b.ir_versions);
  for (const auto& [domain, versions] : b.domains) common.domains[domain] = common.domains[domain].intersect(versions);
  common.refused_features.insert(b.refused_features.begin(), b.refused_features.end());
  intersect_types(b, common);
  intersect_ops(a, b, common);
  add_limits(b, common);
  for (const std::string& file : b.rule_files) {
    if (std::ranges::count(common.rule_files, file) == 0) common.rule_files.push_back(file);
  }
  return common;
}

}  // namespace onnxfit
