#include "io/scope.h"

#include <algorithm>

#include "io/limits.h"
#include "io/naming.h"
#include "support/text.h"

namespace onnxfit {

Scope::Scope(Scope* outer, std::size_t size) : outer_(outer), depth_(outer ? outer->depth_ + 1 : 0) {
  check_nesting(depth_);
  definitions_.reserve(size);
}

void Scope::define(Value& value, int producer) {
  if (value.name.empty()) malformed("an input or initializer has no name");
  if (!definitions_.try_emplace(value.name, Definition{&value, producer}).second) {
    malformed(cat("the value ", quote(value.name), " is defined twice"));
  }
}

Value* Scope::find_own(std::string_view name) const {
  const auto found = definitions_.find(name);
  return found == definitions_.end() ? nullptr : found->second.value;
}

Value* Scope::use(std::string_view name) {
  Value* own = use_own(name);
  return own || !outer_ ? own : outer_->use(name);
}

Value* Scope::use_own(std::string_view name) {
  const auto found = definitions_.find(name);
  if (found == definitions_.end()) return nullptr;
  if (user_ != kNoNode && found->second.producer != kNoNode) dependencies_.push_back({user_, found->second.producer});
  return found->second.value;
}

bool Scope::is_sorted() const {
  return std::ranges::all_of(dependencies_, [](const Dependency& edge) { return edge.used < edge.user; });
}

void Scope::sort(std::list<Node>& nodes) {
  std::ranges::stable_sort(dependencies_, {}, &Dependency::user);
  std::vector<std::list<Node>::iterator> places;
  for (auto place = nodes.begin(); place != nodes.end(); ++place) places.push_back(place);
  const Ordering ordering = order_items(std::ssize(places), dependencies_);
  if (ordering.on_cycle) {
    malformed(
        cat("the graph has a cycle: node ", quote(label(*places[*ordering.on_cycle])), " depends on its own output"));
  }
  for (const int index : ordering.items) nodes.splice(nodes.end(), nodes, places[index]);
}

}  // namespace onnxfit
