#pragma once

#include <optional>
#include <string>

#include "verify/datum.h"

namespace onnxfit {

/// Floats agree if |actual - expected| <= atol + rtol * |expected|.
struct Tolerance {
  std::optional<double> rtol;  ///< By default it follows the coarsest of the two tensors' types and `computed_in`.
  std::optional<double> atol;  ///< By default it follows that type, and the typical size of the expected elements.
  DataType computed_in = DataType::Double;
  double slack = 0;  ///< Added to `atol`.
};

/// Of two types, the float type that rounds more. Double if neither is one.
DataType coarser(DataType a, DataType b);

/// How `actual` differs from `expected`, in a few words, or none if they agree. Their element types may differ.
/// NaN equals NaN. Integers, bools and strings must be equal.
std::optional<std::string> difference(const Datum& expected, const Datum& actual, const Tolerance& tolerance = {});

/// The same for every name in `expected`: the first difference, and where it is.
std::optional<std::string> difference(const Data& expected, const Data& actual, const Tolerance& tolerance = {});

}  // namespace onnxfit
