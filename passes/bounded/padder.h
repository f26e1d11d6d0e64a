// Holds a tensor whose size depends on the data at its upper bound, beside the knowledge of which rows are real.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "rewrite/bounding.h"
#include "rewrite/pass.h"

namespace onnxfit::bounded {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Which places along an axis are real. Tensors that share one line up row by row.
struct Rows {
  Val size;     ///< The bound. This and the count are int64 scalars.
  Val count;    ///< The size that the original has.
  Val real;     ///< A bool for each place.
  bool packed;  ///< The real ones come first.
  Dim number;   ///< The count as a symbol, by which sizes that are computed from it are recognised.
};

/// One axis of a tensor that is yet to be made.
struct Extent {
  Val size;
  const Rows* rows = nullptr;  ///< Null if all are real.

  Val count() const { return rows ? rows->count : size; }
};
using Extents = std::vector<Extent>;

/// What stands for a tensor of the original: that is `data` without its padding. The padding can hold anything, so
/// whatever could leak it or trap on it must `fill` or `clamp` first.
struct Padded {
  Padded(Val data = {}, std::vector<const Rows*> rows = {}) : data(data), rows(std::move(rows)) {}
  Padded(Val data, const Extents& extents);

  const Rows* at(std::size_t axis) const { return axis < rows.size() ? rows[axis] : nullptr; }
  void set(int axis, const Rows* other);
  Ints bounded_axes() const;
  bool is_bounded() const { return !bounded_axes().empty(); }

  Val data;
  std::vector<const Rows*> rows;  ///< By axis. The last may be left out.

  /// If set, it holds indices into these rows that still count the padding. A Gather from the same rows takes them as
  /// they are, and so no row has to move.
  const Rows* among = nullptr;
  bool in_last_column = false;  ///< Only the last of its three columns holds those.
  /// If set, it lists every place of this mask in order, so that gathering by it moves nothing.
  Val lists;
  bool counted = false;  ///< It follows from the shape of a bounded tensor.
};

/// An axis that must line up with others.
struct Side {
  Padded* x;
  int axis;
};
enum class Fit { Equal, Broadcast };

/// Keeps the rows of one model, and moves them where that cannot be avoided.
class Padder {
 public:
  Padder(Patch& patch, const PassContext& context, const Rule& rule);

  Builder& builder() { return b_; }
  /// For the nodes of a subgraph.
  Builder builder_for(Patch& patch) const { return {patch, setting_, rule_, model_, 0}; }
  /// The nodes from here on are made for this one.
  void stand_for(const Node& node);
  const FitSetting& setting() const { return setting_; }
  std::optional<std::int64_t> max_rows() const { return bounding_.max_rows; }
  bool adds_plugins() const { return bounding_.adds_plugins; }
  /// How many of a loop's turns to write out in this attempt.
  std::int64_t turns_to_write(std::int64_t turns) const;

  // Rows.

  const Rows* masked(Val real, bool packed = false);
  const Rows* leading(Val count, Val size);
  /// The rows of NonZero's result, which are the same for the same mask.
  const Rows* selected(const Padded& mask);
  /// Those of a Concat.
  const Rows* joined(const Extents& parts);

  // Sizes.

  Extent extent(const Padded& x, int axis);
  Extents extents(const Padded& x);
  /// An element of a list of sizes, as an int64 scalar.
  Val size_at(Val list, std::int64_t index);
  /// Whether a size does not depend on the data.
  bool is_plain(Val size) const;
  /// Remembers where to get those elements of a list that do not depend on the data.
  void note_plain(Val sizes);
  /// The same list of sizes, computed without any count if it needs none.
  Val untainted(Val sizes);
  /// The axis that a computed size asks for. `most` is a bound that the caller knows.
  Extent extent_of(Val size, Val most = {});
  /// As many rows, with the real ones first.
  Extent front(const Extent& extent);
  /// The same, but no more than --max-rows.
  Extent limited(const Extent& extent);

  // Moving rows.

  /// With the real rows first. If they have to move, --max-rows holds unless `whole`.
  Padded pack(Padded x, int axis, bool whole = false);
  /// With the real rows first, and no more than --max-rows.
  Padded cut(Padded x, int axis);
  /// Gives the axes the same rows, and returns those.
  const Rows* align(std::vector<Side> sides, Fit fit);
  /// Aligns tensors as an elementwise op does. Returns the rows of its result.
  std::vector<const Rows*> broadcast(std::vector<Padded>& operands);
  /// With indices as the original counts them.
  Padded numbered(Padded x);

 private:
  struct Packing {
    const Rows* front;
    Val order;  ///< Where each of its rows comes from.
  };

  const Rows* add(Val size, Val count, Val real, bool packed);
  Dim symbol(Val& count);
  Val plain_size(const Dim& size) const;
  double bound_of(const Dim& number) const;
  Val assume_max_rows();
  Val totals(const Rows& rows);
  Val order_of(const Rows& rows, Val size);
  Extent common(const Extent& a, const Extent& b, Fit fit);

  const FitSetting& setting_;
  const Rule& rule_;
  const Graph& graph_;
  Bounding& bounding_;
  Node model_;
  Builder b_;
  std::deque<Rows> rows_;
  std::map<const Rows*, Packing> packings_;
  std::vector<std::pair<Padded, const Rows*>> selections_;
  std::vector<std::pair<Extents, const Rows*>> joins_;
  std::vector<std::pair<Dim, Val>> plain_;
};

/// An int64 scalar as a symbol. It equals no other if nothing is known of it.
Dim as_dim(Val size);
Sizes sizes_of(const Extents& extents);
/// 0, 1, ..., size - 1. A long list is not stored in the file.
Val places(Builder& b, Val size);
/// The nearest indices into an axis of this size, or 0 if it is empty.
Val clamp(Builder& b, Val indices, Val size);
/// A Gather by clamped indices, which does not fail on an empty axis.
Val take(Builder& b, Val x, Val indices, int axis);
/// With so many more rows of `value` at its end.
Val lengthen(Builder& b, Val x, int axis, const Operand& more, const Operand& value = 0);
/// Cut short, or lengthened by rows of `value`.
Val resize(Builder& b, Val x, int axis, Val size, const Operand& value = 0);
/// Its data, with `value` in the padding of these axes, or of all.
Val fill(Builder& b, const Padded& x, const Operand& value, const std::optional<Ints>& axes = {});
/// Whether each element is real, as a bool that broadcasts against the data. Empty if all are.
Val realness(Builder& b, const Padded& x);

}  // namespace onnxfit::bounded
