// The program's surroundings: its standard streams, its environment, and the libraries that it opens.
#pragma once

#include <cstdio>
#include <string>

namespace onnxfit::platform {

/// Makes a closed standard stream harmless, and a write that nobody reads any more fail with EPIPE.
void guard_standard_streams();
bool is_terminal(std::FILE* stream);
/// The columns of the stream's terminal, or 0 if that is not known.
int terminal_width(std::FILE* stream);

/// An environment variable's value, which is empty if it is not set.
std::string environment(const char* name);
void set_environment(const char* name, const char* value);

/// How the system names the file of a shared library, such as "libz.so.1".
std::string library_file(const std::string& name, int major_version);
/// Opens a shared library for the rest of the process's life, and returns one of its functions, or null if it has none
/// of that name. Throws SystemError with the system's words if the library cannot be opened.
void* load_function(const std::string& file, const char* name);

}  // namespace onnxfit::platform
