#include "zoo/footprint.h"

#include <algorithm>
#include <filesystem>

#include "io/load.h"

namespace onnxfit {
namespace {

/// Nodes take many times their bytes in the file. A file of any great size is mostly weights, which stay on disk.
constexpr std::int64_t kGraphBytesPerFileByte = 64;
constexpr std::int64_t kMostGraphBytes = std::int64_t{512} << 20;
/// ONNX Runtime holds the file, its own tensors, and copies that it has rearranged.
constexpr std::int64_t kCopiesOfWeights = 3;

/// External data included.
std::int64_t weight_bytes(const Model& model) {
  std::int64_t bytes = 0;
  const auto add = [&](const Graph& graph) {
    for (const Value* weight : graph.initializers()) bytes += weight->facts.constant->byte_size();
  };
  add(*model.graph);
  for_each_node(std::as_const(*model.graph), [&](const Node& node) {
    if (const auto* tensor = node.get<TensorPtr>("value")) bytes += (*tensor)->byte_size();
    for (const Graph* subgraph : node.subgraphs()) add(*subgraph);
  });
  return bytes;
}

}  // namespace

std::int64_t footprint(const Job& job) {
  try {
    const auto file = static_cast<std::int64_t>(std::filesystem::file_size(job.path));
    const std::int64_t graph = std::min(file, kMostGraphBytes / kGraphBytesPerFileByte) * kGraphBytesPerFileByte;
    const bool runs = !job.output.empty() && job.options.verify;
    return graph + (runs ? kCopiesOfWeights * weight_bytes(load_model(job.path)) : 0);
  } catch (const std::exception&) {
    return 0;  // The job will fail in the same way, and say why.
  }
}

}  // namespace onnxfit
