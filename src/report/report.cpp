#include "onnxfit/report.h"

#include <algorithm>
#include <array>

#include "report/formats.h"
#include "report/overview.h"

namespace onnxfit {
namespace {

struct Meaning {
  Status status;
  const char* name;
  int exit_code;
};

constexpr std::array<Meaning, 6> kMeanings = {{
    {Status::Fits, "fits", 0},
    {Status::Fixable, "fixable", 1},
    {Status::DoesNotFit, "does-not-fit", 1},
    {Status::BadInput, "error", 2},
    {Status::Mismatch, "mismatch", 3},
    {Status::Failed, "error", 4},
}};

const Meaning& meaning(Status status) { return *std::ranges::find(kMeanings, status, &Meaning::status); }

}  // namespace

std::string to_text(Status status) { return meaning(status).name; }

int exit_code(const Report& report, const ModelReport& model) {
  if (!model.failed_on.empty()) return 1;
  const int code = report.fixable_passes && model.status == Status::Fixable ? 0 : meaning(model.status).exit_code;
  return model.known_not_to_fit && code <= 1 ? 1 - code : code;
}

int exit_code(const Report& report) {
  int highest = 0;
  for (const ModelReport& model : report.models) highest = std::max(highest, exit_code(report, model));
  return highest;
}

std::string render(const Report& report, Format format, const TextStyle& style) {
  if (format == Format::Json) return as_json(report);
  if (format == Format::JUnit) return as_junit(report);
  if (format == Format::Dot) {
    std::string drawings;
    for (const ModelReport& model : report.models) drawings += model.drawing;
    return drawings;
  }
  return format == Format::Markdown ? as_markdown(overview(report, Summary::First))
                                    : as_text(overview(report, Summary::Last), style);
}

}  // namespace onnxfit
