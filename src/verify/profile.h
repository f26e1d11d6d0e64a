// Sizes at which a model runs, for a command that the user will paste and edit.
#pragma once

#include <string>
#include <vector>

#include "graph/model.h"
#include "onnxfit/options.h"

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

/// For those inputs of an analysed model, and for those that hold sizes. It follows the sets of `options.data` if
/// there are any. With `run`, it takes the first sizes at which the model really runs.
Profile find_profile(const Model& model, const VerifyOptions& options, bool run);

}  // namespace onnxfit::verify
