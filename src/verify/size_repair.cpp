#include "verify/size_repair.h"

#include <algorithm>
#include <ranges>

namespace onnxfit::verify {
namespace {

std::int64_t gap_of(const Need& need) {
  constexpr std::int64_t kFar = std::int64_t{1} << 60;
  return std::clamp(*need.have.value(), -kFar, kFar) - std::clamp(*need.want.value(), -kFar, kFar);
}

std::int64_t rounded_up(std::int64_t size, std::int64_t block) { return (size + block - 1) / block * block; }

/// The sizes and the small integers that a node reads.
std::set<std::int64_t> numbers_in(const Node& node) {
  std::set<std::int64_t> numbers = {1};
  for (const Value* input : node.inputs()) {
    if (!input) continue;
    Ints own = input->facts.dims().value_or(Ints{});
    const TensorPtr& constant = input->facts.constant;
    if (constant && is_integer(constant->type()) && constant->size() <= 8) own = constant->integers();
    numbers.insert(own.begin(), own.end());
  }
  std::erase_if(numbers, [](std::int64_t number) { return number < 1 || number > 1 << 20; });
  return numbers;
}

/// Looks for a size that meets one need.
class LineSearch {
 public:
  /// `need_at` tells what is needed at a size, if that is known.
  LineSearch(const Need& need, const std::set<std::int64_t>& numbers, std::int64_t start,
             std::function<std::optional<Need>(std::int64_t)> need_at)
      : need_(need), numbers_(numbers), start_(start), need_at_(std::move(need_at)) {}

  std::optional<std::int64_t> find(std::int64_t least, std::int64_t most) {
    const auto first_of = [&](const auto& sizes) -> std::optional<std::int64_t> {
      for (const std::int64_t size : sizes) {
        if (size >= least && size <= most && meets(size)) return size;
      }
      return std::nullopt;
    };
    const bool has_gap = need_.kind != Need::Kind::Multiple && need_.kind != Need::Kind::Unknown;
    const std::int64_t gap = gap_of(need_);
    if (has_gap && (need_.have == start_ || need_.want == start_)) {
      if (const auto size = first_of(Ints{need_.have == start_ ? start_ - gap : start_ + gap})) return size;
    }
    const std::optional<Need> far = need_at_(std::min(16 * start_ + 7, most));
    if (far == need_ && need_at_(least) == need_) return std::nullopt;
    std::optional<std::int64_t> size;
    if (need_.kind == Need::Kind::Unknown) size = first_of(numbers_ | std::views::reverse);
    if (has_gap) {
      const bool upwards = has_crossed(far) || std::abs(gap_of(*far)) < std::abs(gap);
      size = first_of(Ints{crossing(upwards ? most : least)});
    }
    return size ? size : first_of(round_sizes());
  }

  bool meets(std::int64_t size) const {
    const std::optional<Need> need = need_at_(size);
    return need ? need->is_met() : need_.kind == Need::Kind::Unknown;
  }

 private:
  bool has_crossed(const std::optional<Need>& need) const {
    return !need || need->is_met() || (gap_of(*need) < 0) != (gap_of(need_) < 0);
  }

  /// The nearest size towards `limit` at which the gap closes or changes its sign. Sizes mostly grow with those of the
  /// inputs, so bisection finds it.
  std::int64_t crossing(std::int64_t limit) const {
    std::int64_t before = start_;
    std::int64_t after = start_;
    while (after != limit && (after == start_ || !has_crossed(need_at_(after)))) {
      before = after;
      after = limit > start_ ? std::min(2 * after, limit) : std::max(after / 2, limit);
    }
    while (std::abs(after - before) > 1) {
      const std::int64_t middle = (before + after) / 2;
      (has_crossed(need_at_(middle)) ? after : before) = middle;
    }
    return after;
  }

  /// The next multiples of the node's numbers, as they would be at the input of a network that halves its sizes.
  Ints round_sizes() const {
    constexpr std::size_t kMostTried = 48;
    std::set<std::int64_t> blocks = numbers_;
    if (need_.kind == Need::Kind::Multiple) blocks.insert(std::clamp<std::int64_t>(*need_.want.value(), 1, 1 << 20));
    std::set<std::int64_t> sizes;
    for (const std::int64_t block : blocks) {
      for (int halvings = 0; halvings < 10; ++halvings) sizes.insert(rounded_up(start_, block << halvings));
    }
    return {sizes.begin(), std::next(sizes.begin(), std::min(sizes.size(), kMostTried))};
  }

  Need need_;
  const std::set<std::int64_t>& numbers_;
  std::int64_t start_;
  std::function<std::optional<Need>(std::int64_t)> need_at_;
};

}  // namespace

SizeRepair::SizeRepair(const std::vector<Axis>& axes, const SizeWish& wish, std::vector<TensorPtr> elements)
    : of_ports_(elements.size()), elements_(std::move(elements)) {
  std::vector<std::size_t> of_axes;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Axis& axis = axes[i];
    const bool tied = axis.namesake != i && (!wish.tied || axis.name.empty() || wish.tied->contains(axis.name));
    const bool pinned = wish.pinned.contains(i) || elements_[axis.port];
    const bool joins = tied && !axis.fixed;
    of_axes.push_back(joins ? of_axes[axis.namesake] : variables_.size());
    if (!joins) variables_.push_back({.size = wish.sizes[i]});
    Variable& variable = variables_[of_axes.back()];
    if (variable.least != variable.most && (axis.fixed || pinned)) {
      variable.size = variable.least = variable.most = axis.fixed.value_or(wish.sizes[i]);
    }
    variable.spatial = variable.spatial || axis.spatial;
    variable.ports.insert(axis.port);
    of_ports_[axis.port].push_back(of_axes.back());
  }
}

Ints SizeRepair::sizes() const {
  Ints sizes;
  for (const std::size_t variable : std::views::join(of_ports_)) sizes.push_back(variables_[variable].size);
  return sizes;
}

void SizeRepair::feed(std::size_t port) {
  Shape shape;
  for (const std::size_t variable : of_ports_[port]) shape.emplace_back(variables_[variable].size);
  dry_run_->feed(port, shape, elements_[port]);
}

void SizeRepair::set(std::size_t variable, std::int64_t size) {
  if (std::exchange(variables_[variable].size, size) == size) return;
  for (const std::size_t port : variables_[variable].ports) feed(port);
}

std::vector<SizeRepair::Move> SizeRepair::moves_for(const Check& check) const {
  std::vector<Move> squares;
  std::vector<Move> singles;
  std::vector<Move> images;
  std::map<std::int64_t, Move> by_size;
  const auto is_free = [&](std::size_t variable) { return variables_[variable].least < variables_[variable].most; };
  std::set<std::size_t> seen;
  for (const std::size_t port : dry_run_->ports_behind(check.place.step)) {
    Move sides;
    for (const std::size_t variable : std::views::reverse(of_ports_[port])) {
      if (!is_free(variable) || !seen.insert(variable).second) continue;
      singles.push_back({variable});
      by_size[variables_[variable].size].push_back(variable);
      if (variables_[variable].spatial && sides.size() < 2) sides.push_back(variable);
    }
    if (sides.size() < 2) continue;
    const bool stays_square = variables_[sides[0]].size == variables_[sides[1]].size;
    (stays_square ? squares : images).push_back(sides);
  }
  std::ranges::stable_partition(singles, [&](const Move& move) {
    return check.need.have == variables_[move[0]].size || check.need.want == variables_[move[0]].size;
  });
  std::vector<Move> moves = std::move(squares);
  moves.insert(moves.end(), singles.begin(), singles.end());
  moves.insert(moves.end(), images.begin(), images.end());
  // Sizes that are equal may have been made so for an earlier need.
  for (auto& [size, alike] : by_size) {
    if (alike.size() > 1) moves.push_back(std::move(alike));
  }
  return moves;
}

/// Prefers a move that breaks no earlier need. After any other, its sizes may not go back.
bool SizeRepair::mend(const Check& check, const std::set<Check::Place>& waived) {
  constexpr std::int64_t kImageBlock = 32;
  std::optional<std::pair<Move, std::int64_t>> setback;
  const std::set<std::int64_t> numbers = numbers_in(*check.node);
  for (const Move& move : moves_for(check)) {
    if (dry_run_->work() > most_work_) break;
    Ints before;
    Variable bounds;
    for (const std::size_t variable : move) {
      before.push_back(variables_[variable].size);
      bounds.least = std::max(bounds.least, variables_[variable].least);
      bounds.most = std::min(bounds.most, variables_[variable].most);
    }
    const auto need_at = [&](std::int64_t size) {
      for (const std::size_t variable : move) set(variable, size);
      return dry_run_->need_at(check.place);
    };
    LineSearch search(check.need, numbers, std::ranges::max(before), need_at);
    if (std::optional<std::int64_t> size = search.find(bounds.least, bounds.most)) {
      const std::int64_t round = rounded_up(*size, kImageBlock);
      const bool is_image = variables_[move[0]].spatial && *size > kImageBlock && round <= bounds.most;
      if (is_image && search.meets(round)) size = round;
      need_at(*size);
      const std::optional<Check> next = dry_run_->first_unmet(waived);
      if (!next || check.place < next->place) return true;
      if (!setback) setback = {move, *size};
    }
    for (std::size_t i = 0; i < move.size(); ++i) set(move[i], before[i]);
  }
  if (!setback) return false;
  for (const std::size_t index : setback->first) {
    Variable& variable = variables_[index];
    (setback->second < variable.size ? variable.most : variable.least) = setback->second;
    set(index, setback->second);
  }
  return true;
}

int SizeRepair::run(DryRun& dry_run, std::set<Check::Place> waived, std::int64_t most_work) {
  dry_run_ = &dry_run;
  most_work_ = most_work;
  for (std::size_t port = 0; port < of_ports_.size(); ++port) feed(port);
  int left = 0;
  while (const std::optional<Check> check = dry_run.first_unmet(waived)) {
    if (dry_run.work() > most_work) return left + 1;
    if (mend(*check, waived)) continue;
    waived.insert(check->place);
    ++left;
  }
  return left;
}

}  // namespace onnxfit::verify
