#pragma once

#include <array>
#include <csignal>

namespace onnxfit::platform {

/// The signals by which a user or a job runner ends a program.
inline constexpr std::array kInterrupts = {SIGINT, SIGTERM, SIGHUP};

}  // namespace onnxfit::platform
