#include "cli/publish.h"

#include <algorithm>

#include "cli/commands.h"
#include "cli/console.h"
#include "io/save.h"
#include "onnxfit/error.h"
#include "report/formats.h"

namespace onnxfit {
namespace {

/// An unreadable model has the same error for every target.
void log_errors(const Report& report) {
  std::string_view last;
  for (const ModelReport& model : report.models) {
    if (!model.error.empty() && model.error != last) log_error(model.error);
    last = model.error;
  }
}

std::string rendered(const Report& report, const std::optional<ShardLabel>& shard, Format format,
                     const TextStyle& style = {}) {
  return format == Format::Json ? as_json(report, shard) : render(report, format, style);
}

/// Returns whether all were written. One that fails does not keep the others, or standard output, from being.
bool write_reports(const Report& report, const std::optional<ShardLabel>& shard, const std::vector<ReportFile>& files) {
  bool written = true;
  for (const ReportFile& file : files) {
    try {
      write_file_safely(file.path, rendered(report, shard, file.format));
    } catch (const SystemError& error) {
      log_error(error.what());
      written = false;
    }
  }
  return written;
}

}  // namespace

int publish(const Report& report, const Arguments& arguments, const std::optional<ShardLabel>& shard) {
  log_errors(report);
  const bool written = write_reports(report, shard, arguments.reports);
  const auto is_same_error = [&](const ModelReport& model) {
    return !model.error.empty() && model.error == report.models.front().error;
  };
  if (arguments.format == Format::Text && !report.models.empty() && std::ranges::all_of(report.models, is_same_error)) {
    // The text would only repeat the error.
    const ModelReport& first = report.models.front();
    const auto stale = std::ranges::find(first.warnings, "stale-output", &Note::code);
    if (stale != first.warnings.end()) log_warning(stale->message);
  } else {
    print(rendered(report, shard, arguments.format, terminal_style()));
  }
  return written ? exit_code(report) : kFailed;
}

}  // namespace onnxfit
