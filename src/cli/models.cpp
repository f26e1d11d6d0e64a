// The commands that report on models: convert, check, split and verify.
#include <algorithm>

#include "cli/commands.h"
#include "cli/console.h"
#include "io/save.h"
#include "onnxfit/onnxfit.h"
#include "pipeline/batch.h"
#include "pipeline/split.h"
#include "pipeline/verify_files.h"
#include "report/formats.h"
#include "support/text.h"

namespace onnxfit {
namespace {

Listener listener(const Arguments& arguments) {
  Listener listener;
  if (arguments.verbose) listener.trace = log_progress;
  if (!is_batch(arguments.models)) return listener;
  listener.finished = [](const ModelReport& model, std::size_t done, std::size_t total) {
    log_progress(cat("[", done, "/", total, "] ", model.path, " for ", model.target, ": ", model.status));
  };
  return listener;
}

/// An unreadable model has the same error for every target.
void log_errors(const Report& report) {
  std::string_view last;
  for (const ModelReport& model : report.models) {
    if (!model.error.empty() && model.error != last) log_error(model.error);
    last = model.error;
  }
}

/// Returns whether all were written. One that fails does not keep the others, or standard output, from being.
bool write_reports(const Report& report, const std::vector<ReportFile>& files) {
  bool written = true;
  for (const ReportFile& file : files) {
    try {
      write_file_safely(file.path, render(report, file.format));
    } catch (const SystemError& error) {
      log_error(error.what());
      written = false;
    }
  }
  return written;
}

int publish(Report report, const Arguments& arguments) {
  report.fixable_passes = arguments.fixable_passes;
  log_errors(report);
  const bool written = write_reports(report, arguments.reports);
  const ModelReport& first = report.models.front();
  const auto is_same_error = [&](const ModelReport& model) {
    return !model.error.empty() && model.error == first.error;
  };
  if (arguments.format == Format::Text && std::ranges::all_of(report.models, is_same_error)) {
    // The text would only repeat the error.
    const auto stale = std::ranges::find(first.warnings, "stale-output", &Note::code);
    if (stale != first.warnings.end()) log_warning(stale->message);
  } else {
    print(render(report, arguments.format, terminal_style()));
  }
  return written ? exit_code(report) : kFailed;
}

}  // namespace

int run_convert(const Arguments& arguments) {
  return publish(convert(arguments.models, arguments.output, arguments.options, listener(arguments)), arguments);
}

int run_check(const Arguments& arguments) {
  return publish(check(arguments.models, arguments.options, listener(arguments)), arguments);
}

int run_split(const Arguments& arguments) {
  return publish(split(arguments.models.at(0), arguments.output, arguments.options, listener(arguments)), arguments);
}

int run_verify(const Arguments& arguments) {
  return publish(verify_files(arguments.models.at(0), arguments.models.at(1), arguments.options.verification),
                 arguments);
}

}  // namespace onnxfit
