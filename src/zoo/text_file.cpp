#include "zoo/text_file.h"

#include "io/file.h"
#include "onnxfit/error.h"
#include "support/text.h"

namespace onnxfit {

std::string read_text_file(const std::string& path, std::int64_t most_bytes) {
  Source source = Source::of_file(path);
  if (source.size() > most_bytes) throw InputError(cat("it is past the limit of ", most_bytes >> 20, " MiB"));
  std::string text;
  source.read(0, source.size(), [&](std::string_view block) { text += block; });
  return text;
}

}  // namespace onnxfit
