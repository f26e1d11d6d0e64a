#include "rewrite/memo.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "graph/key.h"

namespace onnxfit {
namespace {

// These keep the time for a lookup constant.
constexpr std::size_t kMostSlotsOfKey = 16;
constexpr std::size_t kMostUpstreamNodes = 48;
constexpr std::size_t kMostReadersListed = 8;

void describe(const InternedShape& sizes, Key& key) {
  key.add_number(sizes ? std::ssize(*sizes) + 1 : 0);
  if (sizes) std::ranges::for_each(*sizes, [&](const Dim& size) { size.describe(key); });
}

/// Readers are in no particular order, so their ops are summed.
void describe_readers(const Value& value, Key& key) {
  key.add_number(static_cast<std::int64_t>(std::min(value.uses().size(), kMostReadersListed + 1)));
  if (value.uses().size() > kMostReadersListed) return;
  std::size_t sum = 0;
  for (const Use& use : value.uses()) sum += Hash()(use.node->op.id());
  key.add_number(static_cast<std::int64_t>(sum));
}

/// Returns false if it cannot be spelled.
bool describe(const Value* value, Key& key) {
  key.add_number(value != nullptr);
  if (!value || !key.add_identity(std::bit_cast<std::uintptr_t>(value))) return true;
  const Facts& facts = value->facts;
  int flags = static_cast<int>(facts.container);
  for (const bool flag : {value->is_stored(), facts.constant != nullptr, facts.from_data, facts.sized_by_data,
                          value->feeds_shape, value->is_graph_output(), value->kind() == Value::Kind::Input}) {
    flags = 2 * flags + flag;
  }
  key.add_number(flags);
  key.add_number(static_cast<int>(facts.type));
  key.add_real(facts.range.min);
  key.add_real(facts.range.max);
  describe(facts.shape, key);
  describe(facts.elements, key);
  if (facts.constant) key.add_tensor(*facts.constant);
  key.add_number(static_cast<std::int64_t>(value->producer_op().id()));
  describe_readers(*value, key);
  return !facts.items;
}

bool describe(const Node& node, Key& key) {
  key.add_number(static_cast<std::int64_t>(node.op.id()));
  for (const std::int64_t number : std::initializer_list<std::int64_t>{
           node.opset, node.made_by.empty(), node.opaque, static_cast<int>(node.trust), std::ssize(node.attributes),
           std::ssize(node.inputs()), std::ssize(node.outputs())}) {
    key.add_number(number);
  }
  const auto spelled = [&](const Value* value) { return describe(value, key); };
  return std::ranges::all_of(node.attributes, [&](const Attribute& each) { return key.add_attribute(each); }) &&
         std::ranges::all_of(node.inputs(), spelled) && std::ranges::all_of(node.outputs(), spelled);
}

/// Spells the node and those upstream, breadth first. `follow` gives a value's producer if that is to be among them.
/// Returns their number, or 0 if one cannot be spelled.
std::size_t describe_upstream(const Node& node, Key& key, const auto& follow) {
  std::vector<const Node*> nodes = {&node};
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (!describe(*nodes[i], key)) return 0;
    for (const Value* input : nodes[i]->inputs()) {
      const Node* producer = input ? follow(*input) : nullptr;
      if (producer && std::ranges::count(nodes, producer) == 0) nodes.push_back(producer);
    }
  }
  return nodes.size();
}

}  // namespace

bool Restraints::apply_under(const Chain& chain) const {
  return chain.size() >= length &&
         std::ranges::all_of(barred, [&](const ChainStep& step) { return std::ranges::count(chain, step) > 0; });
}

std::string Memo::key_of(const Node& node) {
  Key key;
  return describe(node, key) ? key.bytes() : "";
}

const MemoEntry* Memo::find(const std::string& key, const Node& node, const Chain& chain) const {
  const auto found = slots_.find(key);
  if (found == slots_.end()) return nullptr;
  for (const Slot& slot : found->second) {
    if (!slot.entry.restraints.apply_under(chain)) continue;
    if (slot.route.empty()) return &slot.entry;
    Key upstream;
    std::size_t step = 0;
    describe_upstream(node, upstream, [&](const Value& value) {
      const bool was_seen = step < slot.route.size() && slot.route[step];
      ++step;
      return was_seen ? value.producer() : nullptr;
    });
    if (upstream.bytes() == slot.upstream) return &slot.entry;
  }
  return nullptr;
}

void Memo::add(const std::string& key, const Node& node, const std::vector<const Node*>& seen, MemoEntry entry) {
  if (key.empty() || seen.size() > kMostUpstreamNodes) return;
  Slot slot{.entry = std::move(entry)};
  if (const std::size_t others = seen.size() - std::ranges::count(seen, &node); others > 0) {
    Key upstream;
    Lookups* const lookups = std::exchange(Lookups::current, nullptr);  // No outcome depends on this walk.
    const std::size_t reached = describe_upstream(node, upstream, [&](const Value& value) {
      slot.route.push_back(std::ranges::count(seen, value.producer()) > 0);
      return slot.route.back() ? value.producer() : nullptr;
    });
    Lookups::current = lookups;
    if (reached != others + 1) return;  // Some were reached sideways, through a value's readers.
    slot.upstream = upstream.bytes();
  }
  std::vector<Slot>& slots = slots_[key];
  if (slots.size() == kMostSlotsOfKey) slots.pop_back();
  slots.insert(slots.begin(), std::move(slot));
}

}  // namespace onnxfit
