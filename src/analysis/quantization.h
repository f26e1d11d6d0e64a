// What a graph tells of its quantized tensors and layers.
#pragma once

#include <optional>

#include "graph/graph.h"

namespace onnxfit {

/// The real numbers that the levels of a tensor stand for, where one scale and one zero point serve all of it.
struct Grid {
  DataType type;  ///< Of the levels.
  double step;
  double zero;

  double real(double level) const { return (level - zero) * step; }
  Range range() const { return {real(integer_range(type).min), real(integer_range(type).max)}; }
  bool operator==(const Grid&) const = default;
};

/// Whether it is an integer type of 8 or 16 bits, as activations are quantized to.
bool is_level_type(DataType type);

/// The grid that a node reads, if it is a DequantizeLinear, or else the one that it quantizes its result to.
/// None for other nodes, and unless the scale and the zero point are constant and single.
std::optional<Grid> grid_of(const Node& node);

/// Whether the node rounds numbers to levels.
bool quantizes(const Node& node);

/// The DequantizeLinear whose result this is, but for views and transposes. Null if there is none.
Node* dequantizer_of(const Value* value);

/// Whether the node is a convolution, a matrix product or the like that a backend can run in integers: an integer op,
/// or a float one of which both operands are dequantized.
bool is_quantized_layer(const Node& node);
std::int64_t count_quantized_layers(const Graph& graph);

/// Whether the node's op is one that only a quantized model has.
bool is_quantized_op(const Node& node);

}  // namespace onnxfit
