#include "platform/host.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "onnxfit/error.h"
#include "support/text.h"

namespace onnxfit::platform {

void guard_standard_streams() {
  // A file that we open later would take a closed stream's number, and with it the messages meant for that stream.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
  std::signal(SIGPIPE, SIG_IGN);
}

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

int terminal_width(std::FILE* stream) {
  winsize window{};
  return ioctl(fileno(stream), TIOCGWINSZ, &window) == 0 ? window.ws_col : 0;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

void set_environment(const char* name, const char* value) { setenv(name, value, 1); }

std::string library_file(const std::string& name, int major_version) { return cat("lib", name, ".so.", major_version); }

void* load_function(const std::string& file, const char* name) {
  void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (!library) throw SystemError(dlerror());
  return dlsym(library, name);
}

}  // namespace onnxfit::platform
