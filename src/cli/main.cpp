#include "cli/commands.h"
#include "cli/console.h"
#include "onnxfit/error.h"
#include "platform/file.h"
#include "platform/host.h"

int main(int argc, char** argv) {
  using namespace onnxfit;
  platform::guard_standard_streams();
  platform::remove_temporaries_on_signals();
  try {
    const Arguments arguments = parse_arguments(argc, argv);
    return arguments.command(arguments);
  } catch (const InputError& error) {
    log_error(error.what());
    return kWrongUsage;
  } catch (const std::bad_alloc&) {
    log_error("out of memory");
  } catch (const std::exception& error) {
    log_error(error.what());
  }
  return kFailed;
}
