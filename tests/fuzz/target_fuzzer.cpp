// A target file is refused, or else it can be printed as one that reads back as the same.
#include "target/target.h"
#include "tests/fuzz/fuzz.h"

namespace onnxfit {

void fuzz(std::string_view input) {
  const std::optional<Target> target = unless_refused([&] { return Target::parse(input); });
  if (!target) return;
  const std::string printed = target->to_toml();
  require(Target::parse(printed).to_toml() == printed, "a printed target reads back as the same");
}

}  // namespace onnxfit
