// How large the numbers in each tensor of a model get.
#pragma once

#include <string>
#include <unordered_map>

#include "precision/samples.h"

namespace onnxfit::precision {

/// By name, the largest finite magnitude in each float32 tensor of the main graph.
using Magnitudes = std::unordered_map<std::string, double>;

/// Throws Unmeasurable.
Magnitudes measure_magnitudes(const Model& model, const Samples& samples);

inline bool holds_floats(const Value* value) {
  return value && value->facts.type == DataType::Float && value->facts.container == Container::Tensor;
}

/// The largest finite magnitude among floats.
double magnitude_of(const Tensor& tensor);

/// Other inputs than those that were measured give other numbers, so a tensor must leave this much room.
inline constexpr double kHeadroom = 4;

}  // namespace onnxfit::precision
