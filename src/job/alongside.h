#pragma once

#include <filesystem>
#include <future>
#include <string>

namespace onnxfit {

/// Starts work on a model file in a second thread, if the file is large enough to repay that. Otherwise, or if no
/// thread can be had, the work waits until its result is asked for. Get the result or drop it before verification,
/// which forks.
template <typename Work>
auto alongside(const std::string& path, Work work) {
  constexpr std::uintmax_t kLeastBytes = 256 << 10;
  std::error_code error;
  const bool large = std::filesystem::file_size(path, error) >= kLeastBytes && !error;
  return std::async(large ? std::launch::async | std::launch::deferred : std::launch::deferred, std::move(work));
}

}  // namespace onnxfit
