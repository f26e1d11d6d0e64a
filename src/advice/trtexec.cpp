#include "advice/trtexec.h"

#include <algorithm>
#include <set>

#include "options/shape_option.h"
#include "support/text.h"
#include "support/wording.h"
#include "verify/profile.h"

namespace onnxfit {
namespace {

std::set<DataType> quantized_types(const Model& model) {
  std::set<DataType> types;
  for_each_node(std::as_const(*model.graph), [&](const Node& node) {
    if (node.is("QuantizeLinear") && node.output()) types.insert(node.output()->facts.type);
    if (node.is("DequantizeLinear") && node.input(0)) types.insert(node.input(0)->facts.type);
  });
  return types;
}

std::string option(std::string_view name, const std::string& value) { return cat(" ", name, "=", shell_word(value)); }

std::string shapes_option(std::string_view name, const verify::Profile& profile, Ints verify::Extent::* sizes) {
  std::vector<NamedShape> shapes;
  shapes.reserve(profile.extents.size());
  for (const verify::Extent& extent : profile.extents) {
    shapes.push_back({extent.name, {(extent.*sizes).begin(), (extent.*sizes).end()}});
  }
  return option(name, join(shapes, ","));
}

}  // namespace

std::optional<Step> trtexec_step(const Job& job, const Model& model, const Graph* original) {
  const EngineBuilder& builder = job.target().info().builder;
  if (builder.program.empty()) return std::nullopt;
  Step step{"trtexec", "Build the engine:", shell_word(builder.program) + option("--onnx", job.output)};
  std::vector<std::string> flags = builder.flags;
  for (const DataType type : quantized_types(model)) {
    const auto flag = builder.quantized.find(type);
    if (flag != builder.quantized.end() && std::ranges::count(flags, flag->second) == 0) flags.push_back(flag->second);
  }
  for (const std::string& flag : flags) step.command += " " + shell_word(flag);

  const verify::Profile profile = verify::find_profile(model, original, job.options.verification, job.options.verify);
  if (!profile.extents.empty()) {
    step.message = cat("Build the engine, with the least, the usual and the greatest sizes of your own inputs",
                       profile.ran ? " (it ran at these usual ones):" : ":");
    step.command += cat(shapes_option("--minShapes", profile, &verify::Extent::least),
                        shapes_option("--optShapes", profile, &verify::Extent::usual),
                        shapes_option("--maxShapes", profile, &verify::Extent::most));
  }
  step.command += option("--saveEngine", job.output.substr(0, job.output.rfind('.')) + ".engine");
  return step;
}

}  // namespace onnxfit
