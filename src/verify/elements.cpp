#include "verify/elements.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace onnxfit::verify {
namespace {

constexpr std::int64_t kBeyondFloats = (1 << 24) + 1;  // The first integer that a float cannot hold.
constexpr std::array<double, 3> kNotFinite = {NAN, INFINITY, -INFINITY};

/// Which side of 0.1 the number 0.1 falls on depends on the types, and a rewrite may change those.
bool is_exact(double threshold) { return threshold * 16 == std::floor(threshold * 16); }

double near_threshold(const Demand& demand, Random& random) {
  const double threshold = demand.thresholds[random.below(std::ssize(demand.thresholds))];
  const std::int64_t side = is_exact(threshold) ? random.between(-1, 1) : random.below(2) * 2 - 1;
  return threshold + side * (demand.whole ? 1 : std::max(0.25, std::abs(threshold) / 16));
}

double any_number(const Demand& demand, Style style, Random& random) {
  if (style == Style::Zeros) return 0;
  if (style == Style::Small) return demand.whole ? random.between(1, 2) : 0.25 + random.fraction() / 2;
  if (style == Style::Large && demand.may_wrap) return random.between(-4, 9) * random.below(1 << random.between(8, 20));
  if (demand.selects && (style == Style::Low || style == Style::High)) {
    const double beyond = demand.whole ? random.between(1, 3) : 4 + 4 * random.fraction();
    if (demand.thresholds.empty()) return style == Style::Low ? -beyond : beyond;
    return style == Style::Low ? demand.thresholds.front() - beyond : demand.thresholds.back() + beyond;
  }
  if (demand.selects && style == Style::Level && !demand.thresholds.empty() && is_exact(demand.thresholds.front())) {
    return demand.thresholds.front();
  }
  if (!demand.thresholds.empty() && random.one_in(style == Style::Edges ? 2 : 8)) return near_threshold(demand, random);
  if (style != Style::Edges) return demand.whole ? random.between(-4, 9) : random.bell();
  if (!demand.whole) return random.one_in(4) ? random.between(-7, 7) * 0.5 : random.bell() * 4;
  if (!demand.computed_with && random.one_in(3)) return kBeyondFloats + 2 * random.below(1000);
  return random.one_in(4) ? random.between(-1, 1) : random.between(-20, 20);
}

/// Reflects a number at the bounds that it passes, so that the results stay spread out.
double folded_into(double number, const Demand& demand) {
  Range range = demand.range;
  if (demand.whole) {
    range = {std::ceil(range.min), std::floor(range.max)};
    number = std::round(number);
  }
  if (range.min >= range.max) return range.min;
  const double period = range.max - range.min + (demand.whole ? 1 : 0);
  if (number < range.min) number = range.min + std::fmod(range.min - number, period);
  if (number > range.max) number = range.max - std::fmod(number - range.max, period);
  if (demand.nonzero && std::abs(number) < 0.125) return range.max >= 3 ? 3 : range.max > 0 ? range.max : range.min;
  return number;
}

std::int64_t any_index(const Demand& demand, std::int64_t table, Style style, Random& random) {
  if (style == Style::Zeros) return 0;
  if (style == Style::Small) return random.below(std::min<std::int64_t>(table, 2));
  const std::int64_t least = demand.negative_defined ? -table : 0;
  if (style != Style::Edges) return random.between(least, table - 1);
  if (demand.outside_defined && random.one_in(4)) {
    return demand.negative_defined && random.one_in(2) ? least - 1 - random.below(2) : table + random.below(2);
  }
  const Ints ends = {0, table - 1, least, demand.negative_defined ? -1 : 0};
  return random.one_in(2) ? ends[random.below(4)] : random.between(least, table - 1);
}

/// Indices that step through all places of the tables before any comes up twice.
std::vector<double> distinct_indices(const Demand& demand, const Ints& dims, Random& random) {
  const auto depth = static_cast<std::int64_t>(demand.tables.size());
  const std::int64_t places = std::clamp<std::int64_t>(element_count(demand.tables).value_or(1 << 30), 1, 1 << 30);
  std::int64_t stride = random.between(1, places);
  while (std::gcd(stride, places) != 1) ++stride;
  const std::int64_t start = random.below(places);

  std::int64_t axis = demand.distinct_axis.value_or(0);
  if (axis < 0) axis += std::ssize(dims);
  const bool along_axis = !demand.distinct_rows && axis >= 0 && axis < std::ssize(dims);
  const std::int64_t inner = along_axis ? element_count({dims.begin() + axis + 1, dims.end()}).value_or(1) : depth;

  std::vector<double> values(element_count(dims).value());
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    std::int64_t place = (start + (along_axis ? i % inner : 0) + i / inner * stride) % places;
    for (std::int64_t component = 0; component < i % depth; ++component)
      place /= std::max<std::int64_t>(1, demand.tables[component]);
    const std::int64_t table = std::max<std::int64_t>(1, demand.tables[i % depth]);
    values[i] = place % table - (demand.negative_defined && demand.range.min < 0 && random.one_in(2) ? table : 0);
  }
  return values;
}

std::vector<double> mask_elements(std::int64_t count, Style style, Random& random) {
  std::vector<double> values(count, style == Style::Low || style == Style::Zeros ? 0 : 1);
  if (style != Style::Plain && style != Style::Edges && style != Style::Large) return values;
  for (double& value : values) value = random.below(2);
  if (count > 1) values[count - 1] = 1 - values[random.below(count - 1)];  // Both values, however few there are.
  return values;
}

}  // namespace

std::vector<double> make_elements(const Demand& demand, const Ints& dims, Style style, Random& random) {
  const std::int64_t count = element_count(dims).value();
  if (demand.mask) return mask_elements(count, style, random);
  const bool fallback = style == Style::Small || style == Style::Zeros;
  if (!demand.recipes.empty() && !fallback) {
    const Ints& recipe = style == Style::Edges ? demand.recipes.back() : demand.recipes.front();
    return {recipe.begin(), recipe.end()};
  }
  if (!demand.tables.empty() && (demand.distinct_rows || demand.distinct_axis))
    return distinct_indices(demand, dims, random);

  std::vector<double> values(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const double number = demand.tables.empty()
                              ? any_number(demand, style, random)
                              : any_index(demand, demand.tables[i % demand.tables.size()], style, random);
    const bool extreme = style == Style::Edges && !demand.whole && !demand.computed_with && random.one_in(8);
    values[i] = extreme ? kNotFinite[random.below(kNotFinite.size())] : folded_into(number, demand);
  }
  return values;
}

std::vector<double> make_elements_near(const Demand& demand, std::int64_t count, double number, bool exact,
                                       Random& random) {
  Demand bounded = demand;
  if (demand.mask) bounded.range = {0, 1};
  if (!demand.tables.empty()) bounded.range = demand.range.intersect({0, std::ranges::min(demand.tables) - 1.0});
  bounded.whole = demand.whole || demand.mask;
  const bool spreads = !bounded.whole && (!exact || !is_exact(number));
  std::vector<double> values(count);
  for (double& value : values) value = folded_into(number + (spreads ? random.bell() / 2 : 0), bounded);
  return values;
}

}  // namespace onnxfit::verify
