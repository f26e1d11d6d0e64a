// Standard output carries the result, and standard error everything else.
#pragma once

#include <string_view>

#include "onnxfit/report.h"

namespace onnxfit {

/// Colour and width if standard output is a terminal, and neither otherwise.
TextStyle terminal_style();

/// Throws SystemError, unless all that is wrong is that nobody reads any more.
void print(std::string_view text);

/// Whether standard error is a terminal on which a line can be written over.
bool has_status_line();
/// Replaces that line, with as much of the text as there is room for.
void show_status(std::string_view text);

/// Each writes one line, in which nothing can act on a terminal.
void log_error(std::string_view message);
void log_warning(std::string_view message);
void log_progress(std::string_view message);

}  // namespace onnxfit
