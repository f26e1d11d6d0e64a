// Sizes at which a model runs, for a command that the user will paste and edit.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "graph/model.h"
#include "onnxfit/options.h"
#include "verify/datum.h"

namespace onnxfit::verify {

/// The sizes of an input, or the elements of one that holds sizes.
struct Extent {
  std::string name;
  Ints least;
  Ints usual;
  Ints most;
};

struct Profile {
  std::vector<Extent> extents;
  bool ran = false;  ///< The model was seen to run at the usual sizes.
};

/// The usual sizes of each input that has a known rank and a dynamic size. The model is not run.
std::vector<Extent> usual_extents(const Model& model);
/// The same for the original, within the sizes that the rewritten model has fixed.
std::vector<Extent> usual_extents(const Model& original, const Model& rewritten);

/// The sizes of the dynamic tensors of an analysed model that follow from the usual sizes of these inputs.
std::unordered_map<const Value*, Ints> sizes_at(const Model& model, const std::vector<Extent>& inputs);

/// For those inputs of an analysed model, and for those that hold sizes. It follows the sets of `options.data`, which
/// are read for the graph that they are `meant_for`; with null, it does without. With `run`, it takes the first sizes
/// at which the model really runs.
Profile find_profile(const Model& model, const Graph* meant_for, const VerifyOptions& options, bool run);

/// The sizes that the dynamic tensors of the main graph have in one run, on the first set of data or on plausible
/// inputs. Empty if the model does not run.
std::unordered_map<const Value*, Ints> sizes_in_run(const Model& model, const Graph* meant_for,
                                                    const VerifyOptions& options);

/// Generated inputs at the usual sizes. None if they cannot be made.
std::optional<Data> plausible_inputs(const Model& model, std::uint64_t seed);

/// Values for some small inputs of an analysed model: those of `options.data`, or else sizes that suit the ops that
/// read them, a number that they are tested for, or 1.
Data usual_values(const Model& model, const std::vector<const Value*>& inputs, const VerifyOptions& options);

}  // namespace onnxfit::verify
