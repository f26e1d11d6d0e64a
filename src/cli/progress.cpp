#include "cli/progress.h"

#include "cli/console.h"
#include "report/formats.h"
#include "support/text.h"

namespace onnxfit {
namespace {

constexpr std::size_t kBarCells = 24;
/// Only a run of many models finishes them faster than anyone can read.
constexpr std::size_t kMostUnthrottled = 200;
constexpr std::chrono::milliseconds kBetweenDraws(50);

}  // namespace

Progress::Progress(std::size_t total, bool lines) : total_(total), has_bar_(!lines && total > 0 && has_status_line()) {
  if (has_bar_) draw("");
}

Progress::~Progress() {
  if (has_bar_) show_status("");
}

void Progress::finished(const ModelReport& model, bool passed) {
  ++done_;
  if (!passed) ++failed_;
  if (!has_bar_) {
    log_progress(cat("[", done_, "/", total_, "] ", model.path, " for ", model.target, ": ", model.status));
  } else if (total_ <= kMostUnthrottled || Clock::now() >= next_draw_) {
    draw(model.path);
  }
}

void Progress::draw(const std::string& last) {
  next_draw_ = Clock::now() + kBetweenDraws;
  const std::size_t full = kBarCells * done_ / total_;
  show_status(cat("[", std::string(full, '#'), std::string(kBarCells - full, '-'), "] ", done_, "/", total_,
                  failed_ > 0 ? cat(", ", failed_, " failed") : "", "  ", last));
}

}  // namespace onnxfit
