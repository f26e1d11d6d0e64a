#include "target/legality_cache.h"

#include <algorithm>

#include "support/hash_table.h"

namespace onnxfit {
namespace {

constexpr std::size_t kMostValues = 16;
constexpr std::size_t kMostProfiles = 1 << 14;

struct Passed {
  std::vector<PassedLimit> limits;
  Shape sizes;  ///< Of the last node that passed them.
};

struct Cache {
  HashMap<std::string, Passed> profiles;
  Key key;      ///< The current node's profile.
  Shape sizes;  ///< Those of all its values, end to end.
};

Cache& this_threads_cache() {
  thread_local Cache cache;
  return cache;
}

void add_to_profile(const Value& value, Cache& cache) {
  const Facts& facts = value.facts;
  std::int64_t word = facts.rank().value_or(-1) + 1;
  word = word * kDataTypeCount + static_cast<int>(facts.type);
  word = word * 8 + static_cast<int>(facts.container);
  for (const bool role :
       {value.is_stored(), facts.constant != nullptr, facts.from_data, facts.sized_by_data, value.feeds_shape,
        value.kind() == Value::Kind::Input, value.is_graph_output(), has_static_shape(value)}) {
    word = 2 * word + role;
  }
  cache.key.add_number(word);
  if (facts.shape) cache.sizes.insert(cache.sizes.end(), facts.shape->begin(), facts.shape->end());
}

/// Returns false if the node is not worth caching.
bool spell_profile(const Node& node, const Table& table, Cache& cache) {
  const std::vector<Value*>& inputs = node.inputs();
  if (!table.caches || inputs.size() + node.outputs().size() > kMostValues) return false;
  cache.key.clear();
  cache.sizes.clear();
  cache.key.add_number(table.serial);
  cache.key.add_number(static_cast<std::int64_t>(node.op.id()));
  cache.key.add_number(2 * std::int64_t{node.opset} + node.made_by.empty());
  for (const std::vector<Value*>* values : {&inputs, &node.outputs()}) {
    cache.key.add_number(std::ssize(*values));
    for (const Value* value : *values) {
      // Which are one and the same.
      cache.key.add_number(value ? std::ranges::find(inputs, value) - inputs.begin() + 1 : 0);
      if (value) add_to_profile(*value, cache);
    }
  }
  return std::ranges::all_of(node.attributes, [&](const Attribute& each) { return cache.key.add_attribute(each); });
}

}  // namespace

LegalityCache::LegalityCache(const Node& node, const Table& table)
    : node_(node), has_key_(spell_profile(node, table, this_threads_cache())) {}

bool LegalityCache::passes() const {
  Cache& cache = this_threads_cache();
  const auto found = has_key_ ? cache.profiles.find(cache.key.bytes()) : cache.profiles.end();
  if (found == cache.profiles.end()) return false;
  Passed& passed = found->second;
  const bool same_sizes = passed.sizes == cache.sizes;
  for (PassedLimit& each : passed.limits) {
    if (same_sizes && each.reads == Reads::Sizes) continue;
    if (each.limit->is_hit({.node = &node_, .reads = &each.reads}).truth() != false) return false;
  }
  if (!same_sizes) passed.sizes = cache.sizes;
  return true;
}

void LegalityCache::add(std::vector<PassedLimit> limits) const {
  if (!has_key_) return;
  Cache& cache = this_threads_cache();
  if (cache.profiles.size() >= kMostProfiles) cache.profiles.clear();
  cache.profiles[cache.key.bytes()] = {std::move(limits), cache.sizes};
}

}  // namespace onnxfit
