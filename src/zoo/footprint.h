#pragma once

#include <cstdint>

#include "job/job.h"

namespace onnxfit {

/// A generous guess at the most bytes of memory that a job holds at once. It reads the model, so call it in a worker.
std::int64_t footprint(const Job& job);

}  // namespace onnxfit
