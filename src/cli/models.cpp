// The commands that take a fixed number of models: split and verify.
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/publish.h"
#include "pipeline/verify_files.h"
#include "splitter/split.h"

namespace onnxfit {

int run_split(const Arguments& arguments) {
  Listener listener;
  if (arguments.verbose) listener.trace = log_progress;
  return publish(split(arguments.models.at(0), arguments.output, arguments.options, listener), arguments);
}

int run_verify(const Arguments& arguments) {
  return publish(verify_files(arguments.models.at(0), arguments.models.at(1), arguments.options), arguments);
}

}  // namespace onnxfit
