// ScatterND as `x[i, j, ...] = v` with a list of its own for each axis, which is how exporters write a slice update.
#include <algorithm>
#include <map>

#include "opset/schema.h"
#include "passes/indexing/positions.h"
#include "passes/indexing/scatter.h"

namespace onnxfit {
namespace {

/// The places on one axis of the data.
struct Line {
  Val places;  ///< A list.
  Val first;   ///< If they count up from a place, that one.
};

/// A grid's lines, and its updates with one axis for each.
struct Grid {
  std::vector<Line> lines;
  Val updates;
};

/// Where `places` starts, if it is a Range with a step of 1, or a piece of one, and not negative.
Val first_of_range(Builder& b, Val places) {
  Val offset = b.scalar(0, DataType::Int64);
  if (const Node* slice = places.produced_by("Slice")) {
    const std::optional<Ints> starts = parameter_ints(*slice, "starts");
    const bool stepped = slice->input(4) && !b.val(slice->input(4)).is(1);
    if (!starts || starts->size() != 1 || starts->front() < 0 || starts->front() > Builder::kEnd || stepped) return {};
    offset = b.scalar(starts->front(), DataType::Int64);
    places = b.val(slice->input(0));
  }
  const Node* range = places.produced_by("Range");
  if (!range || !b.val(range->input(2)).is(1) || b.val(range->input(0)).range().min < 0) return {};
  return b.val(range->input(0)) + offset;
}

Line line_of(Builder& b, Val indices, Val size) {
  const Val places = b.wrap(b.merge(indices, 0, indices.rank()), size);
  if (!places.is_constant()) return {places, first_of_range(b, indices.behind("Reshape Unsqueeze"))};
  const Ints numbers = places.ints();
  const std::int64_t first = numbers.empty() ? 0 : numbers[0];
  return {places, numbers == axes_from(first, first + std::ssize(numbers)) ? b.scalar(first, DataType::Int64) : Val()};
}

/// A component of the indices, with a size of 1 on the axes along which it is known to repeat.
Val unrepeated(Builder& b, Val component) {
  if (!component.is_constant()) return component.behind("Expand");
  for (int axis = 0; axis < component.rank(); ++axis) {
    const Val front = b.slice(component, axis, 0, 1);
    const Val same = b.equal(front, component);
    if (same.is_constant() && std::ranges::count(same.ints(), 0) == 0) component = front;
  }
  return component;
}

/// The columns of the indices, as they were before an exporter joined them. Empty if it did not.
Vals components_of(Builder& b, Val indices) {
  if (indices.is_constant()) return tuple_components(b, indices);
  const Node* concat = indices.produced_by("Concat");
  if (concat && indices.axis(Match(b, *concat).integer("axis")) != indices.rank() - 1) return {};
  Vals components = concat ? Match(b, *concat).inputs() : Vals{indices};
  for (Val& part : components) {
    if (part.dim(-1) != 1 || part.type() != DataType::Int64) return {};
    const Node* unsqueeze = part.is_constant() ? nullptr : part.produced_by("Unsqueeze");
    part = unsqueeze && parameter_ints(*unsqueeze, "axes") == Ints{-1} ? b.val(unsqueeze->input(0))
                                                                       : b.squeeze(part, {-1});
  }
  return components;
}

/// Whether a component varies along just this axis of the indices, and along all of it.
bool spans(Val component, Val indices, std::int64_t axis) {
  const std::int64_t own = axis - (indices.rank() - 1 - component.rank());  // Components are aligned at the end.
  return component.long_axes() == Ints{own} && component.dim(own) == indices.dim(axis);
}

/// None unless the components that vary do so along the long axes of the indices, one each and in order.
std::optional<Grid> grid_of(Builder& b, const Match& node) {
  const Val indices = node.input(1);
  Ints varied = indices.long_axes();
  Ints units = indices.unit_axes();
  for (Ints* axes : {&varied, &units}) std::erase(*axes, indices.rank() - 1);  // That one holds the components.
  std::vector<Line> lines;
  Ints single;  // The lines of one place.
  auto axis = varied.begin();
  for (const Val whole : components_of(b, indices)) {
    const Val component = unrepeated(b, whole);
    if (component.long_axes().empty()) {
      single.push_back(std::ssize(lines));
    } else {
      if (axis == varied.end() || !spans(component, indices, *axis)) return std::nullopt;
      ++axis;
    }
    lines.push_back(line_of(b, component, b.dim(node.input(0), std::ssize(lines))));
  }
  if (lines.empty() || axis != varied.end()) return std::nullopt;
  const Val updates = node.input(2);
  return Grid{lines, units == single ? updates : b.unsqueeze(b.squeeze(updates, units), single)};
}

bool is_distinct(const Line& line) {
  return line.first || (line.places.is_constant() && are_distinct(line.places.ints()));
}

bool is_whole(const Line& line, Val x, int axis) { return line.first.is(0) && line.places.dim(0) == x.dim(axis); }

Val taken(Builder& b, Val x, int axis, const Line& line) {
  if (is_whole(line, x, axis)) return x;
  return line.first ? b.slice(x, axis, line.first, line.first + b.dim(line.places, 0)) : b.gather(x, line.places, axis);
}

Val stored_sources(Builder& b, const Ints& places, std::int64_t size) {
  Ints table = axes_from(0, size);
  for (std::int64_t k = 0; k < std::ssize(places); ++k) {
    if (places[k] < 0 || places[k] >= size) decline("an index is out of range");
    table[places[k]] = size + k;
  }
  return stored_positions(b, {size}, table);
}

/// `x` with `part` at distinct places, by Slice and Concat. Empty unless they form so few runs that this is smaller
/// than a table.
Val put_back_in_runs(Builder& b, Val x, int axis, const Ints& places, Val part) {
  constexpr std::int64_t kMostRuns = 7;
  constexpr std::int64_t kPlacesPerRun = 32;
  std::map<std::int64_t, std::pair<std::int64_t, std::int64_t>> runs;  // By place: where it begins and ends in `part`.
  for (std::int64_t begin = 0, end = 1; end <= std::ssize(places); ++end) {
    if (end < std::ssize(places) && places[end] == places[end - 1] + 1) continue;
    runs[places[begin]] = {begin, end};
    begin = end;
  }
  const std::int64_t size = x.dim(axis).value().value_or(Builder::kEnd);
  if (std::ssize(runs) > std::min(kMostRuns, size / kPlacesPerRun)) return {};
  Vals pieces;
  std::int64_t done = 0;
  for (const auto& [place, run] : runs) {
    if (place < done || place + run.second - run.first > size) decline("an index is out of range");
    if (place > done) pieces.push_back(b.slice(x, axis, done, place));
    pieces.push_back(b.slice(part, axis, run.first, run.second));
    done = place + run.second - run.first;
  }
  pieces.push_back(b.slice(x, axis, done));
  return b.concat(pieces, axis);
}

/// `x` with `part` at the line's places.
Val put_back(Builder& b, Val x, int axis, const Line& line, Val part) {
  if (is_whole(line, x, axis)) return part;
  if (line.first) {
    const Val end = line.first + b.dim(line.places, 0);
    return b.concat({b.slice(x, axis, 0, line.first), part, b.slice(x, axis, end)}, axis);
  }
  if (line.places.is_constant() && is_distinct(line)) {
    if (const Val joined = put_back_in_runs(b, x, axis, line.places.ints(), part)) return joined;
  }
  const Val size = b.dim(x, axis);
  const bool storable = line.places.is_constant() && size.is_constant() && size.number() <= kMostPositions;
  const Val from = storable ? stored_sources(b, line.places.ints(), x.size(axis)) : sources(b, line.places, 0, size);
  return b.gather(b.concat({x, part}, axis), from, axis);
}

/// Narrows `x` down to the grid one axis at a time, and then widens the updates back to `x`.
Val written(Builder& b, Val x, const Grid& grid, Op op) {
  if (op && !std::ranges::all_of(grid.lines, is_distinct)) return {};
  const int depth = static_cast<int>(grid.lines.size());
  Vals parts = {x};
  for (int axis = 0; axis < depth; ++axis) parts.push_back(taken(b, parts.back(), axis, grid.lines[axis]));
  Val result = op ? binary(op, parts.back(), grid.updates) : grid.updates;
  for (int axis = depth - 1; axis >= 0; --axis) result = put_back(b, parts[axis], axis, grid.lines[axis], result);
  return result;
}

Replacement scatter_grid(Builder& b, const Match& node) {
  const std::optional<Grid> grid = grid_of(b, node);
  const Val result = grid ? written(b, node.input(0), *grid, combining_op(node)) : Val();
  return result ? Replacement(result) : Replacement();
}

Replacement scatter_rows(Builder& b, const Match& node) {
  const auto [x, positions, updates] = rows_of(b, node);
  const Val result = written(b, x, {{line_of(b, positions, b.dim(x, 0))}, updates}, combining_op(node));
  return result ? Replacement(b.reshape(result, {b.dims(node.input(0))})) : Replacement();
}

}  // namespace

extern const Rule kScatterGrid = {
    .name = "scatter-grid",
    .ops = "ScatterND",
    .summary = "Turns an update of a slice into Slice and Concat.",
    .details = R"(
    x[:, 2:4] = v  ->  Concat<axis=1>(x[:, :2], v, x[:, 4:])
    x[:, ::2] = v  ->  Gather<axis=1>(Concat<axis=1>(x, v), [6, 1, 7, 3, 8, 5])

The indices must be a grid, with one list for each axis: a constant one, or one built from Range and Expand, as PyTorch
does for dynamic sizes.
)",
    .rewrite = scatter_grid,
};

extern const Rule kScatterRows = {
    .name = "scatter-rows",
    .ops = "ScatterND",
    .summary = "Gathers each row from the data or from the updates.",
    .details = R"(
    ScatterND(x[N], i[K, 1], v)  ->  Gather(Concat(x, v), source)

With constant indices, `source` is stored, unless a few Slices do instead. Otherwise it is found
 by comparing every index with every row, which takes
N * K elements, and gets a warning if that is many. Of several updates to one row, the last wins.
)",
    .rewrite = scatter_rows,
};

}  // namespace onnxfit
