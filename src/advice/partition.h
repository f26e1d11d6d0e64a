// Finds the largest part of a model that can be made to fit.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/queries.h"
#include "job/job.h"
#include "split/division.h"

namespace onnxfit {

struct Partition {
  Model whole;                              ///< With the sizes that the options fix. The pieces point into it.
  std::vector<Piece> pieces;                ///< In running order. Just one is the target's.
  Fitted fitted;                            ///< That one, rewritten. It has no obstacles.
  std::map<std::string, DataType> retyped;  ///< With --allow-retype, the types in which its tensors now pass.
  bool work_known = true;                   ///< If not, the pieces' shares depend on sizes that only a run would show.
};

/// `fitted` is the job's attempt at the whole model, which has obstacles. None if nothing that is worth running fits,
/// or only less than `least_share` of the work.
std::optional<Partition> find_partition(const Job& job, const Fitted& fitted, double least_share = 0);

/// The job for what runs the parts around the target's: the newest ONNX Runtime that there is a table for. It has none
/// of the options that are about the target, and `targets` must be as plain.
Job host_job(Job job, Targets& targets);

/// A piece that is not the target's, rewritten for a `host_job`. What ONNX Runtime takes stays as the model has it.
Fitted fit_for_host(Job host, const Partition& partition, const Piece& piece);

/// Whether ONNX Runtime, going by its table, loads the pieces that the cut leaves to it.
bool host_takes_rest(const Job& job, const Partition& partition);

/// What a report says of the pieces. They have no files yet.
std::vector<Part> parts_of(const Partition& partition);

}  // namespace onnxfit
