#include "passes/bounded/padder.h"

#include <algorithm>

#include "analysis/padding.h"
#include "analysis/selection.h"
#include "passes/indexing/positions.h"

namespace onnxfit::bounded {
namespace {

/// A bound beyond this follows only from the limit on every dynamic size.
constexpr double kLargestUsefulBound = 1 << 24;

Val total(Builder& b, Val real) {
  return b.cast(b.reduce("ReduceSum", b.cast(real, DataType::Int32), {0}, false), DataType::Int64);
}

}  // namespace

Padded::Padded(Val data, const Extents& extents) : data(data) {
  for (const Extent& extent : extents) rows.push_back(extent.rows);
}

void Padded::set(int axis, const Rows* other) {
  rows.resize(data.rank());
  rows.at(axis) = other;
  lists = {};
}

Ints Padded::bounded_axes() const {
  Ints axes = axes_from(0, std::ssize(rows));
  std::erase_if(axes, [&](std::int64_t axis) { return !rows[axis]; });
  return axes;
}

Dim as_dim(Val size) {
  if (size.is_constant()) return size.ints().at(0);
  return size.facts().elements ? size.facts().elements->at(0) : Dim::unknown();
}

Sizes sizes_of(const Extents& extents) {
  Sizes sizes;
  for (const Extent& extent : extents) sizes.emplace_back(extent.size);
  return sizes;
}

Val places(Builder& b, Val size) {
  constexpr double kMostStored = 4096;
  if (size.is_constant() && size.number() <= kMostStored) return b.iota(size);
  return b.unfolded("Range", {b.scalar(0, DataType::Int64), size, b.scalar(1, DataType::Int64)});
}

Val clamp(Builder& b, Val indices, Val size) {
  return at_least(b, at_most(b, b.cast(indices, DataType::Int64), size - 1), 0);
}

Val lengthen(Builder& b, Val x, int axis, const Operand& more, const Operand& value) {
  return b.concat({x, b.expand(value.as(b, x.type()), {b.dims(x, 0, axis), more, b.dims(x, axis + 1, x.rank())})},
                  axis);
}

Val take(Builder& b, Val x, Val indices, int axis) {
  const bool safe = x.dim(axis).lower_bound() >= 1 || std::ranges::count(indices.shape(), x.dim(axis)) > 0;
  return b.gather(safe ? x : lengthen(b, x, axis, 1), indices, axis);
}

Val resize(Builder& b, Val x, int axis, Val size, const Operand& value) {
  if (x.dim(axis) == as_dim(size)) return x;
  if (!x.dim(axis).is_static() || !size.is_constant()) return b.slice(lengthen(b, x, axis, size, value), axis, 0, size);
  const std::int64_t lacking = size.ints()[0] - x.size(axis);
  return lacking > 0 ? lengthen(b, x, axis, lacking, value) : b.slice(x, axis, 0, size);
}

Val fill(Builder& b, const Padded& x, const Operand& value, const std::optional<Ints>& axes) {
  Val data = x.data;
  for (const std::int64_t axis : axes.value_or(x.bounded_axes())) {
    if (x.at(axis)) data = b.where(b.place(x.at(axis)->real, static_cast<int>(axis), data.rank()), data, value);
  }
  return data;
}

Val realness(Builder& b, const Padded& x) {
  Val all;
  for (const std::int64_t axis : x.bounded_axes()) {
    const Val real = b.place(x.at(axis)->real, static_cast<int>(axis), x.data.rank());
    all = all ? all & real : real;
  }
  return all;
}

Padder::Padder(Patch& patch, const PassContext& context, const Rule& rule)
    : setting_(context.setting),
      rule_(rule),
      graph_(patch.graph),
      bounding_(*context.bounding),
      b_(builder_for(patch)) {}

std::int64_t Padder::turns_to_write(std::int64_t turns) const {
  constexpr std::int64_t kTelling = 3;  // A first one, a last one, and one between.
  if (!bounding_.may_abridge || turns <= kTelling) return turns;
  bounding_.abridged = true;
  return kTelling;
}

void Padder::stand_for(const Node& node) {
  model_.name = label(node);
  model_.origin = node.origin;
}

/// Inference then follows the count through the arithmetic on sizes, and sees that `n + (300 - n)` is 300.
Dim Padder::symbol(Val& count) {
  if (count.is_constant() || count.facts().elements) return as_dim(count);
  if (&count.value()->graph() != &graph_) count = b_.unfolded("Identity", {count});
  count.value()->facts.elements = Shape{Dim::unknown()};
  return as_dim(count);
}

const Rows* Padder::add(Val size, Val count, Val real, bool packed) {
  const Dim number = symbol(count);
  return &rows_.emplace_back(size, b_.promise(count, {0, size.range().max}), real, packed, number);
}

const Rows* Padder::masked(Val real, bool packed) { return add(b_.dim(real, 0), total(b_, real), real, packed); }

const Rows* Padder::leading(Val count, Val size) {
  const Dim number = symbol(count);
  for (const Rows& rows : rows_) {
    if (rows.packed && rows.number == number && as_dim(rows.size) == as_dim(size)) return &rows;
  }
  return add(size, count, places(b_, size) < count, true);
}

const Rows* Padder::selected(const Padded& mask) {
  for (const auto& [earlier, rows] : selections_) {
    const bool alike = earlier.rows == mask.rows || !(earlier.is_bounded() || mask.is_bounded());
    if (alike && same_mask(earlier.data.value(), mask.data.value())) return rows;
  }
  Val real = b_.cast(mask.data, DataType::Bool);
  if (mask.is_bounded()) real = real & realness(b_, mask);
  return selections_.emplace_back(mask, masked(b_.merge(real, 0, real.rank()))).second;
}

const Rows* Padder::joined(const Extents& parts) {
  const auto same = [](const Extent& x, const Extent& y) {
    return x.rows == y.rows && (x.rows || as_dim(x.size) == as_dim(y.size));
  };
  for (const auto& [earlier, rows] : joins_) {
    if (std::ranges::equal(earlier, parts, same)) return rows;
  }
  Vals bits;
  Dim number = 0;
  for (const Extent& part : parts) {
    const Val one = b_.scalar(1, DataType::Int32);
    bits.push_back(part.rows ? b_.cast(part.rows->real, DataType::Int32) : b_.expand(one, {part.size}));
    number = number + as_dim(part.count());
  }
  const Val real = b_.concat(bits, 0) > 0;
  const Val count = total(b_, real);
  if (!count.is_constant() && !number.is_static()) count.value()->facts.elements = Shape{number};
  const bool packed = std::ranges::none_of(parts.begin(), parts.end() - 1, &Extent::rows) && parts.back().rows->packed;
  return joins_.emplace_back(parts, add(b_.dim(real, 0), count, real, packed)).second;
}

Extent Padder::extent(const Padded& x, int axis) {
  if (const Rows* rows = x.at(axis)) return {rows->size, rows};
  const Dim& size = x.data.dim(axis);
  if (size.is_static()) return {b_.dim(x.data, axis)};
  if (!plain_size(size)) plain_.emplace_back(size, b_.dim(x.data, axis));
  return {plain_size(size)};
}

Extents Padder::extents(const Padded& x) {
  Extents all;
  for (int axis = 0; axis < x.data.rank(); ++axis) all.push_back(extent(x, axis));
  return all;
}

Val Padder::plain_size(const Dim& size) const {
  const auto found = std::ranges::find(plain_, size, &std::pair<Dim, Val>::first);
  return found == plain_.end() ? Val() : found->second;
}

bool Padder::is_plain(Val size) const { return !size.facts().from_data || plain_size(as_dim(size)); }

Val Padder::size_at(Val list, std::int64_t index) {
  const Val size = b_.cast(list.rank() == 0 ? list : b_.gather(list, index, 0), DataType::Int64);
  const Val plain = plain_size(as_dim(size));
  return plain ? plain : size;
}

void Padder::note_plain(Val sizes) {
  const Facts& facts = sizes.facts();
  if (facts.from_data || !facts.elements || facts.type != DataType::Int64 || facts.rank() > 1) return;
  for (std::int64_t i = 0; const Dim& size : Shape(*facts.elements)) {
    if (!size.is_static() && !plain_size(size)) plain_.emplace_back(size, size_at(sizes, i));
    ++i;
  }
}

Val Padder::untainted(Val sizes) {
  const Facts& facts = sizes.facts();
  if (!facts.from_data || !facts.elements || facts.type != DataType::Int64 || facts.rank() > 1) return sizes;
  Sizes parts;
  for (const Dim& size : *facts.elements) {
    if (!size.is_static() && !plain_size(size)) return sizes;
    parts.push_back(size.is_static() ? Operand(*size.value()) : Operand(plain_size(size)));
  }
  return sizes.rank() == 0 ? parts[0].as(b_, DataType::Int64) : b_.list(parts);
}

double Padder::bound_of(const Dim& number) const {
  if (number.is_static()) return static_cast<double>(*number.value());
  const auto known = std::ranges::find(rows_, number, &Rows::number);
  if (known != rows_.end()) return known->size.range().max;
  if (const Shape pair = number.operands(Formula::Smaller); !pair.empty())
    return std::min(bound_of(pair[0]), bound_of(pair[1]));
  const Shape pair = number.operands(Formula::Larger);
  return pair.empty() ? kInfinity : std::max(bound_of(pair[0]), bound_of(pair[1]));
}

Val Padder::assume_max_rows() {
  const Note note = max_rows_assumption(max_rows().value());
  b_.assume(note.code, note.message);
  return b_.scalar(*max_rows(), DataType::Int64);
}

Extent Padder::extent_of(Val size, Val most) {
  if (is_plain(size)) return {size};
  const auto known = std::ranges::find(rows_, as_dim(size), &Rows::number);
  if (known != rows_.end()) return {known->size, &*known};

  const double limit = std::max(std::min(size.range().max, bound_of(as_dim(size))), 0.0);
  Val count = at_least(b_, size, 0);
  if (limit <= kLargestUsefulBound && (!most || most.range().max >= limit)) {
    most = b_.scalar(limit, DataType::Int64);
  } else {
    if (!most && !max_rows())
      decline("no bound on a size that it computes follows from the shapes; `--max-rows` sets one");
    most = most ? most : assume_max_rows();
    count = at_most(b_, count, most);
  }
  return {most, leading(count, most)};
}

Extent Padder::front(const Extent& extent) {
  return !extent.rows || extent.rows->packed ? extent : Extent{extent.size, leading(extent.count(), extent.size)};
}

Extent Padder::limited(const Extent& extent) {
  if (!extent.rows || !max_rows() || extent.size.range().max <= static_cast<double>(*max_rows())) return front(extent);
  const Val most = assume_max_rows();
  return {most, leading(b_.min(extent.count(), most), most)};
}

/// For each place, the number of real rows up to and with it.
Val Padder::totals(const Rows& rows) {
  const Val sums = b_.op("CumSum", {b_.cast(rows.real, DataType::Int32), b_.scalar(0, DataType::Int64)});
  return b_.cast(b_.promise(sums, {0, rows.size.range().max}), DataType::Int64);
}

/// The places of the first `size` real rows.
Val Padder::order_of(const Rows& rows, Val size) {
  constexpr double kFewPairs = 1 << 16;
  constexpr double kManyPairs = 1 << 22;
  constexpr double kMostPairs = 1 << 28;
  const Val reached = totals(rows);
  const double pairs = rows.size.range().max * size.range().max;
  if (pairs > kFewPairs && setting_.target.has_op("ScatterND")) {
    // The padding goes after the real rows, so that no two places have the same goal.
    const Val all = places(b_, rows.size);
    const Val goals = b_.promise(b_.where(rows.real, reached - 1, rows.count + all - reached), {0, all.range().max});
    return resize(b_, b_.op("ScatterND", {all, b_.unsqueeze(goals, {1}), all}), 0, size);
  }
  if (pairs > kMostPairs && rows.size.is_constant())
    decline(
        cat("without ScatterND it cannot move ", rows.size.number(), " rows to the front; `--max-rows` moves fewer"));
  if (pairs > kManyPairs) {
    b_.warn("costly-rewrite",
            "Without ScatterND, moving the real rows to the front compares every row with every place. `--max-rows` "
            "makes the places fewer.");
  }
  const Val earlier = b_.cast(reached <= b_.unsqueeze(places(b_, size), {1}), DataType::Int32);
  return clamp(b_, b_.reduce("ReduceSum", earlier, {1}, false), rows.size);
}

Padded Padder::pack(Padded x, int axis, bool whole) {
  const Rows* rows = x.at(axis);
  if (!rows || rows->packed) return x;
  if (!packings_.contains(rows)) {
    const Extent goal = whole ? front(extent(x, axis)) : limited(extent(x, axis));
    packings_[rows] = {goal.rows, order_of(*rows, goal.size)};
  }
  x.data = take(b_, x.data, packings_[rows].order, axis);
  x.set(axis, packings_[rows].front);
  return x;
}

Padded Padder::cut(Padded x, int axis) {
  if (!x.at(axis)) return x;
  x = pack(x, axis);
  const Extent goal = limited(extent(x, axis));
  x.data = resize(b_, x.data, axis, goal.size);
  x.set(axis, goal.rows);
  return x;
}

/// The axis that two packed ones agree on.
Extent Padder::common(const Extent& a, const Extent& b, Fit fit) {
  const bool equal = fit == Fit::Equal || as_dim(a.count()) == as_dim(b.count());
  for (const Extent& side : {a, b}) {
    if (!side.rows && (equal || side.size.is_constant())) return side;
  }
  if (equal) return b.size.range().max < a.size.range().max ? b : a;
  const Val size = b_.max(a.size, b.size);
  return {size, leading(b_.where(b_.equal(a.count(), 1), b.count(), a.count()), size)};
}

const Rows* Padder::align(std::vector<Side> sides, Fit fit) {
  const auto rows_of = [](const Side& side) { return side.x->at(side.axis); };
  if (fit == Fit::Broadcast)
    std::erase_if(sides, [&](const Side& side) { return !rows_of(side) && side.x->data.dim(side.axis) == 1; });
  if (sides.empty()) return nullptr;
  const auto agree = [&] { return std::ranges::count(sides, rows_of(sides[0]), rows_of) == std::ssize(sides); };
  if (agree()) return rows_of(sides[0]);
  for (const auto& [x, axis] : sides) *x = pack(*x, axis);
  if (agree()) return rows_of(sides[0]);

  Extent goal = extent(*sides[0].x, sides[0].axis);
  for (const auto& [x, axis] : std::span(sides).subspan(1)) goal = common(goal, extent(*x, axis), fit);
  for (const auto& [x, axis] : sides) {
    const Extent own = extent(*x, axis);
    if (fit == Fit::Broadcast && as_dim(own.count()) != as_dim(goal.count())) {
      const Val from = b_.where(b_.equal(own.count(), 1), 0, places(b_, goal.size));
      x->data = take(b_, x->data, clamp(b_, from, own.size), axis);
    } else {
      x->data = resize(b_, x->data, axis, goal.size);
    }
    x->set(axis, goal.rows);
  }
  return goal.rows;
}

std::vector<const Rows*> Padder::broadcast(std::vector<Padded>& operands) {
  int rank = 0;
  for (const Padded& x : operands) rank = std::max(rank, x.data ? x.data.rank() : 0);
  std::vector<const Rows*> rows(rank);
  for (int back = 1; back <= rank; ++back) {
    std::vector<Side> sides;
    for (Padded& x : operands) {
      if (x.data && x.data.rank() >= back) sides.push_back({&x, x.data.rank() - back});
    }
    rows[rank - back] = align(sides, Fit::Broadcast);
  }
  return rows;
}

Padded Padder::numbered(Padded x) {
  if (!x.among) return x;
  const Rows& rows = *x.among;
  const Val raw = x.in_last_column ? b_.slice(x.data, 1, 2) : x.data;
  const Val numbers = at_least(b_, take(b_, totals(rows), clamp(b_, raw, rows.size), 0) - 1, 0);
  return {x.in_last_column ? b_.concat({b_.slice(x.data, 1, 0, 2), numbers}, 1) : numbers, x.rows};
}

}  // namespace onnxfit::bounded
