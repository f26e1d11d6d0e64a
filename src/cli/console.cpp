#include "cli/console.h"

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "onnxfit/error.h"
#include "support/printable.h"

namespace onnxfit {
namespace {

/// Longer lines are hard to read, however wide the window.
constexpr int kWidestText = 120;
constexpr int kUsualWidth = 80;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

bool takes_colour(int stream) {
  return isatty(stream) != 0 && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
}

void log(spdlog::level::level_enum level, std::string_view message) {
  static spdlog::logger logger(
      "onnxfit", std::make_shared<spdlog::sinks::stderr_color_sink_st>(
                     takes_colour(STDERR_FILENO) ? spdlog::color_mode::always : spdlog::color_mode::never));
  logger.set_pattern(level == spdlog::level::info ? "%v" : "%n: %^%l:%$ %v");
  const std::string line = printable(message);
  logger.log(level, spdlog::string_view_t(line));
}

}  // namespace

void prepare_console() {
  // A file that we open later would take a closed stream's number, and with it the messages meant for that stream.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
  std::signal(SIGPIPE, SIG_IGN);
}

TextStyle terminal_style() {
  winsize window{};
  const bool has_size = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0;
  return {takes_colour(STDOUT_FILENO), has_size ? std::min<int>(window.ws_col, kWidestText) : 0};
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  if (errno != EPIPE) throw SystemError("cannot write to standard output: " + std::generic_category().message(errno));
}

bool has_status_line() { return isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb"; }

void show_status(std::string_view text) {
  winsize window{};
  const bool has_size = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
  std::string line = printable(text);
  // No character is wider than its bytes are many, so the line cannot wrap.
  std::size_t end = std::min<std::size_t>(line.size(), (has_size ? window.ws_col : kUsualWidth) - 1);
  while ((line[end] & 0xC0) == 0x80) --end;
  line.resize(end);
  std::fputs(("\r" + line + "\x1b[K").c_str(), stderr);
}

void log_error(std::string_view message) { log(spdlog::level::err, message); }
void log_warning(std::string_view message) { log(spdlog::level::warn, message); }
void log_progress(std::string_view message) { log(spdlog::level::info, message); }

}  // namespace onnxfit
