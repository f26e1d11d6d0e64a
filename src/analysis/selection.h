// Recognises what exporters make of `x[mask]`: a tensor compacted to the places where a mask is true.
#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace onnxfit {

/// `data[:, ..., mask]`, where the mask covers as many axes as it has, from `axis` on.
struct Selection {
  Value* data = nullptr;
  Value* mask = nullptr;
  int axis = 0;
  std::vector<const Node*> nodes;  ///< The nodes that spell it.
};

/// The node that computes `value`, if it is one of these ops. Takes null.
Node* produced_by(const Value* value, const OpSet& ops);

/// The operator that PyTorch's fallback left in this node ("index"), in either of its domains; otherwise "".
std::string_view aten_operator(const Node& node);

/// If `positions` is `Transpose(NonZero(mask))`, the NonZero node.
Node* nonzero_behind(const Value* positions);

/// Reads every form: GatherND or Gather of NonZero's positions, and ATen's `index`.
std::optional<Selection> as_selection(const Value& value);

/// A selection from which `value` follows through elementwise ops alone.
std::optional<Selection> selection_behind(const Value& value);

/// The mask before any Cast or Identity that leaves its truth as it is.
Value* plain_mask(Value* mask);
/// Whether the two are the same mask, though it may have been computed twice.
bool same_mask(Value* a, Value* b);
/// Whether `condition` is `mask`, perhaps with axes of size 1 appended.
bool is_padded_mask(Value* condition, Value* mask);

/// PyTorch's dynamo exporter writes `x[m] = z[m]` as `Where(m, z[m], x)`. That loads, and fails when it runs.
bool is_broken_masked_where(const Node& node);

}  // namespace onnxfit
