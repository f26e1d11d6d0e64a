#include "io/foreign.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "support/text.h"

namespace onnxfit {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::size_t offset;
  std::string_view magic;
  std::string_view name;
  std::string_view way_out;
};

constexpr std::string_view kUnpack = "unpack it first";
constexpr std::string_view kFromTorch = "export the model with torch.onnx.export";
constexpr std::string_view kFromTensorFlow = "convert it with tf2onnx";
constexpr std::string_view kFromFramework = "export the model to ONNX from its framework";

constexpr auto kFormats = std::to_array<Format>({
    {0, "version https://git-lfs", "a Git LFS pointer", "run `git lfs pull` to get the model"},
    {0, "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46", "a PyTorch checkpoint", kFromTorch},
    {0, "\x80\x02", "a Python pickle, such as PyTorch writes", kFromFramework},
    {0, "\x80\x03", "a Python pickle, such as PyTorch writes", kFromFramework},
    {0, "\x80\x04", "a Python pickle, such as PyTorch writes", kFromFramework},
    {0, "\x80\x05", "a Python pickle, such as PyTorch writes", kFromFramework},
    {4, "TFL3", "a TFLite model", kFromTensorFlow},
    {4, "ORTM", "an ORT-format model", "use the .onnx file that it was made from"},
    {0, "\x89HDF", "an HDF5 file, such as Keras writes", kFromTensorFlow},
    {0, "GGUF", "a GGUF model", kFromFramework},
    {8, "{\"", "a safetensors file, which holds only weights", kFromFramework},
    {0, "\x1f\x8b", "a gzip file", kUnpack},
    {0, "\x28\xb5\x2f\xfd", "a Zstandard file", kUnpack},
    {1, "7zXZ\0"sv, "an xz file", kUnpack},
    {257, "ustar", "a tar archive", kUnpack},
});

std::string explain(std::string_view name, std::string_view way_out) {
  return cat("it is no ONNX model but ", name, "; ", way_out);
}

bool is_text(std::string_view head) {
  return std::ranges::all_of(head, [](unsigned char byte) { return byte >= 0x20 || std::isspace(byte); });
}

bool is_html(std::string_view head) {
  std::string lower(head);
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return lower.find("<!doctype html") != std::string::npos || lower.find("<html") != std::string::npos;
}

}  // namespace

std::optional<std::string> explain_foreign_file(std::string_view head) {
  if (head.empty()) return "the file is empty; download or export it again";
  if (head.starts_with("PK\x03\x04")) {
    // torch.save puts data.pkl first in its archive, and torch.jit.save a folder of that name.
    const bool torch =
        head.find("/data.pkl") != std::string_view::npos || head.find("/data/0") != std::string_view::npos;
    return torch ? explain("a PyTorch checkpoint", kFromTorch)
                 : explain("a zip archive, such as PyTorch or Keras writes", "unpack it, or export its model to ONNX");
  }
  for (const Format& format : kFormats) {
    if (head.substr(std::min(format.offset, head.size())).starts_with(format.magic)) {
      return explain(format.name, format.way_out);
    }
  }
  if (!is_text(head)) return std::nullopt;
  if (is_html(head)) return explain("an HTML page", "download the raw file, not the page that shows it");
  return explain("a text file", "if it spells a model, save that in binary form with onnx.save");
}

}  // namespace onnxfit
