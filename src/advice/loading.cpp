#include "advice/loading.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {

std::optional<Step> loading_step(const Job& job) {
  const TargetInfo& info = job.target().info();
  if (info.builder.load.empty()) return std::nullopt;
  const std::string path = cat('"', absl::Utf8SafeCEscape(job.output), '"');  // Python reads C's escapes.
  const std::string script = absl::StrReplaceAll(join(info.builder.load, "; "), {{"{model}", path}});
  return Step{"load", cat("Load it with ", info.title, ":"), cat("python -c ", shell_word(script))};
}

}  // namespace onnxfit
