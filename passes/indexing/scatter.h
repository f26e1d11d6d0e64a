// Writing at indices, from ops that only read. The rules for ScatterND and ScatterElements share it.
#pragma once

#include "rewrite/builder.h"

namespace onnxfit {

/// A ScatterND on one axis: row `k` of `updates` goes to row `positions[k]` of `x`.
struct Rows {
  Val x, positions, updates;
};
/// The node with its indexed axes merged, and likewise the axes that list its indices. No position is negative.
Rows rows_of(Builder& b, const Match& scatter_nd);

/// The elementwise op of the node's `reduction`. Empty if it overwrites.
Op combining_op(const Match& scatter);

/// Whether ScatterElements' indices span all of its data, apart from its axis.
bool spans_data(const Match& scatter_elements);

bool are_distinct(Ints places);

/// Whether each of `indices` along `axis` names each of `size` places. The places are a new axis before that one.
Val hits(Builder& b, Val indices, int axis, Val size);

/// For each of `size` places along `axis`, `size + k` if the last index to name it is number `k`, and else its own
/// number: its position in Concat(data, updates).
Val sources(Builder& b, Val indices, int axis, Val size);

/// Sums `values` along `axis` into `size` places, each into the one that `targets` names. -1 leaves a value out.
Val add_up(Builder& b, Val values, int axis, const Ints& targets, std::int64_t size);

}  // namespace onnxfit
