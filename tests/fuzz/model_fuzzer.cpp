// A file is refused in one line, or else it loads, saves and loads again as the same model.
#include <fstream>
#include <optional>

#include "io/load.h"
#include "io/naming.h"
#include "io/proto.h"
#include "io/save.h"
#include "tests/fuzz/fuzz.h"

namespace onnxfit {
namespace {

std::optional<Model> load_or_refuse(const std::string& path) {
  try {
    return load_model(path);
  } catch (const InputError& error) {
    const std::string_view message = error.what();
    require(message.starts_with(path) && printable(message) == message, "an error is one line that names the file");
    return std::nullopt;
  }
}

}  // namespace

void fuzz(std::string_view input) {
  static const bool has_data = static_cast<bool>(std::ofstream("data") << std::string(8192, '\1'));
  require(has_data && std::ofstream("in.onnx", std::ios::binary) << input, "the folder is writable");
  const std::optional<Model> model = load_or_refuse("in.onnx");
  if (!model) return;
  const StagedModel staged = StagedModel::write(*model, "out.onnx");
  const Model again = load_model(staged.path());
  require(to_proto(*model).SerializeAsString() == to_proto(again).SerializeAsString(), "saving keeps the model");
}

}  // namespace onnxfit
