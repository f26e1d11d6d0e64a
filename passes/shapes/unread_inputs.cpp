#include "rewrite/pass.h"
#include "target/legality.h"

namespace onnxfit {

extern const Rule kReadInputs;

namespace {

bool read_inputs(PassContext& context) {
  context.wants_second_turn = true;  // Lowering can take an input's last reader away.
  if (!context.lowered) return false;
  Graph& graph = *context.model.graph;
  if (std::ranges::none_of(fed_inputs(graph), [](const Value* input) { return input->uses().empty(); })) return false;
  const auto count_blockers = [&] {
    return std::ranges::count(review_frame(context.model, context.setting.target), false, &Finding::warning);
  };
  bool changed = false;
  for (Value* input : fed_inputs(graph)) {
    if (!input->uses().empty()) continue;
    const auto before = count_blockers();
    Node& reader =
        graph.add_node("Identity", context.setting.opset, graph.nodes().empty() ? nullptr : &graph.nodes().front());
    reader.set_inputs({input});
    reader.add_output().facts = input->facts;
    reader.name = input->name;
    reader.made_by = kReadInputs.name;
    if (count_blockers() < before) {
      changed = true;
    } else {
      graph.erase(reader);
    }
  }
  return changed;
}

}  // namespace

extern const Rule kReadInputs = {
    .name = "read-inputs",
    .ops = "*",
    .stage = Stage::Model,
    .summary = "Gives each input a reader, for a backend that fails if it is fed one that nothing reads.",
    .details = R"(
The reader is an Identity that leads nowhere, so the model keeps its inputs.
)",
    .edit = read_inputs,
};

}  // namespace onnxfit
