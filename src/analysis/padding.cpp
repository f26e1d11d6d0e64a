#include "analysis/padding.h"

#include <algorithm>
#include <charconv>

#include "support/text.h"

namespace onnxfit {
namespace {

// It has a line for each axis: the output, the axis and the count, with tabs between.
constexpr std::string_view kPaddedOutputs = "onnxfit.padded_outputs";

std::optional<std::int64_t> first_number(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
  std::int64_t number = 0;
  return std::from_chars(text.begin(), text.end(), number).ec == std::errc() ? std::optional(number) : std::nullopt;
}

}  // namespace

void note_padded_axis(Model& model, const PaddedAxis& padded) {
  std::string& lines = model.metadata_entry(kPaddedOutputs);
  lines += cat(lines.empty() ? "" : "\n", padded.output, "\t", padded.axis, "\t", padded.count);
}

std::vector<PaddedAxis> padded_axes(const Model& model) {
  const auto is_output = [&](const std::string& name) {
    return std::ranges::count(model.graph->outputs(), name, &Value::name) > 0;
  };
  std::vector<PaddedAxis> axes;
  for (const std::string& line : split(model.metadata_value(kPaddedOutputs), '\n')) {
    const std::vector<std::string> fields = split(line, '\t');
    const std::optional<std::int64_t> axis = fields.size() == 3 ? first_number(fields[1]) : std::nullopt;
    if (axis && is_output(fields[0]) && is_output(fields[2]))
      axes.push_back({fields[0], static_cast<int>(*axis), fields[2]});
  }
  return axes;
}

Note max_rows_assumption(std::int64_t rows) {
  return {"max-rows", cat("no size that depends on the data is above ", rows, "; rows past that are dropped")};
}

Note max_boxes_assumption(std::int64_t boxes) {
  return {"max-boxes", cat("NonMaxSuppression keeps at most ", boxes,
                           " boxes for an image and class; past that, those with the lowest scores are dropped")};
}

Note max_candidates_assumption(std::int64_t boxes) {
  return {"max-candidates", cat("at most ", boxes, " boxes of an image and class pass NonMaxSuppression's score ",
                                "threshold; past that, those with the lowest scores take no part")};
}

std::optional<std::int64_t> assumed_most(const std::vector<Note>& assumptions, std::string_view code) {
  const auto found = std::ranges::find(assumptions, code, &Note::code);
  return found == assumptions.end() ? std::nullopt : first_number(found->message);
}

}  // namespace onnxfit
