// What a model says of the sizes that were made fixed in it, so that it can be compared with its original.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/model.h"

namespace onnxfit {

/// An axis of an output that has its real rows first, and zeros after.
struct PaddedAxis {
  std::string output;
  int axis = 0;
  std::string count;  ///< The output that holds the number of real rows.
};

/// These two keep it in the model's metadata. Entries that name no outputs of it are passed over.
void note_padded_axis(Model& model, const PaddedAxis& padded);
std::vector<PaddedAxis> padded_axes(const Model& model);

Note max_rows_assumption(std::int64_t rows);
Note max_boxes_assumption(std::int64_t boxes);
Note max_candidates_assumption(std::int64_t boxes);
/// The number in the one of those assumptions that has this code, if it is among them.
std::optional<std::int64_t> assumed_most(const std::vector<Note>& assumptions, std::string_view code);

}  // namespace onnxfit
