#pragma once

#include <optional>
#include <string>

#include "job/job.h"

namespace onnxfit {

/// A job as one of many. The tasks of one model are neighbours.
struct Task {
  Job job;
  std::string name;  ///< The model's place in the zoo, which is the same wherever the zoo is kept.
  bool known_not_to_fit = false;
  std::optional<double> timeout;  ///< In seconds.
};

}  // namespace onnxfit
