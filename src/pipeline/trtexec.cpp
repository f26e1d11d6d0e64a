#include "pipeline/trtexec.h"

#include <map>

#include "io/load.h"
#include "pipeline/example_sizes.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

constexpr std::int64_t kLargestBatch = 8;

/// Sizes of one name must stay equal, so one that also occurs on a later axis is left alone.
std::vector<NamedShape> with_largest_batch(std::vector<NamedShape> shapes, const Model& model) {
  std::map<std::string, Shape> declared;
  std::map<std::string, bool> only_leads;
  for (const Value* input : fed_inputs(*model.graph)) {
    const Shape& shape = declared[input->name] = input->facts.shape.value_or(Shape{});
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      only_leads.try_emplace(shape[axis].name(), true).first->second &= axis == 0;
    }
  }
  for (NamedShape& named : shapes) {
    const Dim& batch = declared.at(named.name).front();
    if (!batch.is_static() && (batch.name().empty() || only_leads.at(batch.name())))
      named.shape.front() = kLargestBatch;
  }
  return shapes;
}

std::string option(std::string_view name, const std::string& value) { return cat(" ", name, "=", shell_word(value)); }

}  // namespace

std::optional<Step> trtexec_step(const Job& job, const Model& model, const std::string& saved_path) {
  const TargetInfo& target = job.target().info();
  if (target.family != "tensorrt") return std::nullopt;
  Step step{"trtexec", "Build the engine:", "trtexec" + option("--onnx", job.output)};
  if (target.version.starts_with("7.")) step.command += " --explicitBatch";
  const std::vector<NamedShape> shapes = example_sizes(model, [&] { return load_model(saved_path); });
  if (!shapes.empty()) {
    step.message = "Build the engine, with the least, the usual and the greatest sizes of your own inputs:";
    step.command += cat(option("--minShapes", join(shapes, ",")), option("--optShapes", join(shapes, ",")),
                        option("--maxShapes", join(with_largest_batch(shapes, model), ",")));
  }
  step.command += option("--saveEngine", job.output.substr(0, job.output.rfind('.')) + ".engine");
  return step;
}

}  // namespace onnxfit
