// The further attempt for a model in which sizes that depend on the data stand in the way.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "rewrite/fit.h"

namespace onnxfit {

/// What such an attempt asks of the rule that holds tensors at their bounds, and its answer.
struct Bounding {
  std::set<int> stuck;  ///< The origins of the nodes with such sizes that the earlier attempt left refused.
  bool pad_outputs = false;
  std::optional<std::int64_t> max_rows;
  bool adds_plugins = true;
  /// Whether to write out only the first turns of a loop. That shows quickly whether the target would take them all.
  bool may_abridge = true;

  bool applied = false;
  bool abridged = false;  ///< The result is then good for nothing but its obstacles.
  std::string failure;    ///< Why not: "rule ... declines, because ...".
};

/// Whether the obstacle is a node with a size that depends on the data.
bool has_size_from_data(const Obstacle& obstacle);
/// Whether --pad-outputs asks for a change to this analysed model.
bool has_outputs_to_pad(const Model& model, const FitOptions& options);

/// The attempt without bounds, or that with them if it is needed and works. Otherwise the first tells why it does not.
/// `helped` is set to the stuck nodes when bounds work. Later calls for the model then start with bounds.
Fitted with_bounds(const FitOptions& options, std::set<int>& helped, const std::function<Fitted(Bounding*)>& attempt);

}  // namespace onnxfit
