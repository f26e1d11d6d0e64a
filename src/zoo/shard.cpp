#include "zoo/shard.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <tuple>

#include "options/value_option.h"
#include "support/text.h"
#include "support/wording.h"
#include "target/file/write_table.h"

namespace onnxfit {
namespace {

/// SplitMix64's finalizer.
std::uint64_t mix(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/// FNV-1a, since `std::hash` may differ from one machine to the next.
std::uint64_t hash(std::string_view text) {
  std::uint64_t bits = 0xcbf29ce484222325;
  for (const unsigned char letter : text) bits = (bits ^ letter) * 0x100000001b3;
  return mix(bits);
}

/// For each model's path a name of its own: models that share one are numbered, in the order of their paths.
std::map<std::string, std::string> distinct_names(const std::vector<Task>& tasks) {
  std::map<std::string, std::string> names;
  for (const Task& task : tasks) names.try_emplace(task.job.path, task.name);
  std::map<std::string, int> seen;
  for (auto& [path, name] : names) name = cat(name, '\0', seen[name]++);
  return names;
}

/// What decides a task's verdict, apart from its model. Neither the order of the options counts, nor where the zoo is
/// kept, nor the timeout, so that a shard can be run again with a longer one.
std::uint64_t hash_of_options(const Task& task, std::map<const Target*, std::uint64_t>& tables) {
  const auto [table, is_new] = tables.try_emplace(&task.job.target());
  if (is_new) {
    Table without_paths = task.job.target().table();
    without_paths.rule_files.clear();
    table->second = hash(write_table(without_paths));
  }
  Job job{.options = task.job.options};
  job.options.rules.clear();
  for (const UserRule& rule : task.job.user_rules->all())
    job.options.rules.push_back(to_text(hash(cat(rule.name, rule.fidelity, rule.source()))));
  job.options.target.clear();
  if (!job.options.verification.data.empty()) job.options.verification.data = "given";
  for (std::string& value : job.options.values) {
    if (const TensorPtr array = parse_value(value).array)
      value = cat(value.substr(0, path_start(value)), hash(array->bytes()));
  }
  std::vector<std::string> words = split(job.command(), ' ');
  std::ranges::sort(words);
  return hash(cat(join(words, " "), " ", table->second, job.options.partial ? " partial" : "",
                  task.known_not_to_fit ? " known" : ""));
}

std::string in_hex(std::uint64_t bits) { return hex(bits >> 32, 8) + hex(bits, 8); }

}  // namespace

// Rendezvous hashing with bounded loads: each name ranks the shards, and takes the first that has room.
std::vector<int> deal(const std::vector<std::string>& names, int count) {
  std::vector<std::uint64_t> hashes(names.size());
  std::ranges::transform(names, hashes.begin(), hash);
  std::vector<std::size_t> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::tie(hashes[i], names[i]); });

  const std::size_t share = names.size() / count;
  std::size_t spare = names.size() % count;
  std::vector<std::size_t> sizes(count);
  std::vector<int> shards(names.size());
  for (const std::size_t i : order) {
    std::pair<std::uint64_t, int> best = {0, 0};
    for (int shard = 0; shard < count; ++shard) {
      if (sizes[shard] < share + (spare > 0 ? 1 : 0)) best = std::max(best, {mix(hashes[i] + shard), shard});
    }
    shards[i] = best.second;
    if (++sizes[best.second] > share) --spare;
  }
  return shards;
}

ShardLabel keep_shard(std::vector<Task>& tasks, int index, int count) {
  const std::map<std::string, std::string> name_of = distinct_names(tasks);
  std::vector<std::string> names;
  names.reserve(name_of.size());
  for (const auto& [path, name] : name_of) names.push_back(name);
  const std::vector<int> shards = deal(names, count);
  std::map<std::string_view, int> shard_of;
  for (std::size_t i = 0; i < names.size(); ++i) shard_of[names[i]] = shards[i] + 1;

  ShardLabel label{.index = index, .count = count};
  std::uint64_t fingerprint = 0;
  std::uint64_t options = 0;
  std::map<const Target*, std::uint64_t> tables;
  std::vector<Task> kept;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    const std::string& name = name_of.at(tasks[i].job.path);
    fingerprint += hash(cat(name, '\0', tasks[i].job.target().name()));
    options += mix(hash(name) ^ hash_of_options(tasks[i], tables));
    if (shard_of.at(name) != index) continue;
    kept.push_back(std::move(tasks[i]));
    label.positions.push_back(i);
  }
  label.zoo = in_hex(fingerprint);
  label.options = in_hex(options);
  tasks = std::move(kept);
  return label;
}

}  // namespace onnxfit
