#include "graph/op.h"

#include <algorithm>
#include <mutex>

#include "support/hash_table.h"
#include "support/text.h"

namespace onnxfit {

Op Op::named(std::string_view name, std::string_view domain) {
  Op op;
  // A name with "::" in it must not pass for one with a domain.
  const auto is_it = [&](const Entry& entry) { return entry.domain_size == domain.size(); };
  const std::string qualified = domain.empty() ? std::string(name) : cat(domain, "::", name);
  op.entry_ = &*std::ranges::lower_bound(kEntries.begin(), kEntries.end() - 1, qualified, {}, &Entry::qualified);
  if (op.qualified() == qualified && is_it(*op.entry_)) return op;

  static std::mutex mutex;
  static HashMap<std::pair<std::string, std::size_t>, Entry> others;
  const std::scoped_lock lock(mutex);
  const auto [place, is_new] = others.try_emplace({qualified, domain.size()});
  if (is_new) {
    place->second = {place->first.first, domain.size(), qualified.size() - name.size(), kRegistered + others.size()};
  }
  op.entry_ = &place->second;
  return op;
}

}  // namespace onnxfit
