#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include "onnxfit/report.h"

namespace onnxfit {

/// Shows a batch's progress on standard error: as a bar on a terminal, and as a line for each model in a log.
class Progress {
 public:
  /// With `lines`, a terminal gets them too.
  Progress(std::size_t total, bool lines);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  /// Wipes the bar.
  ~Progress();

  void finished(const ModelReport& model, bool passed);

 private:
  using Clock = std::chrono::steady_clock;

  void draw(const std::string& last);

  std::size_t total_;
  std::size_t done_ = 0;
  std::size_t failed_ = 0;
  bool has_bar_;
  Clock::time_point next_draw_;
};

}  // namespace onnxfit
