// How much of the machine this process may really use. `root` is the folder that holds proc and sys.
#pragma once

#include <cstdint>
#include <string>

namespace onnxfit::platform {

/// Its affinity mask, cut down to the CPU quota of its control group and of those above. At least 1.
int usable_cores(const std::string& root = "/");

/// In bytes: the least of what the machine has available and what its control groups have left.
std::int64_t usable_memory(const std::string& root = "/");

}  // namespace onnxfit::platform
