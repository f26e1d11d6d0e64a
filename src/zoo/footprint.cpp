#include "zoo/footprint.h"

#include <algorithm>
#include <filesystem>

#include "io/load.h"
#include "verify/session.h"

namespace onnxfit {
namespace {

/// Nodes take many times their bytes in the file. A file of any great size is mostly weights, which stay on disk.
constexpr std::int64_t kGraphBytesPerFileByte = 64;
constexpr std::int64_t kMostGraphBytes = std::int64_t{512} << 20;

/// What verification allows ONNX Runtime for this model's weights, external ones included.
std::int64_t bytes_to_run(const Model& model) { return Program::on_disk(model).most_bytes - Program().most_bytes; }

}  // namespace

std::int64_t footprint(const Job& job) {
  try {
    const auto file = static_cast<std::int64_t>(std::filesystem::file_size(job.path));
    const std::int64_t graph = std::min(file, kMostGraphBytes / kGraphBytesPerFileByte) * kGraphBytesPerFileByte;
    const bool runs = !job.output.empty() && job.options.verify;
    return graph + (runs ? bytes_to_run(load_model(job.path)) : 0);
  } catch (const std::exception&) {
    return 0;  // The job will fail in the same way, and say why.
  }
}

}  // namespace onnxfit
