// What the simplifications look for in the nodes upstream.
#pragma once

#include <optional>

#include "rewrite/builder.h"

namespace onnxfit {

/// The node that computes `x`, if it is one of these ops. The rule gives up if that node has parts that are not known.
std::optional<Match> source_of(Val x, const OpSet& ops);

/// Whether it is stored in the file. What a DequantizeLinear gives is constant too, and must stay as it is.
inline bool is_weight(Val x) { return x.is_constant() && x.value()->is_stored(); }

/// Whether it is a small constant whose elements are all `number`.
bool is_all(Val x, double number);

/// The one element of a weight, if broadcasting with it adds no axis to `other`.
std::optional<double> single_number(Val x, Val other);

/// Whether an exporter's constant means `number`, to the digits that float32 has.
bool is_about(std::optional<double> constant, double number);

/// The two operands of a node, with the one that is a weight last. Both are empty unless just one is.
struct WithWeight {
  Val x, weight;
};
WithWeight with_weight(const Match& node);

/// A tree of Mul nodes, of Div nodes by numbers, and of squares and cubes.
struct Product {
  double scale = 1;
  Vals factors;

  /// It does not look into `whole`.
  static Product of(const Match& node, Val whole = {});
  static Product of(Val x, Val whole = {});

  /// Whether the factors are just these, in any order.
  bool has(const Vals& wanted) const;
};

}  // namespace onnxfit
