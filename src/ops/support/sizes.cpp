#include "ops/support/sizes.h"

#include <algorithm>

#include "ops/support/operands.h"

namespace onnxfit::inference {
namespace {

Dim or_unknown_integer(const std::optional<Dim>& number) { return number ? *number : unknown_integer(); }

/// Whether `cut` is min(whole, n) for some n > 1, as in `positions[:length]`. It broadcasts only if nothing was cut.
bool is_cut_from(const Dim& cut, const Dim& whole) {
  const Shape pair = cut.operands(Formula::Smaller);
  return !pair.empty() && ((pair[0] == whole && at_most(2, pair[1])) || (pair[1] == whole && at_most(2, pair[0])));
}

/// Broadcasting is associative and idempotent, so the set of sizes that went into a result identifies it.
Dim broadcast_symbols(const Dim& a, const Dim& b) {
  constexpr std::size_t kMostSources = 16;
  Shape sources;
  for (const Dim& size : {a, b}) {
    const Shape inner = size.operands(Formula::Broadcast);
    for (const Dim& source : inner.empty() ? Shape{size} : inner) {
      if (std::ranges::find(sources, source) == sources.end()) sources.push_back(source);
    }
  }
  return sources.size() > kMostSources ? Dim::unknown() : Dim::derived(Formula::Broadcast, sources);
}

}  // namespace

Dim unknown_integer() { return Dim::unknown() - Dim::unknown(); }

Shape unknown_shape(std::size_t rank) {
  Shape shape(rank);
  std::ranges::generate(shape, Dim::unknown);
  return shape;
}

Dim as_size(const Dim& number) {
  require(number.value().value_or(0) >= 0, "it would have a size of ", number);
  return number.lower_bound() ? number : Dim::unknown();
}

Dim add(const Dim& a, const Dim& b) { return or_unknown_integer(a.plus(b)); }
Dim subtract(const Dim& a, const Dim& b) { return add(a, multiply(b, -1)); }
Dim multiply(const Dim& a, const Dim& b) { return or_unknown_integer(a.times(b)); }

bool at_most(const Dim& a, const Dim& b) {
  if (a.is_static()) return b.lower_bound() && *a.value() <= *b.lower_bound();
  return !b.is_static() && subtract(b, a).lower_bound().value_or(-1) >= 0;
}

Dim smaller(const Dim& a, const Dim& b) {
  if (at_most(a, b)) return a;
  if (at_most(b, a) || a.value() >= kLargestSize) return b;
  return b.value() >= kLargestSize ? a : Dim::derived(Formula::Smaller, {a, b});
}

Dim larger(const Dim& a, const Dim& b) {
  if (at_most(a, b)) return b;
  return at_most(b, a) ? a : Dim::derived(Formula::Larger, {a, b});
}

Dim floor_quotient(const Dim& a, const Dim& b) {
  const std::int64_t divisor = b.value().value_or(0);
  const std::int64_t remainder = divisor > 0 ? a.lower_bound().value_or(0) % divisor : 0;
  const std::optional<Dim> exact = subtract(a, remainder < 0 ? remainder + divisor : remainder).divided_by(b);
  return exact ? *exact : Dim::derived(Formula::Quotient, {a, b});
}

Dim ceil_quotient(const Dim& a, std::int64_t b) { return floor_quotient(a + (b - 1), b); }

Dim agreed(const Dim& a, const Dim& b) {
  require(!a.is_static() || !b.is_static() || a == b, "the sizes ", a, " and ", b, " would have to be equal");
  return b.is_static() || (!a.is_static() && a.name().empty() && !b.name().empty()) ? b : a;
}

Dim broadcast(const Dim& a, const Dim& b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  require(!a.is_static() || !b.is_static(), "the sizes ", a, " and ", b, " do not broadcast");
  if (a.is_static() || b.is_static()) return a.is_static() ? a : b;
  if (at_most(2, a) || is_cut_from(b, a)) return a;
  return at_most(2, b) || is_cut_from(a, b) ? b : broadcast_symbols(a, b);
}

Shape broadcast(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  try {
    for (std::size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
      result[result.size() - back] = broadcast(a[a.size() - back], b[b.size() - back]);
    }
  } catch (const CannotRun&) {
    throw CannotRun(cat("the shapes ", a, " and ", b, " do not broadcast"));
  }
  return result;
}

Shape part(const Shape& shape, std::size_t begin, std::optional<std::size_t> end) {
  return {shape.begin() + begin, shape.begin() + end.value_or(shape.size())};
}

Shape joined(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

}  // namespace onnxfit::inference
