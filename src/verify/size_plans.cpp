#include "verify/size_plans.h"
#include "ops/traits.h"

#include <algorithm>
#include <array>
#include <map>

namespace onnxfit::verify {
namespace {

using Tie = SizePlan::Tie;

constexpr std::int64_t kImageSide = 32;  // Strides and skip connections need images that halve five times.
constexpr std::int64_t kUsualSide = 224;

std::int64_t size_for(const SizePlan& plan, SizeVariant variant, std::size_t kind, const Axis& axis) {
  // They are out of order, so that each pair of axes is met with either as the longer.
  constexpr std::array<std::array<std::int64_t, 5>, 2> kSmall = {{{2, 5, 3, 7, 4}, {3, 2, 6, 4, 9}}};
  const std::size_t turn = variant == SizeVariant::Second ? 1 : 0;
  if (plan.single_batch && axis.position == 0) return 1;
  const bool in_blocks = plan.block > 0 && (axis.position > 0 || plan.tie == Tie::All);
  if (in_blocks && plan.single_batch) return plan.block;
  if (in_blocks || axis.spatial) return (in_blocks ? plan.block : kImageSide) * (1 + (kind + turn) % 2);
  return variant == SizeVariant::Ones ? 1 : kSmall[turn][kind % kSmall[turn].size()];
}

/// Halves the dynamic sizes of each port that has too many elements for a mere guess.
void shrink(const std::vector<Axis>& axes, Ints& sizes) {
  constexpr std::int64_t kMostGuessed = 1 << 18;
  for (std::size_t first = 0; first < axes.size(); first += axes[first].rank) {
    const std::span<std::int64_t> own(&sizes[first], axes[first].rank);
    while (element_count({own.begin(), own.end()}).value_or(kMostGuessed + 1) > kMostGuessed) {
      for (std::int64_t& size : own) size = (size + 1) / 2;
    }
  }
}

/// Whether it is read as boxes, as places in other data, or as something to append to.
bool is_list(const Value& value) {
  return std::ranges::any_of(value.uses(), [&](const Use& use) {
    const Node& node = *use.node;
    if (node.is("Cast")) return node.output() && !value.producer() && is_list(*node.output());
    if (node.is("Attention")) return use.index == 4 || use.index == 5;
    const bool picks = node.is("RoiAlign") || has_trait(node, kGathers | kScatters);
    return (node.is("Concat") && node.inputs().size() > 1) ||
           (picks && use.index > 0 && node.input(0) && node.input(0)->facts.from_data);
  });
}

}  // namespace

std::span<const SizePlan> size_plans() {
  static constexpr std::array<SizePlan, 8> kPlans = {{
      {Tie::None},
      {Tie::SameAxis},
      {Tie::All},
      {Tie::SameAxis, kImageSide},
      {Tie::All, kImageSide},
      {Tie::SameAxis, 0, true},
      {Tie::All, kUsualSide, true},
      {Tie::All, 1, true},
  }};
  return kPlans;
}

Ints planned_sizes(const std::vector<Axis>& axes, const SizePlan& plan, SizeVariant variant) {
  Ints sizes(axes.size(), 1);
  std::size_t free_sizes = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].fixed) continue;
    if (axes[i].namesake != i) {
      sizes[i] = sizes[axes[i].namesake];
      continue;
    }
    const std::size_t kind = plan.tie == Tie::None ? free_sizes++ : plan.tie == Tie::SameAxis ? axes[i].position : 0;
    sizes[i] = size_for(plan, variant, kind, axes[i]);
  }
  shrink(axes, sizes);
  return sizes;
}

Ints usual_sizes(const std::vector<Axis>& axes) {
  constexpr std::int64_t kChannels = 3;
  Ints sizes;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Axis& axis = axes[i];
    const bool has_channels = axis.position == 1 && axis.rank == 4 && axes[i + 2].fixed != kChannels;
    sizes.push_back(axis.position == 0 ? 1 : has_channels ? kChannels : axis.rank >= 4 ? kUsualSide : 128);
  }
  return sizes;
}

std::vector<SizeWish> unequal_sizes(const std::vector<Axis>& axes, const Ints& sizes,
                                    const std::set<std::string>& tied) {
  std::map<std::size_t, std::vector<std::size_t>> by_name;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (!axes[i].fixed && !axes[i].name.empty() && !tied.contains(axes[i].name)) by_name[axes[i].namesake].push_back(i);
  }
  std::erase_if(by_name, [](const auto& entry) { return entry.second.size() < 2; });
  if (by_name.empty()) return {};
  SizeWish rising{sizes, tied};
  SizeWish falling{sizes, tied};
  SizeWish single{sizes, tied};  // As in a step of a decoder.
  for (const auto& [first, alike] : by_name) {
    for (std::size_t i = 0; i < alike.size(); ++i) {
      const std::int64_t step = axes[alike[i]].spatial ? kImageSide : 1;
      rising.sizes[alike[i]] += step * static_cast<std::int64_t>(i % 4);
      falling.sizes[alike[i]] += step * static_cast<std::int64_t>((alike.size() - 1 - i) % 4);
    }
    if (!axes[first].spatial) single.sizes[alike.front()] = 1;
  }
  return {rising, falling, single};
}

std::vector<SizeWish> empty_sizes(const Ports& ports, const std::vector<Axis>& axes, const Ints& sizes) {
  constexpr std::size_t kMostWishes = 3;
  std::map<std::size_t, std::set<std::size_t>, std::greater<>> ports_of;
  for (const Axis& axis : axes) {
    if (!axis.fixed) ports_of[axis.namesake].insert(axis.port);
  }
  const auto lists = [&](std::size_t port) { return is_list(*ports[port].original); };
  std::vector<SizeWish> wishes;
  for (const auto& [axis, own] : ports_of) {
    if (own.size() == ports.size() || !std::ranges::all_of(own, lists) || wishes.size() == kMostWishes) continue;
    wishes.push_back({.sizes = sizes, .pinned = {axis}});
    wishes.back().sizes[axis] = 0;
  }
  return wishes;
}

}  // namespace onnxfit::verify
