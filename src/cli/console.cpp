#include "cli/console.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "onnxfit/error.h"
#include "platform/host.h"
#include "support/printable.h"

namespace onnxfit {
namespace {

/// Longer lines are hard to read, however wide the window.
constexpr int kWidestText = 120;
constexpr int kUsualWidth = 80;

bool is_smart_terminal(std::FILE* stream) {
  return platform::is_terminal(stream) && platform::environment("TERM") != "dumb";
}

bool takes_colour(std::FILE* stream) { return is_smart_terminal(stream) && platform::environment("NO_COLOR").empty(); }

void log(spdlog::level::level_enum level, std::string_view message) {
  static spdlog::logger logger("onnxfit",
                               std::make_shared<spdlog::sinks::stderr_color_sink_st>(
                                   takes_colour(stderr) ? spdlog::color_mode::always : spdlog::color_mode::never));
  logger.set_pattern(level == spdlog::level::info ? "%v" : "%n: %^%l:%$ %v");
  const std::string line = printable(message);
  logger.log(level, spdlog::string_view_t(line));
}

}  // namespace

TextStyle terminal_style() { return {takes_colour(stdout), std::min(platform::terminal_width(stdout), kWidestText)}; }

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  if (errno != EPIPE) throw SystemError("cannot write to standard output: " + std::generic_category().message(errno));
}

bool has_status_line() { return is_smart_terminal(stderr); }

void show_status(std::string_view text) {
  const int width = platform::terminal_width(stderr);
  std::string line = printable(text);
  // No character is wider than its bytes are many, so the line cannot wrap.
  std::size_t end = std::min<std::size_t>(line.size(), (width > 0 ? width : kUsualWidth) - 1);
  while ((line[end] & 0xC0) == 0x80) --end;
  line.resize(end);
  std::fputs(("\r" + line + "\x1b[K").c_str(), stderr);
}

void log_error(std::string_view message) { log(spdlog::level::err, message); }
void log_warning(std::string_view message) { log(spdlog::level::warn, message); }
void log_progress(std::string_view message) { log(spdlog::level::info, message); }

}  // namespace onnxfit
