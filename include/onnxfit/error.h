#pragma once

#include <stdexcept>

namespace onnxfit {

/// The user gave something unusable: a wrong option, or an unreadable model or target file. Exit code 2.
/// The message is one line that names the file, the cause and the way out.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The machine let us down: a full disk, a read-only folder, too little memory. Exit code 4.
class SystemError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace onnxfit
