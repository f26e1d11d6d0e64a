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

std::vector<std::string> precision_flags(const EngineBuilder& builder, const MixedPrecision& precision) {
  std::vector<std::string> flags = builder.mixed;
  std::vector<std::string> layers;
  for (const FloatNode& kept : precision.in_float32) {
    const bool must_stay = kept.code != "casts" && kept.code != "unsupported" && kept.code != "quantized";
    if (must_stay && kept.node.find(',') == std::string::npos) layers.push_back(kept.node + ":fp32");
  }
  if (!builder.float32_layers.empty() && !layers.empty())
    flags.push_back(cat(builder.float32_layers, "=", join(layers, ",")));
  return flags;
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

std::optional<Step> trtexec_step(const Job& job, const Model& model, const Graph* original,
                                 const std::optional<MixedPrecision>& precision) {
  const EngineBuilder& builder = job.target().info().builder;
  if (builder.program.empty()) return std::nullopt;
  Step step{"trtexec", "Build the engine:", shell_word(builder.program) + option("--onnx", job.output)};
  std::vector<std::string> flags = builder.flags;
  for (const DataType type : quantized_types(model)) {
    if (precision && builder.obeys_types) break;  // Flags for types contradict that.
    const auto flag = builder.quantized.find(type);
    if (flag != builder.quantized.end() && std::ranges::count(flags, flag->second) == 0) flags.push_back(flag->second);
  }
  if (precision) std::ranges::copy(precision_flags(builder, *precision), std::back_inserter(flags));
  for (const std::string& flag : flags) step.command += " " + shell_word(flag);

  const verify::Profile profile = verify::find_profile(model, original, job.options.verification, job.options.verify);
  if (!profile.extents.empty()) {
    step.message = cat("Build the engine, with the least, the usual and the greatest sizes of your own inputs",
                       profile.ran ? " (it ran at these usual ones):" : ":");
    step.command += cat(shapes_option("--minShapes", profile, &verify::Extent::least),
                        shapes_option("--optShapes", profile, &verify::Extent::usual),
                        shapes_option("--maxShapes", profile, &verify::Extent::most));
  }
  if (precision && !builder.obeys_types) {
    step.message.insert(0, cat(job.target().name(), " cannot be made to obey the model's types. ",
                               builder.float32_layers.empty()
                                   ? "It chooses each layer's own, so it may overflow where this model does not. "
                                   : "So the line names the nodes that must stay in float32. "));
  }
  step.command += option("--saveEngine", job.output.substr(0, job.output.rfind('.')) + ".engine");
  return step;
}

}  // namespace onnxfit
