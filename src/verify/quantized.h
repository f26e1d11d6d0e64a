// Holding one step of a quantized model against its rewrite.
#pragma once

#include <optional>
#include <string>

#include "verify/part.h"

namespace onnxfit::verify {

/// Whether the tensor holds levels or the numbers that they stand for, or is about to be quantized.
bool is_near_quantization(const Value& value);

/// What the original computed for `value`, in the terms in which the rewritten model gave `actual` under that name: as
/// the levels of the other 8-bit type, or as the numbers that the levels stand for. Any other tensor stays as it is.
Datum in_terms_of(const Value& value, const Datum& expected, const Datum& actual);

/// The node among these, the nearest first, whose rounding may meet a tie. Its first input is what it rounds.
const Node* nearest_rounding(const std::vector<const Node*>& nodes);

/// Whether the two differ only by one level of `value`, and only where `rounding` was given a number halfway between
/// two. Without such a node, the differences must be rare instead.
bool differs_only_at_ties(const Value& value, const Datum& expected, const Datum& actual, const Node* rounding,
                          const Datum& unrounded);

/// Whether `actual` is as near to the numbers of the quantized `value` as one that skips the rounding must be.
bool differs_only_by_rounding(const Value& value, const Datum& expected, const Datum& actual);

/// Moves each tensor of `data` that the graph quantizes dynamically onto the grid that it would get, so that the
/// rounding changes nothing. Returns whether there was any.
bool put_on_dynamic_grids(const Graph& graph, Data& data);

/// If `value` is the int32 sums of a layer times a scale, that scale. A bias that the layer rounds is off by up to one.
const Value* scale_of_sums(const Value& value);

/// Whether the node quantizes where no tensor of the main graph shows it: in a subgraph, or between its own steps.
bool quantizes_out_of_sight(const Node& node);

/// The norm of the differences between the float outputs, as a share of that of the expected ones. The largest counts.
double drift(const Data& expected, const Data& actual);

}  // namespace onnxfit::verify
