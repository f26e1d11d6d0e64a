#include <algorithm>

#include "passes/types/regions.h"
#include "support/text.h"
#include "support/wording.h"
#include "target/legality.h"

namespace onnxfit {

extern const Rule kDropZipMap;

namespace {

/// The ZipMap that makes this value, perhaps through Identity nodes.
const Node* zip_map_behind(const Value& value) {
  const Node* node = value.producer();
  while (node && node->is("Identity") && node->input(0)) node = node->input(0)->producer();
  return node && node->is("ai.onnx.ml::ZipMap") && node->input(0) ? node : nullptr;
}

std::vector<std::string> class_labels(const Node& zip_map) {
  std::vector<std::string> labels;
  if (const auto* texts = zip_map.get<std::vector<std::string>>("classlabels_strings")) {
    for (const std::string& text : *texts) labels.push_back(quote(text));
  } else if (const auto* numbers = zip_map.get<Ints>("classlabels_int64s")) {
    for (const std::int64_t number : *numbers) labels.push_back(to_text(number));
  }
  return labels;
}

bool drop_zip_map(PassContext& context) {
  if (!context.retype) return false;
  std::set<const Value*> refused;
  for (const Finding& finding : review_frame(context.model, context.setting.target)) {
    if (!finding.warning) refused.insert(finding.value);
  }
  Graph& graph = *context.model.graph;
  for (std::size_t i = 0; i < graph.outputs().size(); ++i) {
    Value* maps = graph.outputs()[i];
    const Node* zip_map = maps ? zip_map_behind(*maps) : nullptr;
    if (!zip_map || !(refused.contains(maps) || context.flawed.contains(zip_map->origin))) continue;

    const std::vector<std::string> labels = class_labels(*zip_map);
    Value& scores = Interposer(context, kDropZipMap)(*maps, uses_as_output(*maps), [&](Builder& b, Val) {
      return b.unfolded("Identity", {b.val(zip_map->input(0))});
    });
    scores.declared = std::make_shared<const Declaration>(Declaration{
        .type = DataType::Float, .shape = scores.facts.shape.value_or(Shape{Dim::unknown(), std::ssize(labels)})});
    context.interface_changes.push_back(
        {"output-retyped",
         cat("Output ", quote(scores.name), " is now a tensor, not a list of maps. Its columns are the classes ",
             join(labels), "."),
         scores.name});
    context.rewritten.push_back(zip_map->origin);
    erase_orphans({maps}, graph, Reach::Model);
  }
  return !context.rewritten.empty();
}

}  // namespace

extern const Rule kDropZipMap = {
    .name = "drop-zip-map",
    .ops = "ai.onnx.ml::ZipMap",
    .stage = Stage::Model,
    .summary = "Returns a classifier's scores as a tensor, in place of a map for each row. Needs `--allow-retype`.",
    .details = R"(
    y = ZipMap<classlabels>(scores)  ->  y = scores

The report gives the class of each column.
)",
    .edit = drop_zip_map,
};

}  // namespace onnxfit
