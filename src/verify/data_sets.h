// Reads what `--data` names.
#pragma once

#include <string>
#include <vector>

#include "onnxfit/note.h"
#include "verify/datum.h"
#include "verify/port.h"

namespace onnxfit::verify {

struct DataSet {
  std::string name;  ///< Its path.
  Data inputs;       ///< One for each input.
  Data expected;     ///< For any of the outputs.
};

/// `path` is a .npy or .npz file, or a folder. The .pb and .npy files of a folder are one set, and so is each .npz
/// file; folders within it are read likewise.
/// A set that does not suit fixed sizes, a fixed value or a retyped input is left out, with a note in `skipped`. So is
/// a file that looks like data and is of no format that we read. Throws InputError.
std::vector<DataSet> load_data_sets(const std::string& path, const Ports& inputs, const Graph& original,
                                    std::vector<Note>& skipped);

}  // namespace onnxfit::verify
