#include "verify/part.h"

#include <algorithm>
#include <charconv>

#include "analysis/analyse.h"
#include "io/load.h"
#include "support/text.h"
#include "verify/copier.h"
#include "verify/runtime_faults.h"

namespace onnxfit::verify {
namespace {

constexpr std::string_view kNodePrefix = "onnxfit_node_";
constexpr int kOldestRunnableOpset = 7;
constexpr std::int64_t kIrVersion = 8;  // It has local functions, and every ONNX Runtime that we can open takes it.

/// Respelling and copying leave values without a name.
void name_new_values(Graph& top) {
  int count = 0;
  const auto name = [&](Value* value) {
    if (value && value->name.empty()) value->name = cat("#", count++);
  };
  for_each_node(top, [&](Node& node) {
    std::ranges::for_each(node.inputs(), name);
    std::ranges::for_each(node.outputs(), name);
  });
}

/// ONNX Runtime reuses one buffer for tensors whose sizes have the same names, and fails if those sizes differ.
std::shared_ptr<const Declaration> without_names(const std::shared_ptr<const Declaration>& declared) {
  if (!declared || !declared->shape) return declared;
  auto copy = std::make_shared<Declaration>(*declared);
  for (Dim& size : *copy->shape) size = size.is_static() ? size : Dim::unknown();
  return copy;
}

Datum converted(Datum datum, DataType type) {
  for (TensorPtr& item : datum.items) {
    if (item->type() != type && is_plain(item->type()) && is_plain(type)) item = item->cast(type);
  }
  return datum;
}

}  // namespace

Part whole(const Model& model) {
  Part part{.model = &model};
  for (const Value* output : model.graph->outputs()) part.outputs.insert(output->name);
  return part;
}

Runner::Runner(const Model& model) {
  if (model.path.empty()) {
    *this = Runner(whole(model));
    return;
  }
  if (has_inexact_kernel(*model.graph)) {
    Model written = load_model(model.path);
    analyse(written);
    *this = Runner(whole(written));
    nodes_.clear();
    if (loaded() && !respelled_) return;
    *this = {};
  }
  session_ = std::make_unique<Session>(Program::on_disk(model));
  for (const Value* input : fed_inputs(*model.graph)) inputs_.push_back({input->name, input->name, input->facts.type});
}

Runner::Runner(const Part& part, const std::function<void(Graph&, int opset)>& amend) {
  const Model& source = *part.model;
  const int opset = std::min(std::max(source.opset(), kOldestRunnableOpset), newest_runnable_opset());
  Model model{.ir_version = kIrVersion, .imports = {{"", opset}}, .functions = source.functions};
  std::ranges::copy_if(source.imports, std::back_inserter(model.imports),
                       [](const OpsetImport& import) { return !import.is_standard(); });
  Graph& graph = *model.graph;
  graph.name = "part";

  Copier copier(graph, opset);
  const ValueIndex values = index_values(*source.graph);
  for (const Value* input : fed_inputs(*source.graph)) {
    copier.add_input(*input, input->name, input->facts).declared = without_names(input->declared);
    inputs_.push_back({input->name, input->name, input->facts.type});
  }
  for (const auto& [name, facts] : part.fed) {
    inputs_.push_back({name, name + "#fed", facts.type});
    copier.add_input(*values.at(name), inputs_.back().fed_as, facts).declared =
        std::make_shared<Declaration>(facts.container, facts.type);
  }
  for (const Node& node : source.graph->nodes()) {
    if (part.left_out.contains(&node)) continue;
    copier.copy(node, graph, cat(kNodePrefix, nodes_.size()));
    nodes_.push_back(&node);
  }
  std::set<std::string> outputs = part.outputs;
  for (const PaddedAxis& padded : part.padded) {
    if (!outputs.contains(padded.output) || part.left_out.contains(values.at(padded.count)->producer())) continue;
    outputs.insert(padded.count);
    padded_.push_back(padded);
  }
  for (const std::string& name : outputs) {
    Value* output = copier.own(*values.at(name));
    // ONNX Runtime works out the type, so that a fault in our analysis cannot pass for one in the model.
    if (output->producer()) output->declared = std::make_shared<Declaration>();
    graph.sink().set_input(graph.outputs().size(), output);
  }
  obstacle_ = std::move(copier.obstacle);
  if (!obstacle_.empty()) return;
  if (amend) amend(graph, opset);
  use_exact_kernels(graph);
  name_new_values(graph);

  Program program = Program::on_disk(source);  // For its limits.
  program.path.clear();
  program.bytes = Program::in_memory(model).bytes;
  program.weights = std::move(copier.weights);
  respelled_ = copier.respelled;
  session_ = std::make_unique<Session>(std::move(program));
}

RunResult Runner::run(const Data& inputs, const Data& passed) {
  if (!session_) return {Fault::Unsupported, obstacle_};
  Data fed;
  for (const Input& input : inputs_) {
    if (const auto found = inputs.find(input.name); found != inputs.end()) {
      fed[input.fed_as] = converted(found->second, input.type);
    } else if (passed.contains(input.name)) {
      fed[input.fed_as] = passed.at(input.name);
    }
  }
  return real_rows(session_->run(fed), padded_);
}

const Node* Runner::culprit(std::string& message) const {
  const Node* first = nullptr;
  for (std::size_t at = message.find(kNodePrefix); at != std::string::npos; at = message.find(kNodePrefix, at + 1)) {
    std::size_t index = nodes_.size();
    const char* end = std::from_chars(&message[at + kNodePrefix.size()], &message[message.size()], index).ptr;
    if (index >= nodes_.size()) continue;
    if (!first) first = nodes_[index];
    message.replace(at, end - &message[at], label(*nodes_[index]));
  }
  return first;
}

}  // namespace onnxfit::verify
